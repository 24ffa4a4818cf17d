"""What both kinds of vector env share: a simulator whose matches follow one another, seed after seed."""

import secrets

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from arena.errors import InputError
from arena.sim.factory import make_simulator
from arena.sim.masks import MASK
from arena.sim.spaces import Space
from arena.sim.spec import GameSpec

MOST_ENVS = 2**20
STEPS_A_CHECK = 64  # for rules that have failed on a GPU, which has to be waited for


class Matches:
    def __init__(self, spec: GameSpec, count: int, device: torch.device) -> None:
        if not 1 <= count <= MOST_ENVS:
            raise InputError(f"num_envs must be from 1 to {MOST_ENVS:,}, not {count}.")
        self.sim = make_simulator(spec, count, device)
        self.rows = torch.arange(count * len(spec.seats), device=device)
        self.seeds: Tensor | None = None
        """Of the next match in each env."""
        self._steps = 0

    def reset(self, seed: int | None) -> None:
        """Env n begins on the seed plus n. With none, they go on from the last."""
        sim = self.sim
        if seed is not None or self.seeds is None:
            first = secrets.randbits(48) if seed is None else int(seed) % 2**62
            self.seeds = first + torch.arange(sim.matches, device=sim.device)
        self.restart(torch.ones_like(sim.over))

    def restart(self, which: Tensor) -> None:
        assert self.seeds is not None
        self.sim.restart(which, self.seeds)
        self.seeds.add_(which, alpha=self.sim.matches)
        if self._steps % STEPS_A_CHECK == 0:
            self.sim.raise_if_failed()
        self._steps += 1

    def require_reset(self) -> None:
        if self.seeds is None:
            raise InputError("call reset() before step().")

    def close(self) -> None:
        self.sim.close()
        self.sim.spec.close()


def observation_space(spec: GameSpec, role: str, view: str) -> Space:
    """One seat's, as `arena.make` gives it."""
    seen, flags = spec.views(role)[view], spec.actions(role).flags
    return spaces.Dict({"observation": seen, MASK: spaces.Box(0, 1, (flags,), np.int8)}) if flags else seen
