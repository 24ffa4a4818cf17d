"""The search for games of dice: every way to play the turn, each judged by its afterstate's value.

Beyond the next roll, a tree's samples would differ by luck far more than its moves do by skill.
"""

import time
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from arena.draw.frames import MOST_ACTIONS, Opinion, SearchOpinion
from arena.game import Match
from arena.nn.network import SEAT
from arena.nn.policy import Policy
from arena.search.budget import Budget
from arena.search.opinion import rounded
from arena.search.replies import MOST_ROLLS, expected_values
from arena.search.rolls import afterstates
from arena.search.tree import BEST_ESTIMATE, NO_NODE, mix
from arena.sim.compiled.driver import Body, placing
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.simulator import end_to_end

MOST_POSITIONS, SHARED_POSITIONS, SHARED_BYTES = 2048, 8192, 2**26  # of one turn, and of all at once
MOVES_A_POSITION = 8  # on average, at most
TO_PLAY, AFTERSTATE, KNOWN = range(3)
"""A position is within the turn, or awaits its afterstate's value, or has its value."""
POSITIONS_A_CANDIDATE, MOST_CANDIDATES = 2000, 6  # for a second look, and how many afterstates get one
WIDEST_GAP = 0.08  # below the best afterstate, for one to be a candidate
SHARPNESS = 100.0  # logits for a unit of value, in the policy that the network learns
UNKNOWN = -9.0  # below any placing

TURN = np.dtype(
    [
        ("seed", np.int64),
        *((name, np.int32) for name in ("seat", "budget", "done", "first", "first_move", "size")),
    ]
)
POSITION = np.dtype([("key", np.int64), ("value", np.float32), ("state", np.int32)])
MOVE = np.dtype([("before", np.int32), ("action", np.int32), ("after", np.int32), ("value", np.float32)])


def _key(match: Match, seat: int, words: Any) -> Any:
    """The same for a position, in whatever order the seat's moves were made."""
    last, draws, key = match.action[seat], match.draws, 0
    match.action[seat], match.draws = 0, 0
    for word in words:
        key = key * 0x2545F4914F6CDD1D + (word ^ (word >> 32)) + (key >> 29)
    match.action[seat], match.draws = last, draws
    return mix(key, 0)


@lru_cache(16)  # a back end compiles each body once
def list_turns(spec: CompiledSpec) -> Body:
    """Breadth first, into the memory that all the roots share. A root for which there is no room waits."""
    step, teams = spec.step, tuple(spec.teams)

    def body(index: int, arrays: Any) -> None:
        roots, tables, turns, matches, words, positions, moves, lookup, used = arrays
        turn, first, actions = turns[index], used[0], matches[0].legal.shape[1]
        if turn.done or first + turn.budget + actions >= len(words) or used[1] + actions >= len(moves):
            return
        turn.done, turn.first, turn.first_move, seat, size = True, first, used[1], turn.seat, first + 1
        for word in range(words.shape[1]):
            words[first, word] = roots[index, word]
        matches[first].seed, matches[first].draws, positions[first].state = turn.seed, 0, TO_PLAY
        number, positions[first].value = first, UNKNOWN
        while number < size and size - first <= turn.budget and used[1] + actions < len(moves):
            for action in range(actions if positions[number].state == TO_PLAY else 0):
                if not matches[number].legal[seat, action]:
                    continue
                for word in range(words.shape[1]):
                    words[size, word] = words[number, word]
                match, position, move = matches[size], positions[size], moves[used[1]]
                match.action[seat] = action
                step(size, (matches, tables))
                position.state = (
                    KNOWN if match.over else TO_PLAY if match.acting[seat] and not match.draws else AFTERSTATE
                )
                position.value = placing(match, teams, seat) if match.over else UNKNOWN
                position.key = _key(match, seat, words[size])
                place = position.key & (len(lookup) - 1)
                while lookup[place] > first and positions[lookup[place]].key != position.key:
                    place = (place + 1) & (len(lookup) - 1)
                if lookup[place] <= first:  # the place is free, or an earlier root's
                    lookup[place], size = size, size + 1
                move.before, move.action, move.after = number, action, lookup[place]
                used[1] += 1
            positions[number].state = KNOWN if positions[number].state == TO_PLAY else positions[number].state
            number += 1
        turn.size, used[0] = size - first, size

    return body


