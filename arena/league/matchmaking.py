"""Who meets whom in training.

The simulator's matches are divided once into blocks, each for one learner and one kind of opponent. So a
learner's own seats never change; only the snapshot that a block faces does.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from arena.league.config import LeagueConfig
from arena.league.form import Form
from arena.league.opponents import GUEST, LIVE, Opponent, matched, prioritised
from arena.league.pool import Pool
from arena.matches.results import Integers, Numbers, Results
from arena.sim.setup import Setup

# Snapshots that cannot be stacked each cost a network call a tick, so blocks are large and few.
MATCHES_A_BLOCK, MOST_BLOCKS_A_KIND = 512, 4
SHARES_OF_A_MIXTURE = 16
ROLLOUTS_A_RIVAL = 16  # a change of rival costs double until the old matches end, so it is not made often

Mixtures = Callable[[Sequence[int]], Numbers]
"""The Nash weights of some snapshots."""


def apportion(total: int, weights: list[float]) -> list[int]:
    """Whole shares, nearly in proportion, of at least 1 each."""
    edges = np.round(np.cumsum([0, *weights]) / sum(weights) * (total - len(weights)))
    return [int(share) + 1 for share in np.diff(edges)]


@dataclass(frozen=True)
class Block:
    learner: int
    opponent: Opponent
    matches: slice


class Matchmaker:
    """In a seating, the learners are numbered first, then `bots`, then the pool's members."""

    def __init__(
        self, setup: Setup, config: LeagueConfig, pool: Pool, mixtures: Mixtures, ranks: int = 1
    ) -> None:
        """It seats one rank's share of the matches. All ranks sit alike, on seeds of their own."""
        self._setup, self._pool, self._mixtures = setup, pool, mixtures
        self._names, self._learners = list(config.learners), list(config.learners.values())
        self._roles = [str(learner.role) for learner in self._learners]
        self._guests = config.guests()
        self.bots = ["random", *config.opponent_bots()]
        self.first_bot = len(self._names)
        self.first_member = self.first_bot + len(self.bots)
        self.forms = [Form() for _ in self._names]

        shares = [
            (learner, Opponent.parse(opponent), weight / sum(own.opponents.values()))
            for learner, own in enumerate(self._learners)
            for opponent, weight in own.opponents.items()
            if weight > 0
        ]
        self._blocks, first = [], 0
        sizes = apportion(-(-config.run.matches // ranks), [share for _, _, share in shares])
        for (learner, opponent, _), size in zip(shares, sizes, strict=True):
            varied = opponent.kind in ("window", "snapshots", "prioritised", "matched")
            parts = min(max(size * ranks // MATCHES_A_BLOCK, 1), MOST_BLOCKS_A_KIND, size) if varied else 1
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
            kind, own = block.opponent.kind, seating[block.matches]
            due = (rollout + index * ROLLOUTS_A_RIVAL // len(self._blocks)) % ROLLOUTS_A_RIVAL == 0
            if kind not in LIVE and (due or rollout == 0 or kind in ("latest", "psro")):
                for role in self._setup.roles:
                    frozen = (own >= self.first_bot) & self._setup.plays(role)
                    drawn = self.first_member + self._draw(block, role, len(own), random)
                    own[:] = np.where(frozen, drawn[:, None], own)

    def observe(self, results: Results) -> None:
        duels = results.duels(*self._setup.scoring)
        for learner, form in enumerate(self.forms):
            own = duels.player == learner
            form.add(duels.score[own], duels.stake[own])
            for rival in np.unique(duels.rival[own & (duels.rival >= self.first_member)]).tolist():
                met, name = own & (duels.rival == rival), self._pool.members[rival - self.first_member].name
                form.add(duels.score[met], duels.stake[met], name)

    def _live(self, learner: int, role: str) -> int:
        """The learner itself or, for a role that is not its own, the first that plays it."""
        return learner if self._roles[learner] == role else self._roles.index(role)

    def _named(self, block: Block, role: str) -> int | None:
        """The learner that the block's opponent names, if it plays this role."""
        name = block.opponent.learner
        return self._names.index(name) if name and self._roles[self._names.index(name)] == role else None

    def _fixed_rival(self, block: Block, role: str) -> int:
        kind, name = block.opponent
        if kind in ("self", "learner"):
            named = self._named(block, role)
            return self._live(block.learner, role) if named is None else named
        return self.first_bot + self.bots.index(name if kind == "bot" else "random")

    def _draw(self, block: Block, role: str, matches: int, random: np.random.Generator) -> Integers:
        """A member of the pool for all the block's matches, or one for each."""
        (kind, name), named, pool = block.opponent, self._named(block, role), self._pool
        if kind == GUEST and (guest := pool.guest(self._guests[name], role)) is not None:
            return np.array([guest])
        if kind in ("latest", GUEST):
            learner = self._live(block.learner, role) if named is None else named
            return np.array(pool.snapshots(learner=self._names[learner])[-1:])
        candidates = pool.snapshots(role, None if named is None else name)
        if kind == "psro":
            # Evenly spaced draws, so the whole mixture is faced at once. They move on only with the pool.
            offset = len(pool.members) * 0.618 % 1
            draws = (np.arange(matches) * SHARES_OF_A_MIXTURE // matches + offset) / SHARES_OF_A_MIXTURE
            places = self._mixtures(candidates).cumsum()[:-1].searchsorted(draws, side="right")
            return np.array(candidates)[places]
        if kind in ("prioritised", "matched"):
            scores = np.array([self.forms[block.learner].score(pool.members[own].name) for own in candidates])
            return random.choice(candidates, 1, p=(prioritised if kind == "prioritised" else matched)(scores))
        return random.choice(
            candidates[-self._learners[block.learner].window :] if kind == "window" else candidates, 1
        )
