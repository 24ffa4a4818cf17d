"""Choosing the matches that would teach most about the ratings."""

from collections.abc import Sequence

import numpy as np
import scipy
from numpy.typing import NDArray

from arena.rating.bradley_terry import ELO_PER_LOGIT
from arena.rating.evidence import Numbers

Pair = tuple[int, int]


def most_informative(
    elo: Numbers,
    covariance: Numbers,
    allowed: NDArray[np.bool_],
    focus: NDArray[np.bool_],
    planned: Sequence[Pair],
    count: int,
    matches: int,
) -> list[Pair]:
    """One by one, the `allowed` pairs whose `matches` take the greatest shares off variances in `focus`.

    A pair with chance p brings the information w = matches · p (1 − p) on its difference d. That takes
    w (C d)ᵢ² / (1 + w dᵀ C d) off player i's variance. The `planned` pairs count as played.
    """
    chance = scipy.special.expit(np.subtract.outer(elo, elo) / ELO_PER_LOGIT)
    information, spread = matches * chance * (1 - chance), covariance / ELO_PER_LOGIT**2
    allowed, chosen = np.triu(allowed, 1), list(planned)
    for step in range(len(planned) + count):
        if step == len(chosen):
            if not allowed.any():
                break
            shares = (spread * (focus / spread.diagonal().clip(1e-12))) @ spread
            gain = information * _of_differences(shares) / (1 + information * _of_differences(spread))
            chosen.append(divmod(int(np.where(allowed, gain, -1).argmax()), len(gain)))
        one, other = chosen[step]
        allowed[one, other] = allowed[other, one] = False
        along, weight = spread[one] - spread[other], information[one, other]
        spread = spread - np.outer(along, along) * weight / (1 + weight * (along[one] - along[other]))
    return chosen[len(planned) :]


def _of_differences(form: Numbers) -> Numbers:
    """dᵀ form d, for the difference d of each two players."""
    return np.asarray(np.add.outer(form.diagonal(), form.diagonal()) - 2 * form)
