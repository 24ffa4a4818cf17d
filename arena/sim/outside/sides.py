"""Who plays with whom, and who plays alike: inferred from how the env behaves."""

import re
from collections.abc import Hashable, Sequence

import numpy as np

SHARED = 0.8  # rewards that correlate this well are one reward, with a small part of each seat's own

Groups = dict[str, list[str]]
"""Seats' names, by the name of their role or team."""


def stem(seat: str) -> str:
    """'adversary_2' is an 'adversary'."""
    return re.sub(r"[_\- ]*\d+$", "", seat) or seat


def infer_teams(seats: Sequence[str], rewards: np.ndarray, saw_an_ending: bool) -> Groups:
    """Seats that share their reward are a team. `rewards` is (ticks, seats), from random play."""
    several_stems = len(set(map(stem, seats))) > 1

    def together(one: int, other: int) -> bool:
        first, second = rewards[:, one], rewards[:, other]
        # If random play met no reward, or only a cost for each step and no ending, only the names can tell.
        if not (np.ptp(first) or np.ptp(second) or (saw_an_ending and first.any())):
            return several_stems and stem(seats[one]) == stem(seats[other])
        if np.array_equal(first, second):
            return True
        return bool(np.ptp(first) and np.ptp(second) and np.corrcoef(first, second)[0, 1] > SHARED)

    leaders: list[int] = []
    for seat in range(len(seats)):
        leaders.append(next((leader for leader in dict.fromkeys(leaders) if together(leader, seat)), seat))
    return _named(seats, leaders, only="team")


def infer_roles(seats: Sequence[str], spaces: Sequence[int], teams: Sequence[str]) -> Groups:
    """Seats are alike if they have the same spaces, in teams of the same make-up."""
    make_up = {
        team: tuple(sorted(kind for kind, own in zip(spaces, teams, strict=True) if own == team))
        for team in teams
    }
    return _named(seats, [(kind, make_up[team]) for kind, team in zip(spaces, teams, strict=True)], "player")


def _named(seats: Sequence[str], keys: Sequence[Hashable], only: str) -> Groups:
    """Groups of equal key, named by their stems or, where those clash, by their first seats."""
    groups = [
        [seat for seat, own in zip(seats, keys, strict=True) if own == key] for key in dict.fromkeys(keys)
    ]
    if len(groups) == 1:
        return {only: groups[0]}
    names = ["+".join(dict.fromkeys(map(stem, group))) for group in groups]
    return {
        name if names.count(name) == 1 else group[0]: group for name, group in zip(names, groups, strict=True)
    }
