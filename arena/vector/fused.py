"""The usual case of `AllSeats.step` as one kernel. On a CPU, small tensor operations cost more than rules."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena.sim.compiled.backends import Cpu
from arena.sim.compiled.driver import Body, with_tables
from arena.sim.compiled.simulator import HostSimulator
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.masks import MASK
from arena.sim.spec import GameSpec
from arena.vector.all_seats import AllSeats, Observations


def all_seats(spec: GameSpec, num_envs: int, device: torch.device, view: str | None) -> AllSeats:
    """Fused for compiled rules on the CPU, with one role, discrete actions and views of one part."""
    fits = isinstance(spec, CompiledSpec) and all(memory.record is None for memory in spec.memory.values())
    usual = fits and device.type == "cpu" and len(spec.roles) == 1 and spec.most_flags
    return (FusedAllSeats if usual else AllSeats)(spec, num_envs, device, view)


def whole_step(spec: CompiledSpec, view: str) -> Body:
    step, restart, fill = spec.step, spec.restart, with_tables(spec.rules.views[view].observe)
    seats, flags, forfeits = len(spec.seats), spec.most_flags, not spec.plays_illegal_actions

    def body(index: int, arrays: Any) -> None:
        matches, tables, words, seeds, actions, seen, masks, acting, last_seen, figures, endings, over = (
            arrays
        )
        match = matches[index]
        for seat in range(seats):
            if match.acting[seat]:
                match.action[seat] = actions[index, seat]
                match.resigned[seat] |= forfeits and not match.legal[seat, actions[index, seat]]
        step(index, (matches, tables))
        over[index] = match.over != 0
        for seat in range(seats):
            figures[0, index, seat] = match.reward[seat]
            if match.over:
                figures[1, index, seat] = match.outcome[seat]
                endings[0 if match.done[seat] or match.resigned[seat] else 1, index, seat] = True
                fill(match, seat, last_seen[index, seat], tables[0])
        if match.over:
            restart(index, (matches, tables, words, over, seeds))
            seeds[index] += len(matches)
        for seat in range(seats):
            fill(match, seat, seen[index, seat], tables[0])
            acting[index, seat] = match.acting[seat] != 0
            for flag in range(flags):
                masks[index, seat, flag] = (match.legal[seat, flag] != 0) & (match.acting[seat] != 0)

    return body


class FusedAllSeats(AllSeats):
    _kernel: Any = None

    def step(self, actions: Any) -> tuple[Observations, Tensor, Tensor, Tensor, dict[str, Any]]:
        self._matches.require_reset()
        sim, seeds, shape, flags = self._matches.sim, self._matches.seeds, self._shape, self._actions.flags
        assert isinstance(sim, HostSimulator) and seeds is not None
        numbers = self._as_numbers(actions)
        chosen = np.require(numbers.numpy()[..., 0], np.int64, ["C", "W"])
        if (wrong := chosen.view(np.uint64) >= flags).any() and (wrong := wrong & sim.acting.numpy()).any():
            raise self._no_action(numbers, torch.from_numpy(wrong))

        space: Any = self.single_observation_space
        seen, last_seen = (np.zeros((*shape, *space.shape), space.dtype) for _ in range(2))
        masks, no_masks = np.zeros((2, *shape, flags), np.bool_)
        acting, nobody = np.zeros((2, *shape), np.bool_)
        figures, endings = np.zeros((2, *shape), np.float32), np.zeros((2, *shape), np.bool_)
        over = np.zeros(self.num_envs, np.bool_)
        arrays = *sim.arrays(), seeds.numpy(), chosen, seen, masks, acting, last_seen, figures, endings, over
        if self._kernel is None:
            backend, (view,) = sim.spec.backend("cpu"), self._views.values()
            assert isinstance(backend, Cpu)
            self._kernel = backend.compiled(whole_step(sim.spec, view), arrays)
        self._kernel(arrays, 0, self.num_envs)

        now, last = _observations(seen, masks, acting), _observations(last_seen, no_masks, nobody)
        rewards, outcomes, terminated, truncated, ended = map(torch.from_numpy, (*figures, *endings, over))
        infos = {"final_obs": last, "_final_obs": ended, "outcome": outcomes}
        return now, rewards, terminated, truncated, infos


def _observations(*parts: np.ndarray) -> Observations:
    return dict(zip(("observation", MASK, "acting"), map(torch.from_numpy, parts), strict=True))
