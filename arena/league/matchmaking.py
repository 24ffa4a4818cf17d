"""Who meets whom in training.

The simulator's matches are divided once into blocks, each for one learner and one kind of opponent. So a
learner's own seats never change; only the snapshot that a block faces does.
"""

from dataclasses import dataclass

import numpy as np

from arena.league.config import POOL_OPPONENTS, LeagueConfig
from arena.league.pool import Pool
from arena.matches.results import Integers, Numbers, Results
from arena.sim.setup import Setup

# Each snapshot that is faced at once costs a network call a tick, so blocks are large and few.
MATCHES_A_BLOCK, MOST_BLOCKS_A_KIND = 512, 4
ROLLOUTS_A_RIVAL = 16  # a change of rival costs double until the old matches end, so it is not made often
MEMORY = 2000  # roughly how many recent matches the score against a snapshot reflects

Record = dict[str, tuple[float, float]]
"""A learner's recent points and matches, by the name of the snapshot that it faced."""


def apportion(total: int, weights: list[float]) -> list[int]:
    """Whole shares, nearly in proportion, of at least 1 each."""
    edges = np.round(np.cumsum([0, *weights]) / sum(weights) * (total - len(weights)))
    return [int(share) + 1 for share in np.diff(edges)]


def prioritised(scores: Numbers) -> Numbers:
    """Prioritised fictitious self-play (Vinyals et al., 2019): chances in proportion to (1 − score)²."""
    weights = (1 - scores) ** 2 + 1e-6
    return np.asarray(weights / weights.sum())


@dataclass(frozen=True)
class Block:
    learner: int
    opponent: str
    matches: slice


class Matchmaker:
    """In a seating, the learners are numbered first, then `bots`, then the pool's members."""

    def __init__(self, setup: Setup, config: LeagueConfig, pool: Pool) -> None:
        self._setup, self._pool = setup, pool
        self._names = list(config.learners)
        self._roles = [str(learner.role) for learner in config.learners.values()]
        self.bots = ["random", *config.opponent_bots()]
        self.first_bot = len(self._names)
        self.first_member = self.first_bot + len(self.bots)
        self.records: list[Record] = [{} for _ in self._names]

        shares = [
            (learner, opponent, weight / sum(own.opponents.values()))
            for learner, own in enumerate(config.learners.values())
            for opponent, weight in own.opponents.items()
            if weight > 0
        ]
        self._blocks, first = [], 0
        sizes = apportion(config.run.matches, [share for _, _, share in shares])
        for (learner, opponent, _), size in zip(shares, sizes, strict=True):
            varied = opponent in ("snapshots", "prioritised")
            parts = min(max(size // MATCHES_A_BLOCK, 1), MOST_BLOCKS_A_KIND) if varied else 1
            for part in apportion(size, [1] * parts):
                self._blocks.append(Block(learner, opponent, slice(first, first + part)))
                first += part
        self._matches = first

    def first_seating(self) -> Integers:
        """(matches, seats), with `bot:random` in the seats that `pair` will give to snapshots."""
        seats, teams = self._setup.seats, np.array(self._setup.teams)
        seating = np.empty((self._matches, len(seats)), np.int64)
        for block in self._blocks:
            homes = np.unique(teams[[seat.role == self._roles[block.learner] for seat in seats]])
            home = homes[np.arange(self._matches)[block.matches] % len(homes)]
            for index, seat in enumerate(seats):
                ally, rival = self._live(block.learner, seat.role), self._fixed_rival(block, seat.role)
                seating[block.matches, index] = np.where(home == teams[index], ally, rival)
        return seating

    def pair(self, seating: Integers, rollout: int, random: np.random.Generator) -> None:
        """Give new snapshots to the blocks whose turn it is, in place."""
        for index, block in enumerate(self._blocks):
            due = (rollout + index * ROLLOUTS_A_RIVAL // len(self._blocks)) % ROLLOUTS_A_RIVAL == 0
            if block.opponent in POOL_OPPONENTS and (due or rollout == 0 or block.opponent == "latest"):
                own = seating[block.matches]
                for role in self._setup.roles:
                    frozen = (own >= self.first_bot) & [seat.role == role for seat in self._setup.seats]
                    own[frozen] = self.first_member + self._snapshot(block, role, random)

    def observe(self, results: Results) -> None:
        duels = results.duels(self._setup.teams)
        for learner, record in enumerate(self.records):
            own = (duels.player == learner) & (duels.rival >= self.first_member)
            for rival in np.unique(duels.rival[own]).tolist():
                scores = duels.score[own & (duels.rival == rival)]
                name = self._pool.members[rival - self.first_member].name
                points, played = record.get(name, (0, 0))
                kept = np.exp(-len(scores) / MEMORY)
                record[name] = float(points * kept + scores.sum()), float(played * kept + len(scores))

    def _live(self, learner: int, role: str) -> int:
        """The learner itself or, for a role that is not its own, the first that plays it."""
        return learner if self._roles[learner] == role else self._roles.index(role)

    def _fixed_rival(self, block: Block, role: str) -> int:
        kind, _, name = block.opponent.partition(":")
        if kind == "self":
            return self._live(block.learner, role)
        if kind == "learner":
            named = self._names.index(name)
            return named if self._roles[named] == role else self._live(block.learner, role)
        return self.first_bot + self.bots.index(name or "random")

    def _snapshot(self, block: Block, role: str, random: np.random.Generator) -> int:
        if block.opponent == "latest":
            return self._pool.snapshots(learner=self._names[self._live(block.learner, role)])[-1]
        candidates = self._pool.snapshots(role)
        if block.opponent == "snapshots":
            return int(random.choice(candidates))
        record = self.records[block.learner]
        points, played = np.array(
            [record.get(self._pool.members[number].name, (0, 0)) for number in candidates]
        ).T
        return int(random.choice(candidates, p=prioritised((points + 1) / (played + 2))))
