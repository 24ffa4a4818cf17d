"""A player that searches before each move."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arena.accel.backend import Backend
from arena.accel.machine import on_host
from arena.nn.policy import Policy
from arena.players.frozen import PolicyPlayer
from arena.players.player import Player
from arena.search.budget import Budget
from arena.search.forest import Forest, Guide, most_trees, simulation_cost, within_memory
from arena.search.guides import PolicyGuide, require_searchable
from arena.search.turns import TurnSearch
from arena.sim.compiled.simulator import CompiledSimulator
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import threads
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec


class Findings(NamedTuple):
    """For each row that was asked about."""

    actions: NDArray[np.int32]
    policies: NDArray[np.float32]
    """(rows, actions): the guide's, as the search has improved it."""
    values: NDArray[np.float32]
    simulations: NDArray[np.int32]
    unfinished: NDArray[np.bool_]
    """It ran out of time."""


class Searcher:
    def __init__(
        self, guide: Guide, budget: Budget, generator: torch.Generator, training: bool = False
    ) -> None:
        """In `training` it explores at the root, so that its findings can be learned from."""
        self._guide, self._budget, self._generator, self._training = guide, budget, generator, training
        self._forest: tuple[GameSpec, Forest | TurnSearch] | None = None

    def search(self, sim: Simulator, rows: NDArray[np.int64]) -> Findings:
        """Where nothing is hidden, the rows of one match share a tree."""
        assert isinstance(sim, CompiledSimulator)
        matches, seats = np.divmod(rows, len(sim.spec.seats))
        _, firsts, tree_of = np.unique(rows if sim.spec.rules.resample else matches, True, True)
        found = Findings(
            np.zeros(len(rows), np.int32),
            np.zeros((len(rows), sim.spec.most_flags), np.float32),
            np.zeros(len(rows), np.float32),
            np.zeros(len(rows), np.int32),
            np.zeros(len(rows), np.bool_),
        )
        forest = self._forest_for(sim, len(firsts))
        # Kept to one core, a timed search is as strong however many matches or runs go on beside it.
        on_one_core = self._budget.is_timed and sim.matches > 1

        def records(batch: slice) -> NDArray[np.int64]:
            sim.keep_to_deadline()
            return sim.words(matches[firsts][batch])

        for first, trees in self._grow(forest, records, seats[firsts], on_one_core):
            (places,) = ((first <= tree_of) & (tree_of < first + len(trees))).nonzero()
            numbers = tree_of[places] - first
            for column, field in zip(found, ("action", "policy", "value"), strict=False):
                column[places] = trees[field][numbers, seats[places]]
            found.simulations[places] = trees["simulations"][numbers]
            found.unfinished[places] = (trees["simulations"] < trees["budget"])[numbers]
            for place, number in zip(places, numbers, strict=True) if sim.filmed else ():
                if sim.on_film[matches[place]]:
                    sim.opinions[int(rows[place])] = forest.opinion(number, int(seats[place]))
        return found

    @property
    def has_searched(self) -> bool:
        return self._forest is not None

    def search_again(self, records: NDArray[np.int64], seats: NDArray[Any]) -> NDArray[np.float32]:
        """The improved policy in each of those earlier positions, of the game that it searched last."""
        assert self._forest is not None
        return np.concatenate(
            [
                trees["policy"][np.arange(len(trees)), seats[first : first + len(trees)]]
                for first, trees in self._grow(self._forest[1], records.__getitem__, seats)
            ]
        )

    def close(self) -> None:
        self._forest = None

    def _grow(
        self,
        forest: Forest | TurnSearch,
        records: Callable[[slice], NDArray[np.int64]],
        seats: NDArray[Any],
        on_one_core: bool = False,
    ) -> Iterator[tuple[int, NDArray[Any]]]:
        """As many trees at a time as there is room for, after the number of the first."""
        generator = self._generator
        draws = torch.randint(2**62, seats.shape, generator=generator, device=generator.device)
        seeds = draws.cpu().numpy()
        for first in range(0, len(seats), forest.capacity):
            batch = slice(first, first + forest.capacity)
            with torch.no_grad(), threads(1 if on_one_core else torch.get_num_threads()):
                trees = forest.search(records(batch), seats[batch], seeds[batch])
            yield first, trees

    def _forest_for(self, sim: CompiledSimulator, trees: int) -> Forest | TurnSearch:
        wanted = min(trees, most_trees(sim.spec, self._budget))
        if self._forest is None or self._forest[0] is not sim.spec or self._forest[1].capacity < wanted:
            room = min(2 * wanted, max(wanted, sim.matches))
            self._forest = sim.spec, new_forest(sim.spec, self._guide, self._budget, room, self._training)
        return self._forest[1]


def new_forest(
    spec: CompiledSpec, guide: Guide, budget: Budget, trees: int, training: bool
) -> Forest | TurnSearch:
    if isinstance(guide, PolicyGuide) and guide.policy.card.rolled:
        return TurnSearch(spec, guide.policy, budget, trees)
    return Forest(spec, guide, budget, trees, training)


class SearchPlayer(Player):
    def __init__(
        self,
        spec: GameSpec,
        guide: Guide,
        budget: Budget,
        generator: torch.Generator,
        bot: Player | None = None,
    ) -> None:
        """The `bot` that guides it moves wherever there was no time to try each action once."""
        super().__init__()
        budget = within_memory(spec := require_searchable(spec), budget)
        self.most_matches = max(min(budget.moves_a_tick(simulation_cost(spec)), Player.most_matches), 1)
        self._searcher, self._bot = Searcher(guide, budget, generator), bot if budget.is_timed else None

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        if len(asked := rows[wanted]):
            found = self._searcher.search(sim, asked.cpu().numpy())
            sim.submit(asked, wanted[wanted], torch.from_numpy(found.actions)[:, None])
            if self._bot:
                hurried = (found.simulations < sim.legal(asked).sum(1).cpu().numpy()) & found.unfinished
                self._bot.act(sim, asked, torch.from_numpy(hurried).to(sim.device))

    def close(self) -> None:
        self._searcher.close()


def searching(
    policy: Policy, spec: GameSpec, role: str, budget: Budget, generator: torch.Generator
) -> SearchPlayer:
    policy.modules().to(generator.device)
    if on_host(generator.device):
        policy.run_on(Backend.KERNELS)
    return SearchPlayer(spec, PolicyGuide(policy, role), budget, generator)


def player_of(
    policy: Policy, spec: GameSpec, role: str, generator: torch.Generator, greedy: bool = False
) -> Player:
    """A policy that was trained with search plays with it, as it did when it was rated."""
    if policy.card.simulations:
        return searching(policy, spec, role, Budget(policy.card.simulations), generator)
    return PolicyPlayer(policy, generator, greedy)
