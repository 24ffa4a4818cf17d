"""Whether a view's symmetries are true. A match and its image are played side by side.

Chance may part the two rightly. So where they differ, that step is tried again on many seeds: the symmetry is
false if what the match showed is common, and its image never appears.
"""

from contextlib import ExitStack, closing
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arena.sim.compiled.simulator import CompiledSimulator
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.compiled.symmetries import Permutations
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.random_play import RandomPlay
from arena.sim.simulator import end_to_end

MATCHES, TICKS = 16, 64
SEEDS, MOST_BYTES = 2048, 2**23  # in a trial, and of its records
MOST_TRIALS, MOST_STARTS = 64, 8
ROUNDS_OF_STARTS = 8  # of SEEDS each, among which to look for a start and its image
COMMON = 24  # times. Two things that are equally likely split 24 to 0 once in 16 million

Orders = tuple[NDArray[np.int64], NDArray[np.int8], NDArray[np.int64]]
"""One row of each field of `Permutations`."""


class Verdict(NamedTuple):
    fault: str | None = None
    doubt: str | None = None
    """Why it could not be told."""


def check_symmetries(spec: CompiledSpec) -> Verdict:
    """The first fault, and every doubt."""
    found = [verdict for view in spec.rules.views for verdict in verdicts(spec, view)]
    doubts = " ".join(verdict.doubt for verdict in found if verdict.doubt)
    return Verdict(next((verdict.fault for verdict in found if verdict.fault), None), doubts or None)


@lru_cache(16)
def verdicts(spec: CompiledSpec, name: str) -> list[Verdict]:
    """For each symmetry of that view."""
    view, found = spec.rules.views[name], []
    if not view.symmetries:
        return []
    if len(spec.roles) > 1:
        return [Verdict(doubt=f"The symmetries of {name} were not checked, as the game has several roles.")]
    itself, *images = zip(*Permutations.of(view, spec.most_flags), strict=True)
    for number, orders in enumerate(images, start=1):
        with ExitStack() as stack:
            tick, is_settled = _Comparison(spec, name, itself, orders, stack).first_asymmetry()
        fault = (
            f"{spec.id}: symmetry {number} of {name} does not hold at step {tick}: playing the images of a "
            "match's actions did not give the images of its observations and masks, with the same rewards "
            "and outcome. Look at the signs, and that actions[a] is the image of action a."
        )
        doubt = f"Symmetry {number} of {name} was not checked: no start was found to be another's image."
        found.append(Verdict(fault) if tick else Verdict() if is_settled else Verdict(doubt=doubt))
    return found


def _look(shown: Tensor) -> int:
    return hash((shown.numpy() + np.float32(0)).tobytes())  # the sum makes −0 plain 0


