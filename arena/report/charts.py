"""The report's charts, as SVG. Their words stay text, and are never read as mathematics."""

import io
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import wraps
from itertools import cycle, product
from typing import Any

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator

from arena.evaluation.diagnosis import Diagnosis
from arena.game import SEAT_COLOURS
from arena.report.curves import Curve
from arena.runs.ladder import Standing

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
MOST_COMPARED = 20
LEAST_SHOWN = 1e-5  # on a logarithmic axis


def chart(draw: Callable[..., Figure]) -> Callable[..., Markup]:
    @wraps(draw)
    def as_svg(*arguments: Any) -> Markup:
        text = io.StringIO()
        with mpl.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the browser sets the words, with its own fonts
            draw(*arguments).savefig(
                text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
            )
        return Markup(text.getvalue()[text.getvalue().index("<svg") :])

    return as_svg


def looks(learners: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Each learner's line: the same in every chart."""
    lines = cycle(product(("-", "--", ":"), SEAT_COLOURS))
    return {
        name: {"linestyle": dashes, "color": colour}
        for name, (dashes, colour) in zip(learners, lines, strict=False)
    }


@chart
def elo_over_time(
    players: Sequence[Standing], champion: str | None, lines: Mapping[str, dict[str, Any]]
) -> Figure:
    figure = Figure((10, 4.6), layout="constrained")
    axes, drawn = figure.subplots(), {}
    for learner, look in lines.items():
        snapshots = sorted(
            (player for player in players if player.learner == learner), key=lambda player: player.steps or 0
        )
        if snapshots:
            steps = [player.steps or 0 for player in snapshots]
            (drawn[learner],) = axes.plot(
                steps, [player.elo for player in snapshots], marker="o", markersize=3.5, **look
            )
            axes.fill_between(
                steps,
                [player.low for player in snapshots],
                [player.high for player in snapshots],
                color=look["color"],
                alpha=0.2,
                linewidth=0,
            )
    for player in players:
        if player.name == champion:
            drawn[f"champion: {champion}"] = axes.plot(
                player.steps or 0, player.elo, "*", markersize=14, color=INK
            )[0]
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
def heat_map(players: Sequence[Standing], diagnosis: Diagnosis, labels: Sequence[str]) -> Figure:
    places = {(player.name, player.role): place for place, player in enumerate(players)}
    payoffs = np.full((len(players), len(players)), np.nan)
    for meeting in diagnosis.head_to_head:
        if (meeting.player, meeting.role) in places and (meeting.rival, meeting.rival_role) in places:
            payoffs[places[meeting.player, meeting.role], places[meeting.rival, meeting.rival_role]] = (
                meeting.payoff
            )
    even, reach = (0.5, 0.5) if diagnosis.payoff == "score" else (0, np.nanmax(abs(payoffs), initial=1e-9))
    figure = Figure((10, 2 + 0.36 * len(players)), layout="constrained")
    axes = figure.subplots()
    cells = axes.pcolormesh(
        payoffs, cmap="RdBu", vmin=even - reach, vmax=even + reach, edgecolors="#090d15", linewidth=1
    )
    for row, column in np.argwhere(~np.isnan(payoffs)).tolist():
        strong = abs(payoffs[row, column] - even) > 0.55 * reach
        axes.text(
            column + 0.5,
            row + 0.5,
            f"{payoffs[row, column]:.2f}",
            ha="center",
            va="center",
            size=8,
            color="white" if strong else "black",
        )
    axes.set_xticks(
        np.arange(len(players)) + 0.5, labels, rotation=40, ha="left", rotation_mode="anchor", color=INK
    )
    axes.set_yticks(np.arange(len(players)) + 0.5, labels, color=INK)
    axes.xaxis.tick_top()
    axes.invert_yaxis()
    figure.colorbar(cells, label=f"the row's {diagnosis.payoff}", shrink=0.8)
    return figure


@chart
def panels(curves: Mapping[str, Mapping[str, Curve]], lines: Mapping[str, dict[str, Any]]) -> Figure:
    rows = -(-len(curves) // 3)
    figure, drawn = Figure((10, 2.5 * rows + 0.4), layout="constrained"), {}
    for number, (statistic, learners) in enumerate(curves.items(), start=1):
        axes = figure.add_subplot(rows, 3, number)
        for learner, curve in learners.items():
            (drawn[learner],) = axes.plot(
                *curve, linewidth=1.3, marker="o" * (len(curve.steps) == 1), **lines[learner]
            )
        axes.set_title(statistic, loc="left")
        _count_steps(axes)
    figure.legend(drawn.values(), drawn, loc="outside lower center", ncols=min(len(drawn), 5))
    return figure


def _count_steps(axes: Axes) -> None:
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("steps")
    axes.grid(linewidth=0.5)
