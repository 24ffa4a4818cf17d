"""The training matches, under one set of options: the league's own, or a lesson's."""

from collections.abc import Sequence

import numpy as np
import torch

from arena.league.config import LeagueConfig
from arena.league.matchmaking import Matchmaker, Mixtures
from arena.league.pool import Pool
from arena.learn.learner import Learner
from arena.matches.runner import Runner
from arena.players.bot import Bot
from arena.players.player import Player
from arena.sim.setup import Setup


class Field:
    def __init__(
        self,
        setup: Setup,
        device: torch.device,
        config: LeagueConfig,
        pool: Pool,
        learners: Sequence[Learner],
        mixtures: Mixtures,
        first_seed: int,
    ) -> None:
        self.setup, self._pool, self._begun = setup, pool, False
        self.matchmaker = Matchmaker(setup, config, pool, mixtures)
        self._live = [*learners, *(Bot(setup, bot) for bot in self.matchmaker.bots)]
        seating = torch.from_numpy(self.matchmaker.first_seating())
        for number, learner in enumerate(learners):
            learner.take_seats(setup, rows=int((seating == number).sum()))
        sim = setup.simulator(config.run.matches, device)
        self.runner = Runner(sim, self._player, seating, first_seed + torch.arange(sim.matches))

    def pair(self, rollout: int, random: np.random.Generator) -> None:
        """`rollout` counts from this field's first."""
        if not self._begun:
            self.runner.sim.stagger()
            self._begun = True
        upcoming = self.runner.upcoming.cpu()
        self.matchmaker.pair(upcoming.numpy(), rollout, random)
        self.runner.upcoming.copy_(upcoming)
        if rollout == 0:
            self.runner.seating.copy_(upcoming)

    def _player(self, number: int) -> Player:
        member = number - self.matchmaker.first_member
        return self._pool.player(member) if member >= 0 else self._live[number]