def back_up(index: int, arrays: Any) -> None:
    """For all roots at once. A move is listed before any that can follow it."""
    used, positions, moves = arrays[0][index], arrays[1], arrays[2]
    for number in range(used[1] - 1, -1, -1):
        move = moves[number]
        move.value = positions[move.after].value
        positions[move.before].value = max(positions[move.before].value, move.value)


class TurnSearch:
    """In place of a `Forest`. A simulation is a position. Past the budget, a turn's rest is estimated."""

    def __init__(self, spec: CompiledSpec, policy: Policy, budget: Budget, turns: int) -> None:
        self._spec, self._policy, self.capacity = spec, policy, turns
        self._budget, self._rolled = min(budget.simulations, MOST_POSITIONS), torch.tensor(policy.card.rolled)
        shared = min(SHARED_POSITIONS, 64 * turns, SHARED_BYTES // spec.dtype.itemsize)
        room, width, seats = (
            shared + self._budget + spec.most_flags + 1,
            spec.dtype.itemsize // 8,
            len(spec.seats),
        )
        self._turns = np.zeros(turns, TURN)
        self._roots, self._words = np.zeros((turns, width), np.int64), np.zeros((room, width), np.int64)
        self._positions, self._moves = np.zeros(room, POSITION), np.zeros(MOVES_A_POSITION * room, MOVE)
        self._lookup, self._used = np.zeros(2 << room.bit_length(), np.int32), np.zeros((1, 2), np.int32)
        self._worth = np.zeros((turns, spec.most_flags), np.float32)
        answer = [
            ("action", np.int32, seats),
            ("value", np.float32, seats),
            ("policy", np.float32, (seats, spec.most_flags)),
        ]
        self._answers = np.zeros(turns, [*answer, ("simulations", np.int32), ("budget", np.int32)])

        backend, listed = spec.backend("cpu"), (self._positions, self._moves)
        played = self._turns, spec.records(self._words), self._words, *listed, self._lookup, self._used[0]
        self._list = backend.launcher(list_turns(spec), self._roots, spec.tables, *played)
        self._back_up = backend.launcher(back_up, self._used, *listed)
        self._forward, self._seconds = policy.executor.forward_function(), budget.seconds
        self._candidates = min(budget.simulations // POSITIONS_A_CANDIDATE, MOST_CANDIDATES)
        self._replies: TurnSearch | None = None
        if self._candidates > 1 and max(spec.teams) == 1 and not spec.general_sum:
            self._replies = TurnSearch(
                spec, policy, Budget(POSITIONS_A_CANDIDATE), turns * self._candidates * MOST_ROLLS
            )

    def search(self, records: NDArray[np.int64], seats: NDArray[Any], seeds: NDArray[Any]) -> NDArray[Any]:
        """As a forest's."""
        began, count, turns = time.perf_counter(), len(records), self._turns
        self._roots[:count], self._worth[:], turns["done"] = records, -np.inf, np.arange(len(turns)) >= count
        turns["seat"][:count], turns["seed"][:count], turns["budget"] = seats, seeds, self._budget
        while len(waiting := np.flatnonzero(turns["done"] == 0)):
            self._used[:], self._lookup[:] = 0, NO_NODE
            self._list()
            listed = waiting[turns["done"][waiting] != 0]
            self._estimate(np.repeat(turns["seat"][listed], turns["size"][listed]))
            if self._replies:
                affordable = self._seconds / (time.perf_counter() - began) / MOST_ROLLS
                self._look_again(self._replies, turns[listed], int(min(self._candidates, affordable)))
            self._back_up()
            moves = self._moves[: self._used[0, 1]]
            owners = listed[turns["first"][listed].searchsorted(moves["before"], side="right") - 1]
            at_a_root = turns["first"][owners] == moves["before"]
            self._worth[owners[at_a_root], moves["action"][at_a_root]] = moves["value"][at_a_root]

        answers, worth, at = self._answers[:count], self._worth[:count], (np.arange(count), seats)
        odds = np.exp(SHARPNESS * (worth - worth.max(1, keepdims=True)))
        answers["action"][at], answers["value"][at] = worth.argmax(1), worth.max(1)
        answers["policy"][at] = odds / odds.sum(1, keepdims=True)
        answers["simulations"] = answers["budget"] = turns["size"][:count] - 1
        return answers

    def opinion(self, number: int, seat: int) -> Opinion:
        answer, worth, name = self._answers[number], self._worth[number], self._spec.action_name
        shown = sorted(
            action
            for action in np.argsort(-worth, kind="stable")[:MOST_ACTIONS].tolist()
            if worth[action] > UNKNOWN
        )
        line = [[(seat, name(seat, int(answer["action"][seat])))]]
        search = SearchOpinion(
            [1] * len(shown),
            [rounded(worth[action]) for action in shown],
            line,
            int(answer["simulations"]),
            False,
        )
        chances = [(name(seat, action), round(float(answer["policy"][seat, action]), 3)) for action in shown]
        return Opinion(rounded(answer["value"][seat]), chances, [], search)

    def _look_again(self, replies: "TurnSearch", turns: NDArray[Any], most: int) -> None:
        """Value each turn's leading afterstates by what can follow. The others can then no longer lead."""
        positions, chosen = self._positions, []
        for turn, moves in zip(
            turns, np.split(self._moves[: self._used[0, 1]], turns["first_move"][1:]), strict=True
        ):
            ends = moves[np.unique(moves["after"], return_index=True)[1]]
            ends = ends[positions["state"][ends["after"]] == AFTERSTATE]
            values = positions["value"][ends["after"]]
            best = np.argsort(-values, kind="stable")[:most]
            if len(best) > 1 and len(best := best[values[best] > values.max() - WIDEST_GAP]) > 1:
                positions["value"][ends["after"]] = np.maximum(values - 1, -1)
                chosen += [(*move.tolist()[:3], turn["seat"], turn["seed"]) for move in ends[best]]
        if chosen:
            before, actions, after, seats, seeds = np.array(chosen, np.int64).T
            words = self._words[before]
            self._spec.records(words)["action"][np.arange(len(words)), seats] = actions
            values = expected_values(self._spec, replies.search, words, seats, seeds)
            positions["value"][after] = values.clip(-BEST_ESTIMATE, BEST_ESTIMATE)

    def _estimate(self, seats: NDArray[np.int32]) -> None:
        """`seats` has the mover in each listed position's turn."""
        spec, network, view = self._spec, self._policy.network, self._policy.card.view
        positions = self._positions[: len(seats)]
        for state in (AFTERSTATE, TO_PLAY):
            if not (asked := positions["state"] == state).any():
                continue
            by_seat = asked[:, None] & (seats[:, None] == np.arange(len(spec.seats)))
            seen = spec.parts(view, spec.observations(view, self._words[: len(seats)], by_seat))
            parts = tuple(map(torch.from_numpy, seen))
            if state == AFTERSTATE:
                parts = afterstates(end_to_end(parts), self._rolled, spec.memory[view])
            places = {SEAT: torch.tensor(spec.places)[seats[asked]]} if network.tells_seats_apart else {}
            values = self._forward(network.preprocess(parts, places))[1]
            positions["value"][asked] = values.clamp(-BEST_ESTIMATE, BEST_ESTIMATE).numpy(force=True)
