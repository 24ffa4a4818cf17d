"""Search where rivals hide things: one careful step from the policy (Sokota et al., 2024).

The best move against likely deals is a pure strategy, and gives the hand away. So each action is valued by
playing likely deals out, and the policy's chances are only tilted towards the better ones.
"""

import time
from collections.abc import Mapping
from contextlib import closing
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from arena.draw.frames import MOST_ACTIONS, Opinion, SearchOpinion
from arena.nn.policy import Policy
from arena.players.player import Player
from arena.search.beliefs import SPARE, USUAL_BRANCHES, Beliefs
from arena.search.budget import Budget
from arena.search.guides import require_memoryless
from arena.search.opinion import rounded
from arena.search.playouts import Flags, Floats, Integers, Playouts, Words, drawn
from arena.sim.compiled.simulator import CompiledSimulator
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.information import has_secrets
from arena.sim.random_play import RandomPlay
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec

LONGEST_STEP = 1.5
"""In logits, for an advantage as large as the spread of the game's returns."""
PLAYOUTS_FOR_HALF_A_STEP = 8  # of each action: with few, an estimate is mostly luck
LEAST_CHANCE = 1e-3  # a step could not make a rarer action matter, so it is not tried
TRACE = 0.7  # the lambda of a playout's return, from one of the seat's turns to its next
LEAST_TRACE, MOST_TICKS = 0.05, 200
FEWEST_DEALS, MOST_DEALS = 128, 1024
SIMULATIONS_A_ROUND, SIMULATIONS_WHEN_TIMED = 4096, 128
MOST_BYTES = 2**27


def needs_a_policy_step(spec: GameSpec, policy: Policy) -> bool:
    """In place of a tree, whose best move would undo the policy's mixing."""
    return policy.network.head.gives_chances and not policy.card.simulations and has_secrets(spec)


