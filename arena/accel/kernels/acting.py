"""From observations to outputs, and from outputs to a discrete action. `outputs` are (outputs, rows)."""

import math
from typing import Any

import numpy as np

from arena.accel.jit import helper, kernel
from arena.accel.kernels.layers import TILE, forward

ILLEGAL_LOGIT = -1e9


@kernel(
    "(f4[:, ::1], i8[::1], f4[:, ::1], f4[:, ::1], f4, f4[:, ::1], i8[::1], f4[:, ::1], f4[:, ::1],"
    " Tuple((f4[:, ::1], f4[:, ::1], i8[::1], f4[::1])))"
)
def outputs_of(
    weights: Any, widths: Any, means: Any, variances: Any, limit: float, inputs: Any, networks: Any,
    seen: Any, outputs: Any, scratch: Any,
) -> None:  # fmt: skip
    """Each row by its own network, unless that is −1. `seen` gets the row normalised."""
    tile, room, rows, scales = scratch
    for network in range(len(weights)):
        count = 0
        for unit in range(len(scales)):
            scales[unit] = np.float32(1) / math.sqrt(variances[network, unit] + np.float32(1e-8))
        for row in range(len(networks)):
            if networks[row] == network:
                rows[count], count = row, count + 1
                for unit in range(len(scales)):
                    scaled = (inputs[row, unit] - means[network, unit]) * scales[unit]
                    seen[row, unit] = limit if scaled > limit else -limit if scaled < -limit else scaled
            if count == TILE or (count and row == len(networks) - 1):
                forward(weights[network], widths, seen, rows[:count], tile, room)
                for unit in range(len(outputs)):
                    for place in range(count):
                        outputs[unit, rows[place]] = tile[len(tile) - len(outputs) + unit, place]
                count = 0


@helper
def softmax(logits: Any, column: int, legal: Any, row: int, odds: Any) -> tuple[Any, Any]:
    """Fills in the `odds` of the legal actions. Returns their sum, and log-probability less logit."""
    best, total = np.float32(ILLEGAL_LOGIT), np.float32(0)
    for action in range(len(odds)):
        best = logits[action, column] if legal[row, action] & (logits[action, column] > best) else best
    for action in range(len(odds)):
        odds[action] = math.exp(logits[action, column] - best) if legal[row, action] else np.float32(0)
        total += odds[action]
    total = total if total else np.float32(1)  # nothing is legal
    return total, -best - math.log(total)


@kernel("(f4[:, ::1], b1[:, :], f4[::1], i8[:, ::1], f4[::1], f4[::1])")
def draw(outputs: Any, legal: Any, draws: Any, actions: Any, log_probabilities: Any, odds: Any) -> None:
    """With one of the uniform `draws` a row. An action of probability 0 is never drawn."""
    for row in range(len(draws)):
        total, shift = softmax(outputs, row, legal, row, odds)
        chosen, left = 0, draws[row] * total
        for action in range(len(odds)):
            chosen = action if (left >= 0) & (odds[action] > 0) else chosen
            left -= odds[action]
        actions[row, 0], log_probabilities[row] = chosen, outputs[chosen, row] + shift