class _Comparison:
    def __init__(
        self, spec: CompiledSpec, view: str, itself: Orders, orders: Orders, stack: ExitStack
    ) -> None:
        def simulator(matches: int) -> CompiledSimulator:
            return stack.enter_context(closing(make_simulator(spec, matches, CPU)))

        self._view, self._itself, self._orders = view, itself, orders
        self._sim, self._image = simulator(MATCHES), simulator(MATCHES)
        self._trial = simulator(max(min(SEEDS, MOST_BYTES // spec.dtype.itemsize), 2 * COMMON))
        self._seeds = torch.arange(self._trial.matches)

    def first_asymmetry(self) -> tuple[int, bool]:
        """Its tick, or 0; and whether anything could be told.

        Starts that look alike may hide different things, so a match must part from each of them.
        """
        starts = self._image_starts()
        parted, has_held = self._follow([each[:1] for each in starts])
        suspects = [match for match in np.flatnonzero(parted) if len(starts[match]) <= MOST_STARTS]
        for turn in range(1, max((len(starts[match]) for match in suspects), default=0)):
            again, _ = self._follow([each[turn : turn + 1] for each in starts])
            suspects = [match for match in suspects if again[match] or len(starts[match]) <= turn]
        is_doubtful = any(len(starts[match]) > MOST_STARTS for match in np.flatnonzero(parted))
        return int(min(parted[suspects], default=0)), has_held and not is_doubtful

    def _image_starts(self) -> list[NDArray[np.int64]]:
        """For each match, the records of the distinct starts that look like its image. There may be none."""
        RandomPlay(self._sim)
        self._beginnings = self._sim.words(np.arange(MATCHES))
        alike, images = self._starts_by_look(1)
        wanted = [_look(row) for row in self._shown(self._sim, self._orders)]
        if len(alike) > MATCHES and not all(look in alike for look in wanted):
            # Where starts are many, pairs are still likely among thousands. But one that only looks like an
            # image would be accused of what it hides.
            more, images = self._starts_by_look(ROUNDS_OF_STARTS)
            if all(len(each) == 1 for each in more.values()):
                alike, paired = more, (look for look, image in images.items() if image in more)
                for match, look in zip(range(MATCHES), paired, strict=False):
                    (self._beginnings[match],), wanted[match] = more[look].values(), images[look]
        most, width = 1 if self._sim.spec.resample else None, self._beginnings.shape[1]
        return [
            np.array([*alike.get(look, {}).values()][:most], np.int64).reshape(-1, width) for look in wanted
        ]

    def _starts_by_look(self, rounds: int) -> tuple[dict[int, dict[int, NDArray[np.int64]]], dict[int, int]]:
        """The records of the distinct starts that have each look; and the look of each look's image."""
        trial, alike, images = self._trial, dict[int, dict[int, NDArray[np.int64]]](), {}
        for number in range(rounds):
            trial.restart(torch.ones_like(trial.over), number * trial.matches + torch.arange(trial.matches))
            looks = zip(self._shown(trial, self._itself), self._shown(trial, self._orders), strict=True)
            words = trial.words(np.arange(trial.matches))
            hidden = words.copy()
            records = hidden.reshape(-1).view(trial.spec.dtype)
            records["seed"] = records["draws"] = 0
            for (own, image), record, state in zip(looks, words, hidden, strict=True):
                alike.setdefault(look := _look(own), {})[hash(state.tobytes())] = record
                images[look] = _look(image)
        return alike, images

    def _follow(self, starts: list[NDArray[np.int64]]) -> tuple[NDArray[np.int64], bool]:
        """The tick at which each match wrongly parts from its image, or 0; and whether any lasted a tick."""
        sim, image, everyone = self._sim, self._image, np.arange(MATCHES)
        play, trials, parted, has_held = RandomPlay(sim), 0, np.zeros(MATCHES, np.int64), False
        sim.take_words(self._beginnings)
        followed, words = np.array([len(each) > 0 for each in starts]), sim.words(everyone)
        words[followed] = np.concatenate(starts)
        image.take_words(words)
        for tick in range(1, TICKS + 1):
            play.choose()
            image.actions[:] = torch.from_numpy(np.argsort(self._orders[2]))[sim.actions.long()]
            before = [
                (each.words(everyone), each.actions.clone(), each.acting.clone()) for each in (sim, image)
            ]
            sim.step()
            image.step()
            expected, words = self._shown(sim, self._orders), image.words(everyone)
            for match in np.flatnonzero(
                (expected != self._shown(image, self._itself)).any(1).numpy() & followed
            ):
                followed[match], trials = False, trials + 1
                if trials > MOST_TRIALS:
                    continue
                own, mirrored = ([part[match] for part in each] for each in before)
                common = (self._try_again(own, self._orders) == expected[match]).all(1).sum() >= COMMON
                (found,) = (
                    (self._try_again(mirrored, self._itself) == expected[match]).all(1).numpy().nonzero()
                )
                if common and not len(found):
                    parted[match] = tick
                if len(found):
                    followed[match], words[match] = True, self._trial.words(found[:1])[0]
            image.take_words(words)
            has_held |= bool(followed.any())
        return parted, has_held

    def _try_again(self, position: list[Any], orders: Orders) -> Tensor:
        """What that step shows on each of many seeds, with all that its mover cannot know dealt again."""
        trial, (record, actions, acting) = self._trial, position
        trial.take_words(np.tile(record, (trial.matches, 1)))
        trial.seeds.copy_(self._seeds.add_(trial.matches))
        if trial.spec.resample:
            trial.resample(int(acting.int().argmax()), self._seeds)
        trial.actions[:] = actions
        trial.step()
        return self._shown(trial, orders)

    def _shown(self, sim: CompiledSimulator, orders: Orders) -> Tensor:
        """(matches, numbers): all that the seats could notice, rearranged."""
        rows = torch.arange(sim.acting.numel())
        acting, (cells, signs, actions) = sim.acting.take(rows), orders
        seen = end_to_end(sim.observe(self._view, rows, acting))[:, cells] * torch.from_numpy(signs)
        masks = sim.legal(rows)[:, actions] & acting[:, None]
        parts = seen, masks, acting, sim.rewards, sim.outcomes * sim.over[:, None]
        return torch.cat([part.reshape(sim.matches, -1).float().nan_to_num() for part in parts], 1)
