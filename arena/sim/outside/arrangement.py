"""What a league file may say about a game, beyond its options. A compiled one takes only `roles`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from arena.errors import unknown
from arena.schema import Seconds, Table

OWN_RETURN = "own_return"
OUTCOMES = {
    "return": "the side with the higher return wins",
    OWN_RETURN: "each side plays for its own return, so players are compared in the same seat and company",
    "last_reward": "the side with the higher last reward wins",
    "survival": "the side that stays longer wins",
}
FROM_INFO = "info:"


class Wrapper(Table):
    name: str
    options: dict[str, Any] = Field(default_factory=dict)


def _named(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


class Arrangement(Table):
    """Each key that is left out is inferred, or has a default."""

    wrappers: list[Annotated[Wrapper, BeforeValidator(_named)]] | None = None
    roles: dict[str, list[str]] | None = None
    teams: dict[str, list[str]] | None = None
    outcome: str | None = None
    inferred: list[Literal["teams", "outcome"]] | None = None
    """Which of those the user did not choose. A run stops if training contradicts them."""
    metrics: list[str] | None = None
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
