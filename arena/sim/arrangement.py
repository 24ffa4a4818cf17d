"""What a league file may say about a game, beyond its options. A compiled one takes only `roles`."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from arena.errors import InputError, unknown
from arena.schema import Seconds, Table
from arena.sim.layouts import LayoutTable

OWN_RETURN = "own_return"
OUTCOMES = {
    "return": "the side with the higher return wins",
    OWN_RETURN: "each side plays for its own return, so players are compared in the same seat and company",
    "last_reward": "the side with the higher last reward wins",
    "survival": "the side that stays longer wins",
}
FROM_INFO = "info:"


class Named(Table):
    """A wrapper or a callback, with the keywords that it is made with."""

    name: str
    options: dict[str, Any] = Field(default_factory=dict)


def _named(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


NamedWithOptions = Annotated[Named, BeforeValidator(_named)]
"""A name alone stands for one with no options."""


class Arrangement(Table):
    """Each key that is left out is inferred, or has a default."""

    wrappers: list[NamedWithOptions] | None = None
    roles: dict[str, list[str]] | None = None
    teams: dict[str, list[str]] | None = None
    outcome: str | None = None
    inferred: list[Literal["teams", "outcome"]] | None = None
    """Which of those the user did not choose. A run stops if training contradicts them."""
    metrics: list[str] | None = None
    layout: LayoutTable | dict[str, LayoutTable] | None = None
    """Of the observation or, by key, of its parts."""
    max_ticks: int | None = Field(default=None, ge=1, le=10**9)
    workers: int | None = Field(default=None, ge=0, le=256)
    step_timeout: Seconds | None = Field(default=None, gt=0, le=86_400)

    @field_validator("outcome")
    @classmethod
    def _known_rule(cls, rule: str | None) -> str | None:
        if rule is not None and rule not in OUTCOMES and not rule.startswith(FROM_INFO):
            raise unknown("outcome", rule, [*OUTCOMES, f"{FROM_INFO}KEY"])
        return rule

    def given(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(Arrangement.model_fields), exclude_none=True)


class Inherited(Arrangement):
    """From a run on other options: what does not fit these is inferred afresh."""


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
