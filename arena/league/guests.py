"""Policies from outside the run. Each is copied into the pool, so the run outlives its file."""

from collections.abc import Sequence
from contextlib import suppress

from arena.errors import InputError
from arena.league.config import LeagueConfig
from arena.league.settle import under_key
from arena.players.policy import Policy, WrongRole
from arena.runs.resolve import find_policy
from arena.sim.setup import Setup


def load_guests(config: LeagueConfig, setup: Setup, code: Sequence[str]) -> dict[tuple[str, str], Policy]:
    """By their names in the pool, and each role that they can play."""
    guests = {}
    for text, name in config.guests().items():
        with under_key(f"the opponent policy:{text}"):
            for role in setup.roles:
                with suppress(WrongRole):
                    policy = Policy.assemble(find_policy(text, [role, setup.parent_role(role)]), code)
                    policy.require_fit(setup, role, text)
                    guests[name, role] = policy
            if not any(own == name for own, _ in guests):
                raise InputError(f"it plays none of the roles {', '.join(setup.roles)}.")
    return guests
