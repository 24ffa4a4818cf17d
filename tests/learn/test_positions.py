"""What search training's buffer learns about a position after it was stored."""

import numpy as np
import torch
from gymnasium.spaces import Box
from helpers import example, started
from hypothesis import given
from hypothesis import strategies as st

from arena.game import View
from arena.learn.experience.endings import Endings, match_keys
from arena.learn.experience.positions import Positions
from arena.learn.experience.rollout import Rollout
from arena.learn.returns import advantages
from arena.nn.architecture import Architecture
from arena.nn.network import Network
from arena.nn.preprocessing import TensorSpec
from arena.sim.catalogue import open_game
from arena.sim.devices import CPU

ROWS, TICKS, DISCOUNT, LAMBDA = 3, 24, 0.95, 0.9


@given(st.integers(0, 1000), st.sampled_from([1, 2, 6]))
def test_returns_are_the_same_however_short_the_rollouts(seed, ticks):
    values, rewards, acts, ends = torch.rand(4, TICKS, ROWS, generator=torch.Generator().manual_seed(seed))
    acted, ended, numbers = acts < 0.6, ends < 0.15, torch.arange(TICKS * ROWS).view(TICKS, ROWS)
    expected = values + advantages(values, rewards, acted, ended, DISCOUNT, LAMBDA)

    space, specs = Box(0, 1, (1,)), {"number": TensorSpec((), torch.int64)}
    positions = Positions(
        100, View(space, lambda match, seat, out: None), specs, Network(space, 2, Architecture())
    )
    rollout = Rollout(ticks, ROWS, specs, CPU)
    for first in range(0, TICKS, ticks):
        for own, whole in zip(
            (*rollout.history, rollout.kept["number"]), (values, rewards, acted, ended, numbers), strict=True
        ):
            own[1:] = whole[first : first + ticks]
        rollout.count_new()
        positions.add(rollout, advantages(*rollout.history, DISCOUNT, LAMBDA), DISCOUNT * LAMBDA)
        rollout.carry_over()
    stored = {name: column[: len(positions)] for name, column in positions.stored.items()}
    torch.testing.assert_close(stored["returns"], expected.flatten()[stored["number"]])


def test_an_ending_is_known_once_its_own_match_is_over():
    sim, rows = started(open_game(example("connect_four")), 2, first_seed=2**61)
    endings, keys = Endings(4, TensorSpec((84,), torch.int8), CPU), match_keys(sim, rows)
    for tick in range(7):  # in the first match, the first seat stacks four
        sim.actions[:, :, 0] = torch.tensor([[0, 1], [tick, tick]])
        sim.step()
        endings.add(sim, "board-v1", rows, sim.over.repeat_interleave(2))
    known, seen = endings.of(keys)
    assert known.tolist() == [True, True, False, False]
    np.testing.assert_equal(seen[:2].view(2, -1, 2).sum(1).tolist(), [[4, 3], [3, 4]])
    assert not endings.of(keys + 4)[0].any()
