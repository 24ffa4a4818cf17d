"""The rated members of a league: its bots, and its learners' frozen snapshots."""

from collections.abc import Sequence
from functools import lru_cache

import torch

from arena.players.bot import Bot
from arena.players.player import Player
from arena.players.policy import Policy, PolicyPlayer
from arena.runs.database import Member
from arena.runs.folder import Run
from arena.sim.setup import Setup

SNAPSHOTS_IN_MEMORY = 64

LineUp = tuple[int, ...]
"""A member of the pool for each role."""


class Pool:
    """A member's number is its place in the run's database. Each bot is a member once for each role."""

    def __init__(self, setup: Setup, run: Run, generator: torch.Generator, code: Sequence[str] = ()) -> None:
        self._setup, self._run, self._generator, self._code = setup, run, generator, code
        self.members = run.database.members()
        self.player = lru_cache(SNAPSHOTS_IN_MEMORY)(self.fresh_player)

    def add_bots(self, bots: list[str], round_number: int) -> None:
        roles = self._setup.roles
        self._add(
            [Member(f"bot:{bot}", role, "bot", None, None, round_number) for bot in bots for role in roles]
        )

    def add_snapshot(self, learner: str, policy: Policy, steps: int, round_number: int) -> int:
        name = f"{learner}-{len(self.snapshots(learner=learner))}"
        policy.save(self._run.policy_file(name))
        self._add([Member(name, policy.card.role, "snapshot", learner, steps, round_number)])
        return len(self.members) - 1

    def snapshots(self, role: str | None = None, learner: str | None = None) -> list[int]:
        """Oldest first."""
        return [
            number
            for number, member in enumerate(self.members)
            if member.kind == "snapshot" and role in (None, member.role) and learner in (None, member.learner)
        ]

    def number(self, name: str, role: str) -> int:
        return [(member.name, member.role) for member in self.members].index((name, role))

    def contemporary(self, snapshot: int, role: str) -> int:
        """The snapshot itself or, for another role, the nearest to it in age."""
        own = self.members[snapshot]
        return min(
            self.snapshots(role),
            key=lambda other: (abs(self.members[other].round - own.round), abs(other - snapshot)),
        )

    def _add(self, members: list[Member]) -> None:
        self._run.database.add_members(members)
        self.members += members

    def fresh_player(self, number: int, greedy: bool = False) -> Player:
        member = self.members[number]
        if member.kind == "bot":
            return Bot(self._setup, member.name.removeprefix("bot:"))
        policy = Policy.load(self._run.policy_file(member.name), self._code)
        policy.require_fit(self._setup, member.role, member.name)
        return PolicyPlayer(policy, self._generator, greedy)
