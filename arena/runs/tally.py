"""From finished matches to the evidence that ratings are fitted to."""

from collections.abc import Sequence

import numpy as np

from arena.matches.results import Results
from arena.rating.evidence import Evidence


def rivalries(results: Results, teams: Sequence[int], roles: Sequence[str], has_stakes: bool) -> Evidence:
    """One result for each two rival seats that different players held. `teams` and `roles` are the seats'."""
    pairs = np.argwhere(np.triu(np.not_equal.outer(teams, teams)))
    match, pair = np.nonzero(results.seating[:, pairs[:, 0]] != results.seating[:, pairs[:, 1]])
    one, other = (match, pairs[pair, 0]), (match, pairs[pair, 1])
    places = np.array([seat if role in roles[:seat] else 0 for seat, role in enumerate(roles)])
    return Evidence(
        results.seating[one],
        results.seating[other],
        (np.sign(results.outcomes[one] - results.outcomes[other]) + 1) / 2,
        np.unique(results.seeds[match], return_inverse=True)[1],
        abs(results.returns[one] - results.returns[other]) / 2 if has_stakes else None,
        places[one[1]],
        places[other[1]],
    )


def duplicates(results: Results, teams: Sequence[int]) -> Evidence:
    """One result for each two players that had the same seat, seed and company."""
    duels = results.duels(teams or [0], general_sum=True)
    once = duels.player < duels.rival
    clusters = np.unique(results.seeds[duels.match[once]], return_inverse=True)[1]
    return Evidence(duels.player[once], duels.rival[once], duels.score[once], clusters)


def matches_played(results: Results) -> dict[int, int]:
    """By player. Several seats in one match count once."""
    seated = np.sort(results.seating)
    players, counts = np.unique(seated[np.diff(seated, prepend=-1) != 0], return_counts=True)
    return dict(zip(players.tolist(), counts.tolist(), strict=True))
