"""Training recipes on one budget, and judging them: the work of `arena compare`."""

import itertools
import math
import multiprocessing
import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np
import torch

from arena.config.load import LeagueFile, find_league
from arena.config.plan import plan_league
from arena.errors import InputError
from arena.evaluation.entrants import Entrants
from arena.evaluation.tournament import MOST_PLAYERS, round_robin
from arena.league.exploit import Exploit
from arena.league.launch import Launch
from arena.runs.folder import Run
from arena.runs.policies import NASH
from arena.schema import as_typed
from arena.sim.random_play import usual_opening

RESPONSE_SHARE = 0.25  # of the budget, for each best response
MOST_RECIPES = 64


@dataclass(frozen=True)
class Spread:
    mean: float
    spread: float | None
    """The standard deviation over the seeds. None with one."""
    by_seed: list[float]

    @classmethod
    def of(cls, values: list[float]) -> "Spread":
        return cls(fmean(values), stdev(values) if len(values) > 1 else None, values)


@dataclass(frozen=True)
class Recipe:
    name: str
    players: list[str]
    """What stood for each run."""
    cross_play: Spread
    """Its mean payoff against the other recipes' runs."""
    best_response: Spread | None
    """What a fresh learner gets against it, so lower is better. None unless the sides are rivals."""
    failed_responses: int
    """Those that did worse than no training. Each counts as its baseline."""
    seconds: float


@dataclass(frozen=True)
class Comparison:
    payoff: str
    leagues: list[Recipe]
    """In the order given."""
    winner: str | None
    """The leader in cross-play, if its lead over the next exceeds the spread of both."""


class Trial(NamedTuple):
    league: str
    folder: Path
    player: str
    keys: dict[str, Any]
    response_keys: dict[str, Any]
    judge: str
    """The league whose learner makes every best response, so that all recipes face the same."""
    matches: int
    code: Sequence[str]


TrialResult = tuple[float, float | None, bool]
"""The run's seconds, the best response's payoff, and whether that failed."""


