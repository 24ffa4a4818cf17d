"""Ratings with intervals, by name."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.errors import InputError, unknown
from arena.rating.bradley_terry import Fit, fit
from arena.rating.evidence import Evidence

Z_95 = 1.959964
MOST_NAMED = 5


@dataclass(frozen=True)
class Rating:
    """`low` to `high` is a 95% interval for the distance from the pool's mean, shifted along with `elo`."""

    elo: float
    low: float
    high: float


def rating(fitted: Fit, player: int, zero: float) -> Rating:
    elo = float(fitted.elo[player] - zero)
    margin = Z_95 * float(np.sqrt(max(fitted.covariance[player, player], 0)))
    return Rating(elo, elo - margin, elo + margin)


def clearly_above(fitted: Fit, z: float = Z_95) -> NDArray[np.bool_]:
    """(players, players): whether the 95% interval of the difference lies above 0. Their own may overlap."""
    variances = fitted.covariance.diagonal()
    variance = np.add.outer(variances, variances) - 2 * fitted.covariance
    above = np.subtract.outer(fitted.elo, fitted.elo) > z * np.sqrt(variance.clip(0))
    return np.asarray(above & np.equal.outer(fitted.groups, fitted.groups))


def separate_groups(names: Sequence[object], groups: Sequence[int]) -> str | None:
    """In words, if the players fall into several groups that never met."""
    members: dict[int, list[str]] = {}
    for name, group in zip(names, groups, strict=True):
        members.setdefault(group, []).append(str(name))
    if len(members) < 2:
        return None
    listed = _some([f"({_some(group)})" for group in members.values()])
    return f"{len(members):,} groups never met, directly or through others: {listed}."


def _some(words: Sequence[str]) -> str:
    more = f" and {len(words) - MOST_NAMED:,} more" if len(words) > MOST_NAMED else ""
    return ", ".join(words[:MOST_NAMED]) + more


def rate(results: Iterable[Sequence[Any]], anchor: Hashable | None = None) -> dict[Any, Rating]:
    """Fit Elo ratings to `(first, second, first's score)` results, best first.

    A fourth item, such as a seed, marks results that may be correlated. The `anchor` is shown at 0;
    with none, the pool's mean is.
    """
    rows = sorted((_checked(tuple(result)) for result in results), key=repr)
    names = sorted({name for row in rows for name in row[:2]}, key=repr)
    if anchor is not None and anchor not in names:
        raise unknown("anchor", anchor, map(str, names))
    if not rows:
        return {}
    number = {name: index for index, name in enumerate(names)}
    labels = [row[3:] or index for index, row in enumerate(rows)]
    cluster = {label: index for index, label in enumerate(dict.fromkeys(labels))}
    evidence = Evidence(
        np.array([number[row[0]] for row in rows]),
        np.array([number[row[1]] for row in rows]),
        np.array([row[2] for row in rows], np.float64),
        np.array([cluster[label] for label in labels]),
    )
    fitted = fit(evidence, len(names))
    if apart := separate_groups(names, fitted.groups.tolist()):
        raise InputError(f"{apart} Add results between them, or rate each group by itself.")
    zero = 0 if anchor is None else fitted.elo[number[anchor]]
    ratings = {name: rating(fitted, index, zero) for name, index in number.items()}
    return dict(sorted(ratings.items(), key=lambda item: -item[1].elo))


def _checked(result: tuple[Any, ...]) -> tuple[Any, ...]:
    if len(result) not in (3, 4) or not isinstance(result[2], Real) or not 0 <= float(result[2]) <= 1:
        raise InputError(
            f"a result is (first, second, score from 0 to 1) and perhaps a seed, not {result!r}."
        )
    if result[0] == result[1]:
        raise InputError(f"a result needs two different players, not {result!r}.")
    return result
