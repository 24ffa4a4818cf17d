"""Gathering the report."""

from collections.abc import Sequence
from importlib.resources import files
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

from arena.config.load import read_toml
from arena.config.schema import LeagueConfig
from arena.evaluation.diagnosis import DiagnosedLadder
from arena.evaluation.standings import search_notes
from arena.report import charts
from arena.report.clips import Clip
from arena.report.curves import read_curves
from arena.runs.folder import Run
from arena.runs.ladder import Ladder, Standing

LONGEST_LINE = 400  # of the settings: a scenario file's are thousands of numbers


def report(run: Run, clips: Sequence[Clip], replays_link: str, play_link: str | None) -> str:
    """The links name pages beside it: those clips' replays, and a match against the champion."""
    config = LeagueConfig.parse(read_toml(run.league_file), str(run.league_file))
    ledger = run.database.ledger()
    ladder, lines = DiagnosedLadder.of(ledger), charts.looks(list(config.learners))
    by_role = {role: [player for player in ladder.players if player.role == role] for role in ledger.roles}
    curves, compared = read_curves(run, list(config.learners)), _compared(ladder)
    metrics = {name: curves.pop(name) for name in run.database.metric_names() if name in curves}
    learning = {name: curves[name] for name in ("return", "match_length", *curves) if name in curves}
    judged = [player for player in ladder.players if player.exploitability is not None]
    settings = run.league_file.read_text(encoding="utf-8-sig").splitlines()

    elo = {role: charts.elo_over_time(by_role[role], ladder.champions.get(role), lines) for role in by_role}
    champions = ladder.champions.values()
    template = files("arena.report").joinpath("page.html").read_text(encoding="utf-8")
    page = Environment(autoescape=True, undefined=StrictUndefined).from_string(template)
    return page.render(
        name=run.path.resolve().name.encode(errors="replace").decode(),
        game=config.game.id,
        ladder=ladder,
        search_notes=search_notes(ladder),
        by_role=by_role,
        elo=elo,
        exploitability=charts.exploitability_over_time(judged, champions, lines) if judged else None,
        heat_map=charts.heat_map(ladder, compared) if ladder.head_to_head else None,
        compared=len(compared),
        learning=charts.panels(learning, lines) if learning else None,
        metrics=charts.panels(metrics, lines) if metrics else None,
        clips=clips,
        replays_link=quote(replays_link, errors="surrogateescape"),
        play_link=play_link and quote(play_link, errors="surrogateescape"),
        settings="\n".join(line[:LONGEST_LINE] + " …" * (len(line) > LONGEST_LINE) for line in settings),
    )


def _compared(ladder: Ladder) -> list[Standing]:
    """The champions and the bots, and then the best of the rest, in the ladder's order."""
    champions = ladder.champions.values()
    first = sorted(ladder.players, key=lambda each: each.kind == "snapshot" and each.name not in champions)
    return [player for player in ladder.players if player in first[: charts.MOST_COMPARED]]
