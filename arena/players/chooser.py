"""Asking any player for its move in an env of `arena.make`."""

import weakref
from collections.abc import Callable
from typing import Any

import torch

from arena.errors import InputError, unknown
from arena.players.player import Player
from arena.sim.compiled.simulator import CompiledSimulator
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.spec import GameSpec


class Chooser:
    """It copies the position into a simulator of its own, where the player's memory lasts for a match."""

    def __init__(self, player_for: Callable[[GameSpec, str, bool], Player]) -> None:
        self._player_for = player_for
        self._players: dict[tuple[str, bool], Player] = {}
        self._sim: CompiledSimulator | None = None
        self._last_ticks: dict[int, int] = {}
        weakref.finalize(self, _close, self._players)

    def reset(self) -> None:
        _close(self._players)
        self._last_ticks.clear()
        if self._sim:
            self._sim.notes.clear()

    @torch.no_grad()
    def choose(self, env: Any, agent: str, greedy: bool) -> Any:
        if not hasattr(inner := getattr(env, "unwrapped", env), "position"):
            raise InputError(f"choose needs an env of arena.make, not {env!r:.60}. In any other, use act.")
        spec, words = inner.position()
        names = [seat.name for seat in spec.seats]
        if agent not in names:
            raise unknown("agent", agent, names)
        sim, seat = self._simulator(spec), names.index(agent)
        seed, role = int(sim.seeds), spec.seats[seat].role
        sim.take_words(words)
        if not sim.acting[0, seat]:
            raise InputError(f"it is not {agent}'s turn. Has the env been reset, and is its match still on?")
        if int(sim.seeds) != seed or int(sim.ticks) <= self._last_ticks.get(seat, -1):
            self.reset()
        self._last_ticks[seat] = int(sim.ticks)

        if (role, greedy) not in self._players:
            self._players[role, greedy] = self._player_for(spec, role, greedy)
        player = self._players[role, greedy]
        sim.histories = [inner.history()] if player.needs_history else None
        player.forfeits.clear()
        player.act(sim, torch.tensor([seat]), torch.tensor([True]))
        for reason in player.forfeits:
            raise InputError(f"the player forfeited: it {reason}.")
        return spec.actions(role).decode(sim.actions[0, seat].numpy())

    def _simulator(self, spec: CompiledSpec) -> CompiledSimulator:
        sim = self._sim
        if sim is None or (sim.spec.game, sim.spec.options) != (spec.game, spec.options):
            self.reset()
            self._players.clear()
            self._sim = make_simulator(spec, 1, CPU)
        assert self._sim is not None
        return self._sim


def _close(players: dict[Any, Player]) -> None:
    for player in players.values():
        player.close()
