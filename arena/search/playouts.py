"""Playing many copies of a compiled game's matches by their policies, on the CPU."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray

from arena.nn.network import SEAT
from arena.nn.policy import Policy
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.hashing import Hashes, row_hashes

Words = NDArray[np.int64]
"""(copies, words): records."""
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.floating]


class Playouts:
    def __init__(self, spec: CompiledSpec, policies: Mapping[str, Policy]) -> None:
        """There is a policy for each role."""
        self.spec, self.policies = spec, policies

    def opinions(self, words: Words) -> tuple[Floats, Floats]:
        """Each mover's chances (copies, seats, actions) and value (copies, seats). 0 for idle seats."""
        spec, matches = self.spec, self.spec.records(words)
        chances, values = (np.zeros(matches[name].shape, np.float32) for name in ("legal", "acting"))
        for role, policy in self.policies.items():
            if not (asked := (matches["acting"] != 0) & spec.plays(role)).any():
                continue
            seen = spec.parts(policy.card.view, spec.observations(policy.card.view, words, asked))
            state = {SEAT: torch.from_numpy(np.broadcast_to(spec.places, asked.shape)[asked])}
            output = policy(list(map(torch.from_numpy, seen)), state)
            legal = torch.from_numpy(matches["legal"][asked] != 0).to(output.outputs.device)
            given = policy.distribution.parameters_from(output.outputs, legal)
            chances[asked, : len(given)] = given.softmax(0).T.numpy(force=True)
            values[asked] = policy.estimates(output, legal).numpy(force=True)
        return chances, values

    def sights(self, words: Words, seats: Integers) -> Hashes:
        """Of what that seat sees in each copy, with its mask. 0 where it does not move."""
        matches, copies = self.spec.records(words), np.arange(len(words))
        found = np.zeros(len(words), np.uint64)
        for role, policy in self.policies.items():
            asked = (np.arange(len(self.spec.seats)) == seats[:, None]) & (matches["acting"] != 0)
            asked &= self.spec.plays(role)
            views = dict.fromkeys([self.spec.view(role), policy.card.view])
            seen = [self.spec.observations(view, words, asked) for view in views]
            found[asked.any(1)] = row_hashes(matches["legal"][copies, seats][asked.any(1)] != 0, *seen)
        return found

    def step(self, words: Words, actions: Integers, seeds: Integers) -> None:
        """In place, with chance drawn from those seeds. The actions are (copies, seats)."""
        self.spec.records(words)["seed"] = seeds
        self.spec.run(self.spec.step_with_chosen, words, actions.astype(np.int32)[..., None])

    def resampled(self, words: Words, seats: Integers, seeds: Integers) -> Words:
        """Copies in which all that each one's seat cannot know is dealt again."""
        assert self.spec.resample is not None
        dealt = words.copy()
        self.spec.records(dealt)["seed"] = seeds
        for seat in np.unique(seats):
            its_own = dealt[seats == seat]
            self.spec.run(self.spec.resample, its_own, np.array([seat], np.int64))
            dealt[seats == seat] = its_own
        return dealt

    def starts(self, words: Words) -> Words:
        """Copies of those matches as they began, restarted from their seeds."""
        begun, seeds = np.zeros_like(words), self.spec.records(words)["seed"].copy()
        self.spec.run(self.spec.restart, begun, begun, np.ones(len(words), np.bool_), seeds)
        return begun


def drawn(chances: Floats, draws: Floats) -> Integers:
    """An action along the last axis for each of the draws in [0, 1). One of chance 0 is never drawn."""
    totals = chances.cumsum(-1)
    return np.asarray((totals <= draws[..., None] * totals[..., -1:]).sum(-1) * (totals[..., -1] > 0))