class Compare:
    """Every league is checked before any is trained."""

    def __init__(
        self,
        leagues: Sequence[str],
        overrides: Mapping[str, Any],
        code: Sequence[str],
        varied: Mapping[str, Sequence[Any]],
    ) -> None:
        """Each league is tried with every combination of the `varied` keys' values."""
        if "run.seed" in varied:
            raise InputError("each setting is run from several seeds already. Use --seeds.")
        if (count := len(leagues) * math.prod(map(len, varied.values()))) > MOST_RECIPES:
            raise InputError(f"that makes {count:,} settings, and the limit is {MOST_RECIPES}.")
        settings = [dict(zip(varied, values, strict=True)) for values in itertools.product(*varied.values())]
        self._overrides, self._code = dict(overrides), code
        self._variants = [(league, setting) for league in leagues for setting in settings]
        self._leagues, self.names, self._plans = leagues, [], []
        for league, setting in self._variants:
            with closing(plan_league(league, self._overrides | setting, code)) as plan:
                words = [f"{key.rpartition('.')[2]}={as_typed(value)}" for key, value in setting.items()]
                self.names.append(" ".join([plan.name] * (len(leagues) > 1 or not words) + words))
                self._plans.append(plan)
        plans = self._plans
        if len(plans) < 2 or len({name.casefold() for name in self.names}) < len(plans):
            raise InputError(
                "name two leagues or more, each with a file name of its own, "
                "or --vary a key over unlike values."
            )
        games = [f"{plan.spec.id} with {plan.spec.options}" for plan in plans]
        for name, game in zip(self.names, games, strict=True):
            if game != games[0]:
                raise InputError(
                    f"{name} plays {game}, and {self.names[0]} plays {games[0]}. Compare leagues on one game."
                )

    def run(self, out: Path, seeds: int, matches: int, jobs: int, tell: Callable[[str], None]) -> Comparison:
        """Runs that are already in `out` are resumed."""
        budget = {key: getattr(self._plans[0].config.run, key) for key in ("steps", "time")}
        response_keys = {k: v for k, v in self._overrides.items() if k.startswith(("game.", "run.device"))}
        for key, amount in budget.items():
            if amount:
                response_keys[f"run.{key}"] = type(amount)(amount * RESPONSE_SHARE) or amount
        if len(self.names) * seeds > MOST_PLAYERS:
            raise InputError(
                f"that makes {len(self.names) * seeds:,} runs, "
                f"and at most {MOST_PLAYERS} can play one another."
            )
        trials = [
            Trial(
                league,
                folder := out / f"{_folder_name(name) if setting else name}-seed-{seed}",
                f"{folder}:{NASH}" if plan.config.uses_psro() else str(folder),
                self._overrides | setting | {"run.seed": seed},
                response_keys | {"run.seed": seed},
                self._leagues[0],
                matches,
                [*self._code, *plan.code],
            )
            for (league, setting), name, plan in zip(self._variants, self.names, self._plans, strict=True)
            for seed in range(seeds)
        ]
        done = _run_trials(trials, jobs, tell)
        tell("Playing every run against every other.")
        payoffs, stakes = self._cross_play(trials, seeds, matches), self._plans[0].spec.has_stakes
        recipes = []
        for number, name in enumerate(self.names):
            its_trials = slice(number * seeds, (number + 1) * seeds)
            seconds, responses, failures = zip(*done[its_trials], strict=True)
            response = None if None in responses else Spread.of(list(responses))
            players = [trial.player for trial in trials[its_trials]]
            cross_play = Spread.of(payoffs[its_trials])
            recipes.append(Recipe(name, players, cross_play, response, sum(failures), fmean(seconds)))
        return Comparison("return" if stakes else "score", recipes, winner(recipes))

    def _cross_play(self, trials: list[Trial], seeds: int, matches: int) -> list[float]:
        code = [reference for trial in trials for reference in trial.code]
        players = [trial.player for trial in trials]
        with closing(LeagueFile.read(find_league(self._leagues[0]), self._overrides).open_game()) as spec:
            ledger, _ = round_robin(Entrants(spec, players, code=code, opening=usual_opening(spec)), matches)
        runs = np.array([players.index(member.name) for member in ledger.members])
        strangers = ledger.table.met & ((runs // seeds)[:, None] != runs // seeds)
        means = [ledger.table.payoff[strangers & (runs == run)[:, None]].mean() for run in range(len(trials))]
        return [float(mean if spec.has_stakes else (mean + 1) / 2) for mean in means]


def _folder_name(name: str) -> str:
    """Settings that differ only in their punctuation still get folders of their own."""
    safe = re.sub(r"[^\w=.-]+", "_", name)[:100]
    return safe if safe == name.replace(" ", "_") else f"{safe}-{zlib.crc32(name.encode()):08x}"


def winner(recipes: Sequence[Recipe]) -> str | None:
    first, second, *_ = sorted(recipes, key=lambda recipe: -recipe.cross_play.mean)
    spreads = [recipe.cross_play.spread for recipe in (first, second)]
    lead = first.cross_play.mean - second.cross_play.mean
    return first.name if all(spread is not None and lead > spread for spread in spreads) else None


def _run_trials(trials: list[Trial], jobs: int, tell: Callable[[str], None]) -> list[TrialResult]:
    if jobs == 1:
        done = []
        for number, trial in enumerate(trials, start=1):
            tell(f"Run {number} of {len(trials)}: {trial.folder}")
            done.append(_train_and_exploit(trial))
        return done
    threads = max(torch.get_num_threads() // jobs, 1)
    context = multiprocessing.get_context("spawn")
    workers = ProcessPoolExecutor(jobs, context, torch.set_num_threads, (threads,))
    try:
        futures = {workers.submit(_train_and_exploit, trial): trial for trial in trials}
        for number, future in enumerate(as_completed(futures), start=1):
            future.result()
            tell(f"Run {number} of {len(trials)} is done: {futures[future].folder}")
        return [future.result() for future in futures]
    finally:
        workers.shutdown(cancel_futures=True)


def _train_and_exploit(trial: Trial) -> TrialResult:
    resume = trial.folder if Run(trial.folder).league_file.exists() else None
    with closing(Launch.of(trial.league, None, trial.folder, resume, {}, trial.keys, trial.code)) as launch:
        launch.prepare()
        seconds = launch.train().seconds
    file = LeagueFile.read(find_league(trial.judge), trial.response_keys)
    with closing(file.open_game()) as spec:
        if not spec.head_to_head:
            return seconds, None, False
        with closing(Exploit(file, spec, trial.player, code=trial.code)) as exploit:
            found = exploit.run(Run(trial.folder / "exploit"), 5 * trial.matches)
    payoff = found.mean_return if spec.has_stakes else found.score
    return seconds, found.baseline if found.failed else payoff, found.failed
