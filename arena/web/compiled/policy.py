"""A policy's opinion of a position, and its move when it does not search."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from arena.accel.wasm.memory import address_of, array_at, fill_bytes, put, zeros
from arena.search.tree import mix
from arena.sim.compiled.driver import with_tables
from arena.web.compiled.program import Program, Span
from arena.web.compiled.rules import Entry, opener

if TYPE_CHECKING:
    from arena.nn.policy import Policy
    from arena.sim.compiled.spec import CompiledSpec

Evaluate = Callable[[Any, Any, int, int, bool], Any]
"""From a match, the tables, a seat, the address of the network's numbers, and whether to hide the roll.

To the logits or means, and then the value.
"""


class Ports(NamedTuple):
    """Where a program reads and writes."""

    seen: Span
    seat: Span
    state: Span
    """It reads a seat's frames and memory here, and leaves those for its next decision."""
    outputs: Span


def observer(spec: CompiledSpec, view: str) -> Callable[[Any, Any, int, Any], None]:
    """It fills an array of floats with the view's parts, end to end."""
    memory, fill = spec.memory[view], with_tables(spec.rules.views[view].observe)
    shape, kind = ((1, *memory.shape), memory.dtype) if memory.record is None else (1, memory.record)
    blank, first, convert = memory.zeros(1), 0, _convert_nothing
    for part in memory.parts(blank):
        convert = _converter(convert, part.ctypes.data - blank.ctypes.data, part.dtype, first, part.size)
        first += part.size

    def observe(match: Any, tables: Any, seat: int, out: Any) -> None:
        seen = zeros(shape, kind)
        fill(match, seat, seen[0], tables)
        convert(seen, out)

    return observe


def _convert_nothing(seen: Any, out: Any) -> None:
    pass


def _converter(earlier: Callable[[Any, Any], None], offset: int, kind: Any, first: int, size: int) -> Any:
    def convert(seen: Any, out: Any) -> None:
        earlier(seen, out)
        part = array_at(address_of(seen) + offset, size, kind)
        for place in range(size):
            out[first + place] = part[place]

    return convert


def evaluator(spec: CompiledSpec, policy: Policy, program: Program, ports: Ports, hidden: float) -> Evaluate:
    observe, forward, size = observer(spec, policy.card.view), program.function(), program.size
    places, rolled = np.array(spec.places), np.array(policy.card.rolled, np.int32)
    head = policy.network.head
    (zero, unit), finish = (
        head.value_scale.tolist(),
        _as_they_are if head.gives_chances else _from_action_values,
    )
    (seen_at, seen_size), (seat_at, seats), _, (outputs_at, outputs_size) = ports

    def evaluate(match: Any, tables: Any, seat: int, address: int, hides_the_roll: bool) -> Any:
        numbers, seen = (
            array_at(address, size, np.float32),
            array_at(address + 4 * seen_at, seen_size, np.float32),
        )
        observe(match, tables, seat, seen)
        for place in range(len(rolled) if hides_the_roll else 0):
            seen[rolled[place]] = hidden
        fill_bytes(address + 4 * seat_at, 0, 4 * seats)
        if places[seat] < seats:
            numbers[seat_at + places[seat]] = 1
        forward(numbers)
        outputs = array_at(address + 4 * outputs_at, outputs_size, np.float32)
        finish(outputs, match.legal[seat])
        outputs[-1] = zero + unit * outputs[-1]
        return outputs

    return evaluate


def _as_they_are(outputs: Any, legal: Any) -> None:
    pass


def _from_action_values(outputs: Any, legal: Any) -> None:
    """To the `prior_logits` and `position_values` of an `ActionValueHead`."""
    count, mean, square, best, best_legal = len(outputs) - 1, 0.0, 1e-12, -math.inf, -math.inf
    for action in range(count):
        mean, best = mean + outputs[action] / count, max(best, outputs[action])
        best_legal = max(best_legal, outputs[action]) if legal[action] else best_legal
    for action in range(count):
        square += (outputs[action] - mean) ** 2 / count
    outputs[count] += (best_legal if best_legal > -math.inf else best) - mean
    for action in range(count):
        outputs[action] = (outputs[action] - mean) / math.sqrt(square)


def put_summary(value: float, simulations: int, is_proven: bool) -> None:
    """An answer begins so. Each action's share and value follow, and last the move's numbers."""
    put(value)
    put(simulations)
    put(1.0 if is_proven else 0.0)


def _uniform(seed: int, draw: int) -> float:
    return float(((mix(seed, draw) & 0xFFFFFF) + 0.5) / 0x1000000)


def policy_entry(spec: CompiledSpec, policy: Policy, evaluate: Evaluate) -> Entry:
    opened, head = opener(spec), policy.network.head
    pick = _steering(policy) if spec.actions(policy.card.role).continuous else _choose
    has_values, gives_chances = head.has_values, head.gives_chances

    def decide(match: int, tables: int, seat: int, numbers: int, seed: int, greedy: int) -> None:
        matches, constants = opened(match, tables)
        outputs = evaluate(matches[0], constants[0], seat, numbers, False)
        put_summary(outputs[-1] if has_values else math.nan, 0, False)
        pick(outputs[:-1], matches[0].legal[seat], seed, greedy != 0 or not gives_chances)

    return decide


def _choose(logits: Any, legal: Any, seed: int, greedy: bool) -> None:
    likeliest, total = -1, 0.0
    for action in range(len(logits)):
        if legal[action] and (likeliest < 0 or logits[action] > logits[likeliest]):
            likeliest = action
    for action in range(len(logits)):
        total += math.exp(np.float64(logits[action] - logits[likeliest])) if legal[action] else 0.0
    drawn, left = likeliest, _uniform(seed, 0)
    for action in range(len(logits)):
        chance = math.exp(np.float64(logits[action] - logits[likeliest])) / total if legal[action] else 0.0
        drawn, left = action if left > 0 and chance > 0 else drawn, left - chance
        put(chance)
        put(math.nan)
    put(likeliest if greedy else drawn)


def _steering(policy: Policy) -> Any:
    buffers = map(policy.distribution.get_buffer, ("centre", "reach", "low", "high"))
    centre, reach, low, high = (buffer.numpy() for buffer in buffers)
    spread = policy.distribution.get_parameter("log_spread").exp().numpy(force=True)

    def steer(means: Any, legal: Any, seed: int, greedy: bool) -> None:
        for number in range(len(means)):
            radius, angle = -2 * math.log(_uniform(seed, 2 * number)), _uniform(seed, 2 * number + 1)
            noise = 0.0 if greedy else math.sqrt(radius) * math.cos(2 * math.pi * angle) * spread[number]
            put(min(max(centre[number] + reach[number] * (means[number] + noise), low[number]), high[number]))

    return steer
