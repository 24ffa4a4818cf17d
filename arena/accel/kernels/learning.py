"""PPO's two passes: advantages, and the gradient of its loss."""

import math
from typing import Any

import numpy as np

from arena.accel.jit import helper, kernel
from arena.accel.kernels.acting import softmax
from arena.accel.kernels.layers import TILE, backward, forward, read_sums
from arena.accel.prefetch import prefetch

LOSSES = 5  # the fields of `learn.losses.Losses`


@kernel("(f4[:, ::1], f4[:, ::1], b1[:, ::1], b1[:, ::1], f4, f4, f4[:, ::1])")
def advantages(
    values: Any, rewards: Any, acted: Any, ended: Any, discount: float, gae_lambda: float, found: Any
) -> None:
    """As `learn.returns.advantages`."""
    for row in range(values.shape[1]):
        since, future, known = np.float32(0), np.float32(0), False
        for tick in range(len(values) - 1, -1, -1):
            if ended[tick, row]:
                since, future, known = np.float32(0), np.float32(0), True
            since += rewards[tick, row]
            complete = acted[tick, row] and known
            found[tick, row] = since + discount * future - values[tick, row] if complete else 0
            if acted[tick, row]:
                since, future, known = np.float32(0), values[tick, row] + gae_lambda * found[tick, row], True


@helper
def _prefetch_row(decisions: Any, row: int) -> None:
    """Shuffled rows are far apart, so each is sent for a tile ahead."""
    seen, legal, actions, old_log_probabilities, row_advantages, targets, row_weights = decisions
    for unit in range(0, seen.shape[1] + 15, 16):
        prefetch(seen, row, unit)
    prefetch(legal, row, 0)
    prefetch(actions, row, 0)
    prefetch(old_log_probabilities, row, 0)
    prefetch(row_advantages, row, 0)
    prefetch(targets, row, 0)
    prefetch(row_weights, row, 0)


@kernel(
    "(f4[::1], i8[::1], Tuple((f4[:, ::1], b1[:, ::1], i8[:, ::1], f4[::1], f4[::1], f4[::1], f4[::1])),"
    " i8[::1], UniTuple(f4, 5), f4[::1], f4[::1], f4[::1],"
    " Tuple((f4[:, ::1], f4[:, ::1], f4[::1], f4[:, ::1])), Tuple((f4[:, ::1], f4[:, ::1], i8[::1])))"
)
def ppo_gradient(
    weights: Any, widths: Any, decisions: Any, places: Any, coefficients: Any, magnets_weights: Any,
    gradient: Any, losses: Any, scratch: Any, work: Any,
) -> None:  # fmt: skip
    """The gradient of `PPO.loss` at those places of the decisions. The `losses` receive its `Losses`."""
    seen, legal, actions, old_log_probabilities, row_advantages, targets, row_weights = decisions
    (clip, value_weight, entropy_bonus, magnet, barrier), (tile, room, odds, earlier) = coefficients, scratch
    each, outputs = np.float32(1 / len(places)), tile[len(tile) - widths[-1] :]
    for first in range(0, len(places), TILE):
        rows = places[first : first + TILE]
        if magnet:
            forward(magnets_weights, widths, seen, rows, tile, room)
            for column in range(len(rows)):
                _, shift = softmax(outputs, column, legal, rows[column], odds)
                for action in range(len(odds)):
                    earlier[column, action] = outputs[action, column] + shift
        forward(weights, widths, seen, rows, tile, room)
        for column in range(len(rows)):
            row, ahead = rows[column], first + TILE + column
            share = each * row_weights[row]
            _prefetch_row(decisions, places[ahead if ahead < len(places) else 0])
            total, shift = softmax(outputs, column, legal, row, odds)
            chosen, advantage, entropy = actions[row, 0], row_advantages[row], np.float32(0)
            for action in range(len(odds)):
                odds[action] /= total
                entropy -= odds[action] * (outputs[action, column] + shift)
            log_ratio = outputs[chosen, column] + shift - old_log_probabilities[row]
            ratio, miss = math.exp(log_ratio), outputs[-1, column] - targets[row]
            low, high = np.float32(1) - clip, np.float32(1) + clip
            clamped = low if ratio < low else high if ratio > high else ratio
            unclipped = ratio * advantage <= clamped * advantage
            pull = ratio * advantage if unclipped & legal[row, chosen] else np.float32(0)

            divergence, allowed = -entropy, np.float32(0)
            for action in range(len(odds) if magnet or barrier else 0):
                divergence -= odds[action] * earlier[column, action]
                allowed += np.float32(legal[row, action])
            lift = barrier / allowed if allowed else np.float32(0)
            for action in range(len(odds)):
                log_chance = outputs[action, column] + shift
                push = pull + barrier + entropy_bonus * (log_chance + entropy)
                push += magnet * (log_chance - earlier[column, action] - divergence)
                slope = odds[action] * push - lift * np.float32(legal[row, action])
                outputs[action, column] = share * slope
            outputs[chosen, column] -= share * pull
            outputs[-1, column] = share * value_weight * (miss + miss)
            losses[0] -= share * (ratio if unclipped else clamped) * advantage
            losses[1] += share * miss * miss
            losses[2] += share * entropy
            losses[3] += share * (ratio - 1 - log_ratio)
            losses[4] += share * (ratio != clamped)
        backward(weights, widths, seen, rows, tile, room, work)
    read_sums(gradient, widths, work[0])
