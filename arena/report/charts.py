"""The report's charts, as SVG. Their words stay text, and are never read as mathematics."""

import io
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import wraps
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator

from arena.evaluation.diagnosis import DiagnosedLadder
from arena.evaluation.standings import payoff_table
from arena.game import SEAT_COLOURS
from arena.report.curves import Curve
from arena.runs.ladder import Standing, labels

INK, DIM, GRID = "#e8edf5", "#8b98ad", "#24314a"
STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.family": "sans-serif",
    "font.size": 10,
    **dict.fromkeys(["figure.facecolor", "axes.facecolor", "savefig.facecolor"], "none"),
    **dict.fromkeys(["text.color", "axes.titlecolor"], INK),
    **dict.fromkeys(["axes.labelcolor", "xtick.color", "ytick.color"], DIM),
    **dict.fromkeys(["axes.edgecolor", "grid.color"], GRID),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
}
NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
MOST_COMPARED = 20
LEAST_SHOWN = 1e-5  # on a logarithmic axis


def chart(draw: Callable[..., Figure]) -> Callable[..., Markup]:
    @wraps(draw)
    def as_svg(*arguments: Any) -> Markup:
        text = io.StringIO()
        with mpl.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the browser sets the words, with its own fonts
            draw(*arguments).savefig(text, format="svg", metadata=NO_METADATA)
        return Markup(text.getvalue()[text.getvalue().index("<svg") :])

    return as_svg


def looks(learners: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Each learner's line: the same in every chart."""
    lines = ({"linestyle": dashes, "color": colour} for dashes in ("-", "--", ":") for colour in SEAT_COLOURS)
    return dict(zip(learners, cycle(lines)))


@chart
def elo_over_time(
    players: Sequence[Standing], champion: str | None, lines: Mapping[str, dict[str, Any]]
) -> Figure:
    figure = Figure((10, 4.6), layout="constrained")
    axes, drawn = figure.subplots(), {}
    by_steps = sorted(players, key=lambda player: player.steps or 0)
    for learner, look in lines.items():
        snapshots = (player for player in by_steps if player.learner == learner)
        if curve := [(each.steps or 0, each.elo, each.low, each.high) for each in snapshots]:
            steps, elo, low, high = zip(*curve, strict=True)
            (drawn[learner],) = axes.plot(steps, elo, marker="o", markersize=3.5, **look)
            axes.fill_between(steps, low, high, color=look["color"], alpha=0.2, linewidth=0)
    for player in (player for player in players if player.name == champion):
        name = f"champion: {champion}"
        (drawn[name],) = axes.plot(player.steps or 0, player.elo, "*", markersize=14, color=INK)
    _reference_lines(axes, [player for player in players if player.learner is None])
    _count_steps(axes)
    axes.set_ylabel("Elo")
    figure.legend(drawn.values(), drawn, loc="outside lower center", ncols=min(len(drawn), 5) or 1)
    return figure


@chart
def exploitability_over_time(
    players: Sequence[Standing], champions: Collection[str], lines: Mapping[str, dict[str, Any]]
) -> Figure:
    figure = Figure((10, 3.8), layout="constrained")
    axes, drawn = figure.subplots(), {}
    points = {player: (player.steps or 0, max(player.exploitability or 0, LEAST_SHOWN)) for player in players}
    for learner, look in lines.items():
        if curve := sorted(point for player, point in points.items() if player.learner == learner):
            (drawn[learner],) = axes.plot(*zip(*curve, strict=True), marker="o", markersize=3.5, **look)
    for player in (player for player in players if player.name in champions):
        name = f"champion: {player.name}, {player.exploitability:.4f}"
        (drawn[name],) = axes.plot(*points[player], "*", markersize=14, color=INK)
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")
    _count_steps(axes)
    axes.set_ylabel("exploitability")
    figure.legend(drawn.values(), drawn, loc="outside lower center", ncols=min(len(drawn), 5))
    return figure


def _reference_lines(axes: Axes, fixed: Sequence[Standing]) -> None:
    for player in fixed:
        axes.axhline(player.elo, color=DIM, linestyle=(0, (4, 4)), linewidth=0.8)
    (low, high), height = axes.get_ylim(), -np.inf
    for player in sorted(fixed, key=lambda player: player.elo):
        height = max(player.elo, height + (high - low) * 0.04)  # so that close names do not overlap
        axes.text(1.01, height, player.name, transform=axes.get_yaxis_transform(), va="center", color=DIM)


@chart
def heat_map(ladder: DiagnosedLadder, players: Sequence[Standing]) -> Figure:
    payoffs = np.array(payoff_table(ladder, players), float)  # NaN where they have not met
    even, reach = (0.5, 0.5) if ladder.payoff == "score" else (0, np.nanmax(abs(payoffs), initial=1e-9))
    figure = Figure((10, 2 + 0.36 * len(players)), layout="constrained")
    axes = figure.subplots()
    cells = axes.pcolormesh(
        payoffs, cmap="RdBu", vmin=even - reach, vmax=even + reach, edgecolors="#090d15", linewidth=1
    )
    for row, column in np.argwhere(~np.isnan(payoffs)).tolist():
        payoff = payoffs[row, column]
        ink = "white" if abs(payoff - even) > 0.55 * reach else "black"
        axes.text(column + 0.5, row + 0.5, f"{payoff:.2f}", ha="center", va="center", size=8, color=ink)
    middles, names = np.arange(len(players)) + 0.5, labels(players)
    axes.set_xticks(middles, names, rotation=40, ha="left", rotation_mode="anchor", color=INK)
    axes.set_yticks(middles, names, color=INK)
    axes.xaxis.tick_top()
    axes.invert_yaxis()
    figure.colorbar(cells, label=f"the row's {ladder.payoff}", shrink=0.8)
    return figure


@chart
def panels(curves: Mapping[str, Mapping[str, Curve]], lines: Mapping[str, dict[str, Any]]) -> Figure:
    rows = -(-len(curves) // 3)
    figure, drawn = Figure((10, 2.5 * rows + 0.4), layout="constrained"), {}
    for number, (statistic, learners) in enumerate(curves.items(), start=1):
        axes = figure.add_subplot(rows, 3, number)
        for learner, curve in learners.items():
            marker = "o" if len(curve.steps) == 1 else ""
            (drawn[learner],) = axes.plot(*curve, linewidth=1.3, marker=marker, **lines[learner])
        axes.set_title(statistic, loc="left")
        _count_steps(axes)
    figure.legend(drawn.values(), drawn, loc="outside lower center", ncols=min(len(drawn), 5))
    return figure


def _count_steps(axes: Axes) -> None:
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("steps")
    axes.grid(linewidth=0.5)
