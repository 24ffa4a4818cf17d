"""The entry that searches a turn of a game of dice. It is a `TurnSearch` of one, with loops for NumPy."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from arena.accel.wasm.memory import (
    address_of,
    array_at,
    copy_bytes,
    empty,
    fill_bytes,
    milliseconds,
    put,
    zeros,
)
from arena.search import replies, turns
from arena.search.tree import BEST_ESTIMATE, NO_NODE, lookup_size, mix
from arena.search.turns import AFTERSTATE, KNOWN, MOVE, POSITION, TURN, back_up
from arena.sim.compiled.driver import placing
from arena.web.compiled.policy import Evaluate, put_summary
from arena.web.compiled.rules import Entry, opener

if TYPE_CHECKING:
    from arena.sim.compiled.spec import CompiledSpec

MOST_POSITIONS, POSITIONS_A_CANDIDATE = turns.MOST_POSITIONS, turns.POSITIONS_A_CANDIDATE
MOST_CANDIDATES, WIDEST_GAP, SHARPNESS = turns.MOST_CANDIDATES, turns.WIDEST_GAP, turns.SHARPNESS
ROLLS_DRAWN, MOST_ROLLS = replies.ROLLS_DRAWN, replies.MOST_ROLLS


def _lister(spec: CompiledSpec, evaluate: Evaluate) -> Callable[..., Any]:
    """It lists the positions of a turn, and values those at which the listing stops."""
    list_turn, of_a_match, width = turns.list_turns(spec), spec.dtype, spec.dtype.itemsize // 8
    flags, moves_each = spec.most_flags, turns.MOVES_A_POSITION

    def listed(match: int, tables: Any, seat: int, numbers: int, seed: int, budget: int) -> Any:
        room, turn, used = budget + flags + 65, zeros(1, TURN), zeros((1, 2), np.int32)
        turn[0].seat, turn[0].seed, turn[0].budget = seat, seed, budget
        words, lookup = empty((room, width), np.int64), empty(lookup_size(room), np.int32)
        positions, moves = empty(room, POSITION), empty(moves_each * room, MOVE)
        roots, matches = array_at(match, (1, width), np.int64), array_at(address_of(words), room, of_a_match)
        fill_bytes(address_of(lookup), NO_NODE, 4 * len(lookup))
        list_turn(0, (roots, tables, turn, matches, words, positions, moves, lookup, used[0]))
        for number in range(used[0, 0]):
            position = positions[number]
            if position.state != KNOWN:
                value = evaluate(matches[number], tables[0], seat, numbers, position.state == AFTERSTATE)[-1]
                position.value = min(max(value, -BEST_ESTIMATE), BEST_ESTIMATE)
        return used, positions, moves, words

    return listed


def _second_look(spec: CompiledSpec, listed: Callable[..., Any]) -> Callable[..., float]:
    """A move's value: the mean, over the likeliest rolls that follow it, of the best turn after each."""
    step, of_a_match, width, teams = spec.step, spec.dtype, spec.dtype.itemsize // 8, tuple(spec.teams)

    def expected_value(before: Any, action: int, tables: Any, seat: int, numbers: int, seed: int) -> float:
        words, keys = empty((ROLLS_DRAWN, width), np.int64), empty(ROLLS_DRAWN, np.int64)
        matches, counts, kinds = (
            array_at(address_of(words), ROLLS_DRAWN, of_a_match),
            zeros(ROLLS_DRAWN, np.int64),
            0,
        )
        for roll in range(ROLLS_DRAWN):
            copy_bytes(address_of(words[kinds]), address_of(before), 8 * width)
            match = matches[kinds]
            match.action[seat], match.seed, match.draws = action, seed + 1 + roll, 0
            step(kinds, (matches, tables))
            match.seed = match.draws = keys[kinds] = same = 0
            for word in words[kinds]:
                keys[kinds] = mix(keys[kinds], word)
            while keys[same] != keys[kinds]:
                same += 1
            counts[same], kinds = counts[same] + 1, kinds + (same == kinds)
        total, weight = 0.0, 0
        for _ in range(min(kinds, MOST_ROLLS)):
            roll = _greatest(counts)
            match, mover = matches[roll], _greatest(matches[roll].acting)
            value = placing(match, teams, seat)
            if match.acting[mover]:
                found = listed(address_of(words[roll]), tables, mover, numbers, seed, POSITIONS_A_CANDIDATE)
                back_up(0, found)
                value = found[1][0].value * (1 if teams[mover] == teams[seat] else -1)
            total, weight, counts[roll] = total + value * counts[roll], weight + counts[roll], 0
        return min(max(total / weight, -BEST_ESTIMATE), BEST_ESTIMATE)

    return expected_value


def _greatest(numbers: Any) -> int:
    best = 0
    for place in range(len(numbers)):
        best = place if numbers[place] > numbers[best] else best
    return best


def _leaders(found: Any, most: int) -> Any:
    """A move to each of the best afterstates, if there are several. The others can then no longer lead."""
    used, positions, moves, _ = found
    values, ways, chosen, count = (
        empty(used[0, 0], np.float32),
        zeros(used[0, 0], np.int64),
        empty(most, np.int64),
        0,
    )
    for number in range(len(values)):
        values[number] = positions[number].value if positions[number].state == AFTERSTATE else -math.inf
    for number in range(used[0, 1] - 1, -1, -1):
        ways[moves[number].after] = number
    least = values[_greatest(values)] - WIDEST_GAP
    while count < most and values[_greatest(values)] > least:
        best = _greatest(values)
        chosen[count], values[best], count = ways[best], -math.inf, count + 1
    for number in range(len(values) if count > 1 else 0):
        if positions[number].state == AFTERSTATE:
            positions[number].value = max(positions[number].value - 1, -1)
    return chosen[: count if count > 1 else 0]


def turn_search_entry(spec: CompiledSpec, evaluate: Evaluate) -> Entry:
    opened, listed, flags = opener(spec), _lister(spec, evaluate), spec.most_flags
    expected_value = _second_look(spec, listed)
    most_candidates = MOST_CANDIDATES if max(spec.teams) == 1 and not spec.general_sum else 0

    def search(
        match: int, tables: int, seat: int, numbers: int, seed: int, simulations: int, microseconds: int
    ) -> None:
        began, constants = milliseconds(), opened(match, tables)[1]
        found = listed(match, constants, seat, numbers, seed, min(simulations, MOST_POSITIONS))
        used, positions, moves, words = found
        most = min(simulations // POSITIONS_A_CANDIDATE, most_candidates)
        if microseconds:
            most = int(min(most, microseconds / 1000 / max(milliseconds() - began, 0.1) / MOST_ROLLS))
        for number in _leaders(found, most):
            move = moves[number]
            positions[move.after].value = expected_value(
                words[move.before], move.action, constants, seat, numbers, seed
            )
        back_up(0, found)

        worth, total = empty(flags, np.float64), 0.0
        for action in range(flags):
            worth[action] = -math.inf
        for number in range(used[0, 1]):
            if moves[number].before == 0:
                worth[moves[number].action] = moves[number].value
                total += math.exp(SHARPNESS * (moves[number].value - positions[0].value))
        put_summary(positions[0].value, used[0, 0] - 1, False)
        for action in range(flags):
            put(math.exp(SHARPNESS * (worth[action] - positions[0].value)) / total)
            put(worth[action] if worth[action] > -math.inf else math.nan)
        put(_greatest(worth))

    return search
