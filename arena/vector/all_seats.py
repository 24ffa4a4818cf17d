"""Every seat of many matches, as torch tensors of (envs, seats, ...)."""

from typing import Any

import torch
from torch import Tensor

from arena.accel.machine import on_host
from arena.errors import InputError
from arena.nn.policy import outline
from arena.sim.masks import MASK
from arena.sim.spaces import nested
from arena.sim.spec import GameSpec
from arena.vector.matches import Matches

Observations = dict[str, Any]


class AllSeats:
    """A match that ends begins again in the same step. Nothing that it returns is written to again."""

    def __init__(self, spec: GameSpec, num_envs: int, device: torch.device, view: str | None) -> None:
        suited = [role for role in spec.roles if view in spec.views(role)] or spec.roles
        self._views = {role: spec.view(role, view if role in suited else None) for role in spec.roles}
        kinds = {
            (outline(spec.views(role)[name]), outline(spec.actions(role).space))
            for role, name in self._views.items()
        }
        if len(kinds) > 1:
            raise InputError(
                f"the roles of {spec.id} differ in what they observe or do, so one tensor cannot hold them. "
                "Take one seat, with opponent= and seat=."
            )
        role, self._spec = spec.roles[0], spec
        self._matches, self._actions = Matches(spec, num_envs, device), spec.actions(role)
        self.num_envs, self.device = num_envs, device
        self.possible_agents = [seat.name for seat in spec.seats]
        self.single_observation_space = spec.views(role)[self._views[role]]
        self.single_action_space = self._actions.space
        self._shape = num_envs, len(spec.seats)
        self._in_role = {
            role: torch.from_numpy(spec.plays(role)).to(device).repeat(num_envs) for role in spec.roles
        }
        self._limits = torch.tensor(self._actions.choices, device=device)
        self._firsts = torch.from_numpy(self._actions.starts).to(device)
        self._starts = self._limits.cumsum(0) - self._limits

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observations, dict[str, Any]]:
        self._matches.reset(seed)
        return self._observe(), {}

    def step(self, actions: Any) -> tuple[Observations, Tensor, Tensor, Tensor, dict[str, Any]]:
        """`terminated` and `truncated` are set on a match's last step, also for seats that left earlier."""
        self._matches.require_reset()
        sim = self._matches.sim
        self._submit(self._as_numbers(actions))
        sim.step()
        over, rewards = sim.over.clone(), sim.rewards.to(torch.float32, copy=True)
        terminated = (sim.done | sim.resigned) & over[:, None]
        final = self._observe(over.repeat_interleave(self._shape[1]))
        infos = {"final_obs": final, "_final_obs": over, "outcome": sim.outcomes * over[:, None]}
        self._matches.restart(over)
        return self._observe(), rewards, terminated, over[:, None] & ~terminated, infos

    def close(self) -> None:
        self._matches.close()

    def _as_numbers(self, actions: Any) -> Tensor:
        numbers, width = torch.as_tensor(actions, device=self.device), self._actions.width
        if numbers.shape not in ((*self._shape, width), self._shape)[: 1 + (width == 1)]:
            wanted = self._shape if width == 1 and self._actions.flags else (*self._shape, width)
            raise InputError(f"the actions must have the shape {wanted}, not {tuple(numbers.shape)}.")
        if numbers.is_floating_point() and not self._actions.continuous:
            raise InputError(f"actions in {self._actions.space} are whole numbers, not {numbers.dtype}.")
        return numbers.detach().reshape(*self._shape, width)

    def _submit(self, numbers: Tensor) -> None:
        sim, choices = self._matches.sim, numbers[..., : len(self._limits)].long() - self._firsts
        wrong = (((choices < 0) | (choices >= self._limits)).any(2) | ~numbers.isfinite().all(2)) & sim.acting
        if on_host(self.device) and wrong.any():  # a GPU would have to be waited for, so there it forfeits
            raise self._no_action(numbers, wrong)
        choices = torch.minimum(choices.clamp(min=0), self._limits - 1)
        if not self._spec.plays_illegal_actions:
            legal = sim.legal(self._matches.rows).view(*self._shape, -1)
            wrong |= ~legal.gather(2, choices + self._starts).all(2) & sim.acting
        sim.resigned |= wrong
        sim.actions[..., : numbers.shape[2]] = numbers.nan_to_num()
        sim.actions[..., : choices.shape[2]] = choices

    def _no_action(self, numbers: Tensor, wrong: Tensor) -> InputError:
        env, seat = wrong.nonzero()[0].tolist()
        action = numbers[env, seat].squeeze().tolist()
        return InputError(
            f"in env {env}, {self.possible_agents[seat]} must act with one of {self._actions.space}, "
            f"not {action}."
        )

    def _observe(self, wanted: Tensor | None = None) -> Observations:
        sim, rows, parts = self._matches.sim, self._matches.rows, list[Tensor]()
        for role, view in self._views.items():
            asked = self._in_role[role] if wanted is None else self._in_role[role] & wanted
            own = sim.observe(view, rows, asked)  # zeros in the other roles' rows
            parts = list(map(torch.add, parts, own) if parts else map(torch.clone, own))
        acting = sim.acting.clone() if wanted is None else torch.zeros_like(sim.acting)
        legal = sim.legal(rows)[:, : self._actions.flags].unflatten(0, self._shape)
        seen = nested(self.single_observation_space, (part.unflatten(0, self._shape) for part in parts))
        return {"observation": seen, MASK: legal & acting[..., None], "acting": acting}
