"""Which rating matches are played, and who is champion."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import combinations, product

import numpy as np

from arena.config.schema import LeagueConfig
from arena.errors import OutOfTime
from arena.league.pool import LineUp, Pool
from arena.league.rated_matches import Pairing, RatedMatches
from arena.league.rating_budget import A_ROUND, THE_FINAL, THE_HIGHLIGHTS, RatingBudget
from arena.matches.results import Numbers, Results
from arena.matches.seating import both_sides
from arena.rating.head_to_head import cluster_means
from arena.rating.pairing import Pair, most_informative
from arena.rating.promotion import is_clearly_behind, sequential_test
from arena.runs.ladder import ANCHOR
from arena.sim.spec import GameSpec

ROUNDS_A_FILM = 8  # for an outside env, whose frames cost more than its matches
FINAL_LENGTH = 4  # times the usual matches a pairing
PSRO_RIVALS = 64
MOST_WAITING = 3  # of one learner's snapshots, to be rated together


class Evaluator:
    def __init__(
        self, spec: GameSpec, config: LeagueConfig, pool: Pool, rated: RatedMatches, budget: RatingBudget
    ) -> None:
        self._spec, self._pool, self._rated, self._budget = spec, pool, rated, budget
        self._config, self._fills_table = config.rating, config.uses_psro()

    def rate_first_members(self, random: np.random.Generator) -> None:
        """The bots and the guests meet one another, and the first snapshots meet them all."""
        self._rated.begin(0, random, self._budget.seconds_for_the_opening())
        members = self._pool.members
        settled = [number for number, member in enumerate(members) if member.kind != "snapshot"]
        pairs = [*combinations(settled, 2), *product(self._pool.snapshots(), settled)]
        with suppress(OutOfTime):
            self._rated.play(self._pairings(pairs), self._config.matches)

    def rate_newcomers(self, round_number: int, random: np.random.Generator) -> None:
        """A fast game's series costs as much for one as for several, so they may wait for others."""
        self._rated.begin(round_number, random, self._budget.seconds_until(A_ROUND))
        newcomers = self._unrated()
        learners = {self._pool.members[number].learner for number in newcomers}
        are_few = len(newcomers) < MOST_WAITING * len(learners)
        can_wait = are_few and not self._spec.is_slow and not self._fills_table
        if self._budget.remains() or round_number == 1 or not can_wait:
            with suppress(OutOfTime):
                self._place(newcomers, round_number, random)
        self._name_untested_champions()

    def _name_untested_champions(self) -> None:
        """By a rule that needs no matches. Among equals, and with no exact figures, the newest wins."""
        for role in self._spec.roles if self._config.champion != "tested" else ():
            ledger = self._rated.ledger
            figures = ledger.exploitability if self._config.champion == "least_exploitable" else {}
            chosen = min(ledger.contenders(role), key=lambda number: (figures.get(number, math.inf), -number))
            if chosen != ledger.champion(role) or chosen not in ledger.titles:
                self._rated.award_title(chosen)

    def _unrated(self) -> list[int]:
        """The trained snapshots that have played no rated match."""
        played = self._rated.ledger.played
        return [number for number in self._pool.snapshots() if number not in played and self._older(number)]

    def _place(self, newcomers: list[int], round_number: int, random: np.random.Generator) -> None:
        members, in_full = self._pool.members, self._budget.remains()
        champions = {role: self._champion(role, newcomers) for role in self._spec.roles}
        pairs = [pair for new in newcomers for pair in self._placement(new, champions, in_full, random)]
        usual = (len(self._bots()) + self._config.rivals) // (2 if self._spec.cooperative else 1)
        count = max(usual * len(newcomers) * in_full - len(pairs), len(newcomers))
        pairs += self._informative(pairs, count, range(len(members)) if in_full else newcomers)
        filmed = not self._spec.is_slow or round_number % ROUNDS_A_FILM == 0
        newest = {members[new].learner: new for new in newcomers if filmed and self._config.rivals}
        shown = [(newcomer, champions[members[newcomer].role]) for newcomer in newest.values()]
        self._rated.play(self._pairings(pairs), self._config.matches, self._pairings(shown))

        for role, champion in champions.items() if self._config.champion == "tested" else ():
            hopefuls = [number for number in self._rated.ledger.contenders(role) if number in newcomers]
            if not hopefuls or self._challenge(hopefuls[0], champion, in_the_final=False):
                continue
            # With no time for tests, the title must not go stale.
            if champion in self._rated.ledger.titles and self._is_behind(champion, hopefuls[0]):
                self._rated.award_title(hopefuls[0])

    def hold_final(self, round_number: int, random: np.random.Generator) -> None:
        """The leaders play on, and the best and the newest challenge for the title. Then the highlights."""
        rated, roles = self._rated, self._spec.roles
        rated.begin(round_number, random, self._budget.seconds_until(THE_FINAL))
        tested = set()
        with suppress(OutOfTime):
            self._play_off(round_number, random)
            for role in roles:
                contenders = rated.ledger.contenders(role)
                for challenger in dict.fromkeys([contenders[0], max(contenders)]):
                    if self._challenge(challenger, self._champion(role), in_the_final=True):
                        tested.add(challenger)
        for role in roles if self._config.champion == "tested" else ():
            self._prefer_the_newest(role, tested)
        self._name_untested_champions()

        rated.allow(self._budget.seconds_until(THE_HIGHLIGHTS))
        champion, bots = tuple(map(self._champion, roles)), self._bots()
        others = (number for number in rated.ledger.contenders(roles[0]) if number not in champion)
        rivals = [*(bots[1:] or bots), *map(self._pool.line_up, [*others][:1])]
        shown = [(champion, rival) for rival in (rivals[:1] if self._spec.cooperative else rivals)]
        with suppress(OutOfTime):
            rated.play([], 0, shown)

    def _play_off(self, round_number: int, random: np.random.Generator) -> None:
        rated, config = self._rated, self._config
        if waiting := self._unrated():
            self._place(waiting, round_number, random)
        ranked = [rated.ledger.contenders(role) for role in self._spec.roles]
        leaders = sorted({number for best in ranked for number in (*best[: config.finalists], max(best))})
        pairs = [(contenders[0], bot[0]) for contenders in ranked for bot in self._bots()]
        guests = [number for number in self._pool.available() if self._pool.members[number].kind == "guest"]
        pairs += [(contenders[0], guest) for contenders in ranked for guest in guests]
        pairs += self._informative(pairs, len(leaders) * bool(config.finalists), leaders)
        length = FINAL_LENGTH if self._budget.remains() else 1
        rated.play(self._pairings(pairs), length * config.matches)

    def _prefer_the_newest(self, role: str, tested: Collection[int]) -> None:
        """A run must not end on a champion whose faults were hidden by few matches or a weak rival."""
        holder = self._champion(role)
        newest = self._pool.snapshots(learner=self._pool.members[holder].learner)[-1]
        if newest == holder:
            return
        if self._is_behind(holder, newest) if newest in tested else not self._is_behind(newest, holder):
            self._rated.award_title(newest)

    def _is_behind(self, one: int, other: int) -> bool:
        return is_clearly_behind(self._rated.ledger.fit, self._rated.ledger.table, one, other)

    def _placement(
        self, newcomer: int, champions: dict[str, int], in_full: bool, random: np.random.Generator
    ) -> list[Pair]:
        """The champion, its own forerunner, and an older snapshot at random, which may show forgetting."""
        pool, member = self._pool, self._pool.members[newcomer]
        older = self._older(newcomer)
        rivals = list(dict.fromkeys([champions[member.role], older[-1], int(random.choice(older))]))
        rivals = rivals[: min(self._config.rivals, 3 if in_full else 1)]
        anchor = pool.number(ANCHOR, member.role)
        if anchor not in self._rated.ledger.played:  # the opening round ran out of time
            rivals.append(anchor)
        if self._fills_table:  # PSRO trains against the table's equilibrium, so it cannot do with guesses
            rivals += [number for number in pool.snapshots() if number < newcomer][-PSRO_RIVALS:]
        return [(newcomer, rival) for rival in dict.fromkeys(rivals)]

    def _older(self, snapshot: int) -> list[int]:
        lineage = self._pool.snapshots(learner=self._pool.members[snapshot].learner)
        return lineage[: lineage.index(snapshot)]

    def _informative(self, planned: list[Pair], count: int, focus: Sequence[int]) -> list[Pair]:
        spec, ledger, pool = self._spec, self._rated.ledger, self._pool
        elo = ledger.fit.elo.copy()
        for number in self._unrated():  # it is taken to be as strong as its forerunner
            elo[number] = elo[self._older(number)[-1]]
        roles = [spec.roles.index(member.role) for member in pool.members]
        opposed = np.array([[spec.opposes(one, other) for other in spec.roles] for one in spec.roles])
        available = np.isin(np.arange(len(elo)), pool.available())
        may_meet = opposed[np.ix_(roles, roles)] & np.outer(available, available)
        in_focus, matches = np.isin(np.arange(len(elo)), focus), self._config.matches
        with self._budget.timing():
            return most_informative(elo, ledger.fit.covariance, may_meet, in_focus, planned, count, matches)

    def _challenge(self, challenger: int, holder: int, in_the_final: bool) -> bool:
        """Whether the test concluded: one that is cut short changes nothing.

        The two take turns in one line-up.
        """
        config, role = self._config, self._pool.members[holder].role
        if config.champion != "tested" or challenger == holder:
            return False
        holders = tuple(holder if each == role else self._champion(each) for each in self._spec.roles)
        pairing = tuple(challenger if member == holder else member for member in holders), holders
        matches_a_seed = 1 if self._spec.cooperative else len(both_sides(self._spec, *pairing))
        series: list[Results] = []

        def play(seeds: int) -> Numbers:
            series.append(self._rated.play([pairing], seeds * matches_a_seed))
            return leads(self._spec, Results.joined(series), challenger, holder)

        def may_play(batch: int) -> bool:
            return self._budget.remains(in_the_final) or (in_the_final and batch < min(config.finalists, 2))

        first_seeds = max(config.matches, 2) * (max(config.finalists, 1) if in_the_final else 1)
        passed = sequential_test(play, first_seeds, config.margin, may_play)
        if passed is not None:
            self._rated.award_title(challenger if passed else holder)
        return passed is not None

    def _champion(self, role: str, unrated: Sequence[int] = ()) -> int:
        ledger = self._rated.ledger
        ranked = (ledger.champion(role), *ledger.snapshots(role))
        return next(number for number in ranked if number is not None and number not in unrated)

    def _pairings(self, pairs: Sequence[Pair]) -> list[Pairing]:
        """Each two line-ups once. One meets itself only where its roles are rivals."""
        line_ups = [(self._pool.line_up(one), self._pool.line_up(other)) for one, other in pairs]
        distinct = {frozenset(pairing): pairing for pairing in line_ups}.values()
        return [(one, other) for one, other in distinct if one != other or self._spec.roles_are_rivals]

    def _bots(self) -> list[LineUp]:
        """Each bot's line-up, with the anchor's first."""
        names = dict.fromkeys([ANCHOR, *(each.name for each in self._pool.members if each.kind == "bot")])
        return [tuple(self._pool.number(name, role) for role in self._spec.roles) for name in names]


def leads(spec: GameSpec, results: Results, challenger: int, holder: int) -> Numbers:
    """For each seed, half of what the challenger scored less what the holder did, by their stakes."""
    duels = results.duels(*spec.scoring)
    payoffs, seeds = duels.payoffs() / (duels.stake.mean() or 1), results.seeds[duels.match]
    challengers, holders = (
        cluster_means(payoffs[duels.player == who], seeds[duels.player == who])
        for who in (challenger, holder)
    )
    return (challengers - holders) / 4