class PolicyStepPlayer(Player):
    def __init__(
        self, spec: CompiledSpec, policies: Mapping[str, Policy], budget: Budget, generator: torch.Generator
    ) -> None:
        """It takes every seat to play by the policy for its role. A simulation is one playout."""
        super().__init__()
        for policy in policies.values():
            require_memoryless(policy.card)
        self._playouts, self._budget, self._generator = Playouts(spec, policies), budget, generator
        untimed_round = min(budget.simulations, SIMULATIONS_A_ROUND)
        self._a_round = SIMULATIONS_WHEN_TIMED if budget.is_timed else untimed_round
        deals = min(max(self._a_round, FEWEST_DEALS), MOST_DEALS)
        self._beliefs, a_row = Beliefs(self._playouts, deals), deals * spec.dtype.itemsize
        self._rows_at_once = 1 if budget.is_timed else max(MOST_BYTES // (a_row * SPARE * USUAL_BRANCHES), 1)
        room = MOST_BYTES // (a_row * len(spec.seats))
        self.most_matches = max(min(budget.moves_a_tick(), room, Player.most_matches), 1)

    @torch.no_grad()
    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        assert isinstance(sim, CompiledSimulator)
        generator = self._generator
        for asked in rows[wanted].split(self._rows_at_once) if wanted.any() else ():
            sim.keep_to_deadline()
            seed = int(torch.randint(2**62, (), generator=generator, device=generator.device))
            random = np.random.default_rng(seed)
            actions = drawn(self.chances(sim, asked.cpu().numpy(), random), random.random(len(asked)))
            sim.submit(asked, torch.ones_like(asked, dtype=torch.bool), torch.from_numpy(actions)[:, None])

    def chances(self, sim: CompiledSimulator, rows: Integers, random: np.random.Generator) -> Floats:
        """(rows, actions): the policy's, after the step."""
        deadline, seats = time.perf_counter() + self._budget.seconds, rows % len(sim.spec.seats)
        deals = self._beliefs.deals(sim, rows, random)
        by_seat, _ = self._playouts.opinions(deals[:, 0].copy())
        priors = by_seat[np.arange(len(rows)), seats].astype(np.float64)
        ranks = (-priors).argsort(1, stable=True).argsort(1)
        tried = (priors >= LEAST_CHANCE * priors.max(1, keepdims=True)) & (ranks < max(self._a_round // 2, 2))
        each = np.maximum(self._a_round // tried.sum(1), 1)

        totals, played = np.zeros_like(priors), np.zeros(len(rows), np.int64)
        for _ in range(max(self._budget.simulations // self._a_round, 1)):
            began = time.perf_counter()
            totals, played = totals + self._totals(deals, seats, tried, each, random), played + each
            if 2 * time.perf_counter() - began > deadline:
                break
        values = totals / played[:, None]
        means = (priors * values).sum(1) / (priors * tried).sum(1)
        steps = LONGEST_STEP * played / (played + PLAYOUTS_FOR_HALF_A_STEP) / _spread_of_returns(sim.spec)
        improved = priors * np.exp((steps[:, None] * (values - means[:, None]) * tried).clip(-30, 30))
        improved /= improved.sum(1, keepdims=True)
        for place in np.flatnonzero(sim.on_film[rows // len(sim.spec.seats)]):
            found = improved[place], values[place], tried[place] * played[place]
            sim.opinions[int(rows[place])] = _opinion(sim, int(rows[place]), float(means[place]), *found)
        return np.asarray(improved)

    def _totals(
        self, deals: Words, seats: Integers, tried: Flags, each: Integers, random: np.random.Generator
    ) -> Floats:
        """(rows, actions): the sums of `each` playouts. A row's actions share their deals and their luck."""
        owners = np.arange(len(deals)).repeat(each)
        numbers = np.arange(len(owners)) - (each.cumsum() - each)[owners]
        fractions = (numbers + random.random(len(deals))[owners]) / each[owners]
        places = (fractions * deals.shape[1]).astype(np.int64)
        samples, actions = tried[owners].nonzero()
        words, rows = deals[owners[samples], places[samples]], owners[samples]
        returns = self._returns(words, seats[rows], actions, samples, random)
        totals = np.zeros(tried.shape)
        np.add.at(totals, (rows, actions), returns)
        return totals

    def _returns(
        self, words: Words, seats: Integers, first: Integers, samples: Integers, random: np.random.Generator
    ) -> Floats:
        """The seat's λ-return in each copy, after its `first` action. Copies of one sample draw alike."""
        playouts, spec, count = self._playouts, self._playouts.spec, int(samples.max()) + 1
        policies = [playouts.policies[seat.role] for seat in spec.seats]
        discounts = np.array([policy.card.discount for policy in policies])
        traces = np.array([TRACE if policy.network.head.has_values else 1 for policy in policies])
        returns, weights, going = np.zeros(len(words)), np.ones(len(words)), np.arange(len(words))
        for tick in range(MOST_TICKS):
            own = np.arange(len(going)), seats[going]
            chances, values = playouts.opinions(words)
            actions = drawn(chances, random.random((count, len(spec.seats)))[samples[going]])
            if tick == 0:
                actions[own] = first
            else:
                turn = playouts.spec.records(words)["acting"][own] != 0
                weights[going] *= np.where(turn, discounts[own[1]], 1)
                share = turn * np.where(weights[going] * traces[own[1]] < LEAST_TRACE, 1, 1 - traces[own[1]])
                returns[going] += weights[going] * share * values[own]
                weights[going] *= 1 - share
            playouts.step(words, actions, random.integers(2**62, size=count)[samples[going]])
            matches = playouts.spec.records(words)
            returns[going] += weights[going] * matches["reward"][own]
            goes_on = (matches["over"] == 0) & (weights[going] > 0)
            words, going = words[goes_on], going[goes_on]
            if not len(going):
                break
        return returns


@lru_cache(16)
def _spread_of_returns(spec: CompiledSpec) -> float:
    """The standard deviation of a seat's return under random play, averaged over the seats."""
    with closing(make_simulator(spec, min(spec.most_matches, 256), CPU)) as sim:
        play = RandomPlay(sim)
        while not sim.over.all():
            play.step()
        return float(sim.returns.std(0, correction=0).mean()) or 1.0


def _opinion(
    sim: Simulator, row: int, value: float, chances: Floats, values: Floats, playouts: Integers
) -> Opinion:
    shown = sorted(action for action in (-chances).argsort()[:MOST_ACTIONS].tolist() if chances[action])
    estimates = [rounded(values[action]) if playouts[action] else None for action in shown]
    search = SearchOpinion(playouts[shown].tolist(), estimates, [], int(playouts.sum()), False)
    named = list(zip(sim.action_names(row, shown), chances[shown].round(3).tolist(), strict=True))
    return Opinion(rounded(value), named, [], search)
