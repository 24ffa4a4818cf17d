"""PPO's three passes: advantages, the gradient of its loss, and Adam's step."""

from typing import Any

import numpy as np

from arena.kernels.acting import softmax
from arena.kernels.jit import helper, kernel
from arena.kernels.layers import TILE, backward, forward, new_sums, new_tile, read_sums
from arena.kernels.products import prefetch


@kernel(
    "(f4[:, ::1], f4[:, ::1], b1[:, ::1], b1[:, ::1], f4, f4, Tuple((f4[:, ::1], b1[:, ::1], f4[:, ::1])))"
)
def advantages(
    values: Any, rewards: Any, acted: Any, ended: Any, discount: float, gae_lambda: float, credit: Any
) -> None:
    """As `learn.returns.advantages`."""
    gains, complete, earned = credit
    for row in range(values.shape[1]):
        since, future, known = np.float32(0), np.float32(0), False
        for tick in range(len(values) - 1, -1, -1):
            if ended[tick, row]:
                since, future, known = np.float32(0), np.float32(0), True
            since += rewards[tick, row]
            earned[tick, row], complete[tick, row] = since, acted[tick, row] and known
            gains[tick, row] = since + discount * future - values[tick, row] if complete[tick, row] else 0
            if acted[tick, row]:
                since, future, known = np.float32(0), values[tick, row] + gae_lambda * gains[tick, row], True


@helper
def _expect(decisions: Any, row: int) -> None:
    """Shuffled rows are far apart, so each is sent for a tile ahead."""
    seen, legal, actions, old_log_probabilities, gains, targets = decisions
    for unit in range(0, seen.shape[1] + 15, 16):
        prefetch(seen, row, unit)
    prefetch(legal, row, 0)
    prefetch(actions, row, 0)
    for numbers in (old_log_probabilities, gains, targets):
        prefetch(numbers, row, 0)


@kernel(
    "(f4[::1], i8[::1], Tuple((f4[:, ::1], b1[:, ::1], i8[:, ::1], f4[::1], f4[::1], f4[::1])), i8[::1],"
    " f4, f4, f4, f4[::1], f4[::1])"
)
def differentiate(
    weights: Any, widths: Any, decisions: Any, places: Any, clip: float, value_weight: float,
    entropy_bonus: float, gradient: Any, figures: Any,
) -> None:  # fmt: skip
    """The gradient of `PPO._loss` at those places of the decisions. The `figures` gain its `Losses`."""
    seen, legal, actions, old_log_probabilities, gains, targets = decisions
    tile, odds, share = new_tile(widths), np.empty(widths[-1] - 1, np.float32), np.float32(1 / len(places))
    work = new_sums(widths, tile)
    for first in range(0, len(places), TILE):
        rows = places[first : first + TILE]
        outputs = forward(weights, widths, seen, rows, tile)
        for column, row in enumerate(rows):
            _expect(decisions, places[min(first + TILE + column, len(places) - 1)])
            total, shift = softmax(outputs, column, legal, row, odds)
            chosen, gain, entropy = actions[row, 0], gains[row], np.float32(0)
            for action in range(len(odds)):
                odds[action] /= total
                entropy -= odds[action] * (outputs[action, column] + shift)
            log_ratio = outputs[chosen, column] + shift - old_log_probabilities[row]
            ratio, miss = np.exp(log_ratio), outputs[-1, column] - targets[row]
            clamped = min(max(ratio, np.float32(1) - clip), np.float32(1) + clip)
            pull = ratio * gain if ratio * gain <= clamped * gain and legal[row, chosen] else np.float32(0)

            for action in range(len(odds)):
                surprise = outputs[action, column] + shift + entropy
                outputs[action, column] = share * odds[action] * (pull + entropy_bonus * surprise)
            outputs[chosen, column] -= share * pull
            outputs[-1, column] = share * value_weight * (miss + miss)
            figures[0] -= share * min(ratio * gain, clamped * gain)
            figures[1] += share * miss * miss
            figures[2] += share * entropy
            figures[3] += share * (ratio - 1 - log_ratio)
            figures[4] += share * (ratio != clamped)
        backward(weights, widths, seen, rows, tile, work)
    read_sums(gradient, widths, work[0])


@kernel("(f4[::1], f4[::1], f4[::1], f4[::1], f4[::1], f4, f4, UniTuple(f4, 2), f4)")
def adam(
    weights: Any, gradient: Any, means: Any, squares: Any, steps: Any, learning_rate: float, longest: float,
    decays: Any, epsilon: float,
) -> None:  # fmt: skip
    """As `Optimiser.step`: the gradient is first shortened to the `longest`."""
    length, one = np.float32(0), np.float32(1)
    for place in range(len(gradient)):
        length += gradient[place] * gradient[place]
    for place in range(len(steps)):
        steps[place] += 1
    shrink = min(longest / (np.sqrt(length) + np.float32(1e-6)), one)
    pace = learning_rate / (one - decays[0] ** steps[0])
    unbias = one / np.sqrt(one - decays[1] ** steps[0])
    for place in range(len(gradient)):
        own = gradient[place] * shrink
        means[place] += (one - decays[0]) * (own - means[place])
        squares[place] += (one - decays[1]) * (own * own - squares[place])
        weights[place] -= pace * means[place] / (np.sqrt(squares[place]) * unbias + epsilon)
