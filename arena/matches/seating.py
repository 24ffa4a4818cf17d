"""Seating players fairly."""

from collections.abc import Sequence

import numpy as np

from arena.errors import InputError
from arena.matches.results import Integers
from arena.sim.setup import Setup


def rotations(setup: Setup, players: int) -> Integers:
    """(rotations, seats): which of the players, by position, takes each seat.

    Players are dealt to the teams in order, round and round. They then change places only among teams
    that are made of the same roles.
    """
    teams = max(setup.teams) + 1
    if players > teams:
        raise InputError(f"{setup.id} has room for {teams} sides with these options, not {players} players.")
    roles = [
        sorted(seat.role for seat, own in zip(setup.seats, setup.teams, strict=True) if own == team)
        for team in range(teams)
    ]
    circles = [sorted({other % players for other in range(teams) if roles[other] == own}) for own in roles]
    turns = int(np.lcm.reduce([len(circle) for circle in circles]))
    by_team = [
        [circle[(circle.index(team % players) + turn) % len(circle)] for team, circle in enumerate(circles)]
        for turn in range(turns)
    ]
    return np.array(by_team, np.int64)[:, setup.teams]


def on_shared_seeds(
    seatings: Sequence[Sequence[int]] | Integers, matches: int, first_seed: int
) -> tuple[Integers, Integers]:
    """The seating and seed of each match. Every seating plays each seed, so luck of the start cancels."""
    repeat, turn = np.divmod(np.arange(matches), len(seatings))
    return np.asarray(seatings, np.int64)[turn], first_seed + repeat
