"""Whole matches under random play: whether they end, how fast they go, and which seat they favour."""

import time
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from arena.matches.results import Results
from arena.matches.runner import Runner
from arena.players.player import Bot
from arena.rating.by_seat import SeatFigures, by_seat
from arena.sim.audit import blame
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.random_play import RandomPlay
from arena.sim.simulator import Simulator
from arena.sim.spec import ENDLESS_TICKS, GameSpec

PATIENCE = 30.0  # seconds for the first matches to end
MATCHES_UNPAID, TICKS_A_BOT = 2000, 200


@dataclass(frozen=True)
class Figures:
    steps_per_second: float
    matches: int
    mean_ticks: float | None
    seats: list[SeatFigures]


class _Onlooker(Bot):
    """Plays at random, but observes as a learner would, and counts its decisions."""

    def __init__(self, spec: GameSpec, role: str) -> None:
        super().__init__(spec, "random")
        self._view, self.decisions = spec.view(role), 0

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        sim.observe(self._view, rows, wanted)
        self.decisions += int(wanted.sum())
        super().act(sim, rows, wanted)


def _runner(spec: GameSpec, matches: int) -> tuple[Runner, list[_Onlooker]]:
    players = [_Onlooker(spec, role) for role in spec.roles]
    seating = torch.tensor(spec.role_numbers).expand(matches, -1)
    return Runner(
        make_simulator(spec, matches, CPU), players.__getitem__, seating, torch.arange(matches)
    ), players


def endless(spec: GameSpec, matches: int) -> str | None:
    """The fault, if a match does not end. One that is merely too slow to tell passes."""
    if spec.max_ticks is not None:
        return None
    runner, _ = _runner(spec, matches)
    with closing(runner):
        sim, deadline = runner.sim, time.monotonic() + PATIENCE
        runner.gather_players()
        while not sim.over.all() and sim.ticks.max() < ENDLESS_TICKS and time.monotonic() < deadline:
            runner.tick()
        stuck = (sim.ticks >= ENDLESS_TICKS)[:, None].expand_as(sim.done) & ~sim.done
        if not stuck.any():
            return None
        fault = blame(sim, stuck.numpy(), "is still playing, in a match that seems never to end,")
        return f"{fault} If it is meant to go on, set {spec.words.time_limit}."


def unpaid(spec: GameSpec, matches: int) -> str | None:
    """The fault, if neither random play nor any bot ever meets a reward."""
    with closing(make_simulator(spec, matches, CPU)) as sim:
        play, deadline, finished = RandomPlay(sim), time.monotonic() + PATIENCE, 0
        for tick in range(ENDLESS_TICKS):
            play.step(spec.bots[tick // TICKS_A_BOT % len(spec.bots)])
            if sim.rewards.any():
                return None
            finished += int(sim.over.sum())
            play.restart_finished()
            enough = finished >= MATCHES_UNPAID and tick >= TICKS_A_BOT * (len(spec.bots) - 1) * 2
            if enough or time.monotonic() > deadline:
                break
    return (
        f"{spec.id}: no reward was ever seen, in {finished:,} matches played at random or by bots. "
        f"Learners have nothing to learn from until they meet one. They are paid {spec.words.rewards}."
    )


def measure(spec: GameSpec, matches: int, seconds: float) -> Figures:
    runner, players = _runner(spec, matches)
    with closing(runner):
        parts = [runner.roll_out(1)]  # whatever has yet to compile does so now
        before, began = sum(player.decisions for player in players), time.perf_counter()
        while (elapsed := time.perf_counter() - began) < seconds:
            parts.append(runner.roll_out(8))
    speed = (sum(player.decisions for player in players) - before) / elapsed
    results = Results.joined(parts)
    if not len(results.seeds):  # of fewer matches, each gets further
        return measure(spec, matches // 32, seconds) if matches >= 128 else Figures(speed, 0, None, [])
    seats = by_seat(spec, results, np.arange(len(results.seeds)))
    return Figures(speed, len(results.seeds), float(results.ticks.mean()), seats)
