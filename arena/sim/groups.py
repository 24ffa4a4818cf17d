"""Roles and teams as a league file gives them."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from arena.errors import InputError, unknown


def labels(seats: Sequence[str], groups: Mapping[str, Sequence[str]], key: str) -> list[str]:
    """Each seat's group. A member is a seat's name, or a pattern such as 'red_*'."""
    found: dict[str, str] = {}
    for group, members in groups.items():
        for member in members:
            matching = [member] if member in seats else [seat for seat in seats if fnmatchcase(seat, member)]
            if not matching:
                raise InputError(f"game.{key}.{group}: {unknown('agent', member, seats)}")
            for seat in matching:
                if found.setdefault(seat, group) != group:
                    raise InputError(f"game.{key}: {seat} is in both '{found[seat]}' and '{group}'.")
    if missing := [seat for seat in seats if seat not in found]:
        raise InputError(f"game.{key} must place every agent, and leaves out {', '.join(missing)}.")
    return [found[seat] for seat in seats]


def places_all(seats: Sequence[str], groups: Mapping[str, Sequence[str]] | None) -> bool:
    try:
        labels(seats, groups or {}, "")
    except InputError:
        return False
    return True
