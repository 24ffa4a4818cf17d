"""Who meets whom in training.

The simulator's matches are divided once into blocks, each for one learner and one kind of opponent. So a
learner's own seats never change; only the snapshot that a block faces does.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from arena.config.schema import GUEST, LIVE, LeagueConfig, Opponent
from arena.league.pool import Pool
from arena.matches.results import Integers, Numbers, Results, players_in
from arena.sim.spec import GameSpec

# Snapshots that cannot be stacked each cost a network call a tick, so blocks are large and few.
MATCHES_A_BLOCK, MOST_BLOCKS_A_KIND = 512, 4
SHARES_OF_A_MIXTURE = 16
ROLLOUTS_A_RIVAL = 16  # a change of rival costs double until the old matches end, so it is not made often

Mixtures = Callable[[Sequence[int]], Numbers]
"""The Nash weights of some snapshots."""
RECENT = 2000  # roughly how many recent matches a score reflects
ENOUGH = 200  # matches, for a score to earn a snapshot
EVERYONE = ""
FLOOR = 1e-6  # so that some snapshot has a chance

Record = dict[str, tuple[float, float]]
"""Points and matches, by the name of the snapshot that was faced."""


def apportion(total: int, weights: list[float]) -> list[int]:
    """Whole shares, nearly in proportion, of at least 1 each."""
    edges = np.round(np.cumsum([0, *weights]) / sum(weights) * (total - len(weights)))
    return [int(share) + 1 for share in np.diff(edges)]


def prioritised(scores: Numbers) -> Numbers:
    """Prioritised fictitious self-play (Vinyals et al., 2019): chances in proportion to (1 − score)²."""
    weights = (1 - scores) ** 2 + FLOOR
    return np.asarray(weights / weights.sum())


def matched(scores: Numbers) -> Numbers:
    """Its gentler form, which seeks equals: chances in proportion to score · (1 − score)."""
    weights = scores * (1 - scores) + FLOOR
    return np.asarray(weights / weights.sum())


@dataclass
class WinRates:
    """A learner's recent results in training."""

    record: Record = field(default_factory=dict)

    def add(self, scores: Numbers, stakes: Numbers, rival: str = EVERYONE) -> None:
        """A match counts in proportion to its stake."""
        if stakes.any():
            points, played = self.record.get(rival, (0, 0))
            kept, won = np.exp(-len(scores) / RECENT), (scores * stakes).sum() / stakes.mean()
            self.record[rival] = float(points * kept + won), float(played * kept + len(scores))

    def score(self, rival: str) -> float:
        """A half, against one that it has yet to meet."""
        points, played = self.record.get(rival, (0, 0))
        return (points + 1) / (played + 2)

    def has_passed(self, score: float) -> bool:
        """Against all its rivals together, since `start_afresh`."""
        return self.record.get(EVERYONE, (0, 0))[1] >= ENOUGH and self.score(EVERYONE) >= score

    def start_afresh(self) -> None:
        self.record.pop(EVERYONE, None)


@dataclass(frozen=True)
class Block:
    learner: int
    opponent: Opponent
    matches: slice


class Matchmaker:
    """In a seating, the learners are numbered first, then `bots`, then the pool's members."""

    def __init__(
        self, spec: GameSpec, config: LeagueConfig, pool: Pool, mixtures: Mixtures, ranks: int = 1
    ) -> None:
        """It seats one rank's share of the matches. All ranks sit alike, on seeds of their own."""
        self._spec, self._pool, self._mixtures = spec, pool, mixtures
        self._names, self._learners = list(config.learners), list(config.learners.values())
        self._roles = [str(learner.role) for learner in self._learners]
        self.bots = ["random", *config.opponent_bots()]
        self.first_bot = len(self._names)
        self.first_member = self.first_bot + len(self.bots)
        self.win_rates = [WinRates() for _ in self._names]

        self._matches = -(-config.run.matches // ranks)
        self._blocks = self._divide(ranks)

    def _divide(self, ranks: int) -> list[Block]:
        blocks: list[Block] = []
        shares = [
            (learner, Opponent.parse(opponent), weight / sum(table.opponents.values()))
            for learner, table in enumerate(self._learners)
            for opponent, weight in table.opponents.items()
            if weight > 0
        ]
        first = 0
        sizes = apportion(self._matches, [share for _, _, share in shares])
        for (learner, opponent, _), size in zip(shares, sizes, strict=True):
            varied = opponent.kind in ("window", "snapshots", "prioritised", "matched")
            parts = min(max(size * ranks // MATCHES_A_BLOCK, 1), MOST_BLOCKS_A_KIND, size) if varied else 1
            for part in apportion(size, [1] * parts):
                blocks.append(Block(learner, opponent, slice(first, first + part)))
                first += part
        return blocks

    def first_seating(self) -> Integers:
        """(matches, seats), with `bot:random` in the seats that `pair` will give to snapshots."""
        seats, teams = self._spec.seats, np.array(self._spec.teams)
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
            kind, seats = block.opponent.kind, seating[block.matches]
            due = (rollout + index * ROLLOUTS_A_RIVAL // len(self._blocks)) % ROLLOUTS_A_RIVAL == 0
            if kind not in LIVE and (due or rollout == 0 or kind in ("latest", "psro")):
                for role in self._spec.roles:
                    frozen = (seats >= self.first_bot) & self._spec.plays(role)
                    drawn = self.first_member + self._draw(block, role, len(seats), random)
                    seats[:] = np.where(frozen, drawn[:, None], seats)

    def observe(self, results: Results) -> None:
        duels = results.duels(*self._spec.scoring)
        for learner, rates in enumerate(self.win_rates):
            its_duels = duels.player == learner
            rates.add(duels.score[its_duels], duels.stake[its_duels])
            for rival in players_in(duels.rival[its_duels & (duels.rival >= self.first_member)]):
                met = its_duels & (duels.rival == rival)
                name = self._pool.members[rival - self.first_member].name
                rates.add(duels.score[met], duels.stake[met], name)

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
        kind, name = block.opponent
        named, pool = self._named(block, role), self._pool
        if kind == GUEST and (guest := pool.named_guest(name, role)) is not None:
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
            rates = self.win_rates[block.learner]
            scores = np.array([rates.score(pool.members[number].name) for number in candidates])
            return random.choice(candidates, 1, p=(prioritised if kind == "prioritised" else matched)(scores))
        window = self._learners[block.learner].window
        return random.choice(candidates[-window:] if kind == "window" else candidates, 1)


class FixedMatchmaker(Matchmaker):
    """Seats the learners against one player, who is numbered after them, once for each role."""

    def __init__(
        self, spec: GameSpec, config: LeagueConfig, pool: Pool, sides: Sequence[Sequence[bool]], ranks: int
    ) -> None:
        super().__init__(spec, config, pool, lambda snapshots: np.empty(0), ranks)
        self.bots, self._sides = [], np.array(sides)
        self.first_member = self.first_bot + len(spec.roles)

    def _divide(self, ranks: int) -> list[Block]:
        return []

    def first_seating(self) -> Integers:
        learners = [self._roles.index(seat.role) for seat in self._spec.seats]
        seatings = np.where(self._sides, learners, self.first_bot + np.array(self._spec.role_numbers))
        return seatings[np.arange(self._matches) % len(seatings)]
