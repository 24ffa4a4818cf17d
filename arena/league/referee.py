"""Rating matches: frozen players only, kept apart from training, with seats swapped on each seed."""

from itertools import combinations

import numpy as np
import torch

from arena.league.config import RatingConfig
from arena.league.pool import LineUp, Pool
from arena.matches.recording import Recording
from arena.matches.seating import both_sides, on_shared_seeds
from arena.matches.seeds import draw_seed
from arena.matches.series import play_series
from arena.runs.folder import Run
from arena.runs.ladder import ANCHOR, Ladder, read_ladder
from arena.sim.setup import Setup

ROUNDS_A_FILM = 8  # for an outside env, whose frames cost more than its matches
FINAL_LENGTH = 4  # times the usual matches a pairing

Pairing = tuple[LineUp, LineUp]


class Referee:
    def __init__(
        self, setup: Setup, device: torch.device, config: RatingConfig, pool: Pool, run: Run
    ) -> None:
        self._setup, self._device, self._config, self._pool, self._run = setup, device, config, pool, run
        self.ladder: Ladder = read_ladder(run.database)

    def rate_newcomers(self, round_number: int, newcomers: list[int], random: np.random.Generator) -> None:
        """Each meets the bots, the champion, the newest snapshots, and older ones at random."""
        bots, champion = self._bots(), self._ranked(0)
        pairings = list(combinations(bots, 2)) if round_number == 0 else []
        filmed, shown = round_number > 0 and (self._setup.compiled or round_number % ROUNDS_A_FILM == 0), []
        for newcomer in newcomers:
            own = self._line_up_with(newcomer)
            older = [number for number in reversed(self._pool.snapshots()) if number < newcomer]
            newest = self._config.rivals // 2
            older[newest:] = random.permutation(older[newest:]).tolist()
            rivals = [
                rival for rival in dict.fromkeys([champion, *map(self._line_up_with, older)]) if rival != own
            ]
            pairings += [(own, rival) for rival in bots + rivals[: self._config.rivals]]
            shown += [(own, rival) for rival in rivals[:1] if filmed]
        self._play(
            round_number,
            list(dict.fromkeys(pairings)),
            self._config.matches,
            list(dict.fromkeys(shown)),
            random,
        )

    def hold_final(self, round_number: int, random: np.random.Generator) -> None:
        """The leaders play on, so that the champion is not merely the luckiest. Then its highlights."""
        newest = [self._line_up_with(number) for number in self._pool.snapshots()[-1:]]
        leaders = list(dict.fromkeys([*map(self._ranked, range(self._config.finalists)), *newest]))
        pairings = [*combinations(leaders, 2), *((leader, bot) for leader in leaders for bot in self._bots())]
        self._play(round_number, pairings, FINAL_LENGTH * self._config.matches, [], random)
        champion, bots = self._ranked(0), self._bots()
        rivals = [rival for rival in [*(bots[1:] or bots), self._ranked(1)] if rival != champion]
        shown = [(champion, rival) for rival in rivals]
        self._play(round_number, [], 0, shown[:1] if self._setup.cooperative else shown, random)

    def _play(
        self,
        round_number: int,
        pairings: list[Pairing],
        matches: int,
        shown: list[Pairing],
        random: np.random.Generator,
    ) -> None:
        """Rate the `pairings`, and record one more match, which is not counted, of each that is `shown`."""
        setup = self._setup
        tables = [both_sides(setup, *pairing) for pairing in pairings]
        if setup.cooperative and tables:  # all play the same seeds, so each match serves every comparison
            tables = [list(dict.fromkeys(seating for table in tables for seating in table))]
            matches *= len(tables[0])
        rated = [
            on_shared_seeds(table, matches + -matches % len(table), draw_seed(random)) for table in tables
        ]
        films = [on_shared_seeds(both_sides(setup, *pairing), 1, draw_seed(random)) for pairing in shown]
        if not rated + films:
            return
        seating, seeds = map(np.concatenate, zip(*rated, *films, strict=True))
        counted = len(seeds) - len(films)
        recordings: dict[int, Recording] = {}
        watch = range(counted, len(seeds))
        results = play_series(
            self._setup, self._device, self._pool.player, seating, seeds, watch, recordings.__setitem__
        )
        self._run.database.add_results(round_number, results.first(counted), self._setup)
        self.ladder = read_ladder(self._run.database)

        elo = {(player.name, player.role): player.elo for player in self.ladder.players}
        for index, recording in sorted(recordings.items()):
            members = [self._pool.members[number] for number in seating[index]]
            names = [member.name for member in members]
            replay = recording.replay(names, [elo[member.name, member.role] for member in members])
            replay.save(self._run.replay_file(round_number, names))

    def _bots(self) -> list[LineUp]:
        """The anchor first."""
        names = dict.fromkeys(
            [ANCHOR, *(member.name for member in self._pool.members if member.kind == "bot")]
        )
        return [tuple(self._pool.number(name, role) for role in self._setup.roles) for name in names]

    def _ranked(self, place: int) -> LineUp:
        """Each role's snapshot at that place on the ladder, or its last."""
        line_up = []
        for role in self._setup.roles:
            rated = [
                player for player in self.ladder.players if player.kind == "snapshot" and player.role == role
            ]
            ranked = [self._pool.number(player.name, role) for player in rated] or self._pool.snapshots(role)
            line_up.append(ranked[min(place, len(ranked) - 1)])
        return tuple(line_up)

    def _line_up_with(self, snapshot: int) -> LineUp:
        return tuple(self._pool.contemporary(snapshot, role) for role in self._setup.roles)
