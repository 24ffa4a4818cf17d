"""One seat of many matches, against any player, as a Gymnasium VectorEnv."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from torch import Tensor

from arena.errors import InputError, unknown
from arena.matches.assignment import Assignment
from arena.players.player import Player
from arena.sim.simulator import Simulator
from arena.sim.spaces import nested, one_of, with_mask
from arena.sim.spec import ENDLESS_TICKS, GameSpec
from arena.vector.matches import Matches, observation_space


def seats_taken(spec: GameSpec, seat: str | None) -> list[int]:
    """With none named, the envs take the first role's seats in turn."""
    names = [each.name for each in spec.seats]
    if seat is None or (seat in spec.roles and seat not in names):
        return np.flatnonzero(spec.plays(seat or spec.roles[0])).tolist()
    if seat not in names:
        raise unknown("seat", seat, dict.fromkeys([*names, *spec.roles]))
    return [names.index(seat)]


class Caller(Player):
    """The env's user, who submits actions between ticks."""

    def __init__(self, earned: Tensor) -> None:
        super().__init__()
        self._earned = earned

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        pass

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        """A match ends as soon as the seat has left it."""
        self._earned += sim.rewards.take(rows)
        sim.over |= (sim.done | sim.resigned).take(rows)


class OneSeat(VectorEnv[Any, Any, Any]):
    """A step lasts until the seat's next decision, and earns all that it is paid on the way."""

    def __init__(
        self,
        spec: GameSpec,
        num_envs: int,
        device: torch.device,
        view: str | None,
        seats: Sequence[int],
        opponents: Mapping[str, Player],
        generator: torch.Generator,
        autoreset_mode: AutoresetMode,
    ) -> None:
        """The `opponents`, by role, hold all the other seats, and draw from the `generator`."""
        role = spec.seats[seats[0]].role
        self._view, self._actions, self._generator = spec.view(role, view), spec.actions(role), generator
        self._seen, self._matches = spec.views(role)[self._view], Matches(spec, num_envs, device)
        self.num_envs, self.metadata = num_envs, {"autoreset_mode": autoreset_mode}
        self.single_observation_space = observation_space(spec, role, self._view)
        self.single_action_space = self._actions.space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

        envs = torch.arange(num_envs, device=device)
        self._rows = envs * len(spec.seats) + torch.tensor(seats, device=device)[envs % len(seats)]
        self._earned = torch.zeros(num_envs, device=device)
        """Since the last step returned. What a seat is paid before its first move goes to that move."""
        players = [Caller(self._earned), *map(opponents.get, spec.roles)]
        seating = 1 + torch.tensor(spec.role_numbers, device=device).repeat(num_envs, 1)
        seating.view(-1)[self._rows] = 0
        self._players = Assignment(players.__getitem__, seating)  # type: ignore[arg-type]
        self._players.gather(np.stack([seating.cpu().numpy()] * 2), keep_layout=False)
        self._matches.sim.keep_history(self._players.needs_history)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._generator.manual_seed(seed)
        self._players.close()
        self._earned.zero_()
        self._matches.reset(seed)
        self._play_to_first_moves()
        return self._observe(), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self._matches.require_reset()
        sim, rows = self._matches.sim, self._rows
        restarting = sim.over.clone()
        self._submit(actions, ~restarting)
        self._players.play_tick(sim, paused=restarting)
        self._play_on()
        over = sim.over & ~restarting
        rewards, terminated = self._earned.double().cpu().numpy(), over & (sim.done | sim.resigned).take(rows)
        self._earned.zero_()
        ended, infos = over.cpu().numpy(), dict[str, Any]()
        if ended.any():
            figures = {"outcome": sim.outcomes, **sim.metrics}
            for name, figure in figures.items():
                infos |= {name: (figure.take(rows) * over).double().cpu().numpy(), f"_{name}": ended.copy()}
        if self.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP and ended.any():
            final, restarting = np.full(self.num_envs, None), over
            last = self._observe(over)
            for place, env in enumerate(np.flatnonzero(ended)):
                final[env] = one_of(last, place)
            infos = {"final_obs": final, "final_info": infos}
            infos |= {f"_{name}": ended.copy() for name in infos}
        if restarting.any():
            self._matches.restart(restarting)
            self._play_to_first_moves(restarting)
        return self._observe(), rewards, terminated.cpu().numpy(), ended & ~terminated.cpu().numpy(), infos

    def close_extras(self, **options: Any) -> None:
        self._players.close()
        self._matches.close()

    def _submit(self, actions: Any, wanted: Tensor) -> None:
        sim, rows = self._matches.sim, self._rows
        given = actions.detach().cpu() if isinstance(actions, Tensor) else actions
        numbers = self._actions.encode_batch(given, self.num_envs)
        if numbers is None:
            raise InputError(
                f"step takes {self.num_envs:,} actions in {self._actions.space}, not {actions!r:.60}."
            )
        if not sim.spec.plays_illegal_actions:
            allowed = torch.from_numpy(self._actions.allows(sim.legal(rows).cpu().numpy(), numbers))
            forfeits = rows[wanted & ~allowed.to(sim.device)]
            sim.resigned[forfeits // len(sim.spec.seats), forfeits % len(sim.spec.seats)] = True
        sim.submit(rows, wanted, torch.from_numpy(numbers))

    def _play_on(self) -> None:
        """Until the seat is to move in every match that is not over."""
        sim = self._matches.sim
        while not ((to_move := sim.acting.take(self._rows)) | sim.over).all():
            self._players.play_tick(sim, paused=to_move)

    def _play_to_first_moves(self, begun: Tensor | None = None) -> None:
        """A match that ends before the seat has moved is passed over."""
        sim = self._matches.sim
        for _ in range(ENDLESS_TICKS):
            self._play_on()
            if not (skipped := sim.over.clone() if begun is None else sim.over & begun).any():
                return
            self._earned *= ~skipped
            self._matches.restart(skipped)
        raise InputError(f"in {ENDLESS_TICKS:,} matches of {sim.spec.id}, that seat never had a move.")

    def _observe(self, which: Tensor | None = None) -> Any:
        sim, rows = self._matches.sim, self._rows if which is None else self._rows[which]
        parts = sim.observe(self._view, rows, torch.ones_like(rows, dtype=torch.bool))
        masks = sim.legal(rows)[:, : self._actions.flags] & sim.acting.take(rows)[:, None]
        seen = nested(self._seen, (part.to("cpu", copy=True).numpy() for part in parts))
        return with_mask(seen, masks.cpu().numpy().astype(np.int8))
