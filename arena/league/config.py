"""The league file's keys. docs/leagues.md describes each."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from arena.errors import InputError, unknown
from arena.learn.settings import PPOSettings
from arena.players.network import Architecture
from arena.schema import Table
from arena.sim.setup import Setup

POOL_OPPONENTS = ("latest", "snapshots", "prioritised")
DEFAULT_SECONDS = 120.0

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PERIOD = r"(\d+(?:\.\d+)?) *(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?) *"
_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}


def _seconds(value: Any) -> Any:
    if not isinstance(value, str) or re.fullmatch(r"-?[\d.]+", value):
        return value
    text = value.strip().lower()
    if not re.fullmatch(f"(?:{_PERIOD})+", text):
        raise ValueError(f"should be a time such as 90s, 5m or 1h30m, not {value!r}.")
    return sum(float(amount) * _SECONDS[unit[0]] for amount, unit in re.findall(_PERIOD, text))


def _count(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    parts = re.fullmatch(r"(-?\d+(?:[_,]\d{3})*(?:\.\d+)?(?:e\d\d?)?) ?([kmb]?)", value.strip().lower())
    if not parts:
        raise ValueError(f"should be a count such as 500000, 1e6 or 2M, not {value!r}.")
    return round(float(parts[1].replace(",", "")) * _MULTIPLES[parts[2]], 3)


Seconds = Annotated[float, BeforeValidator(_seconds)]
Count = Annotated[int, BeforeValidator(_count)]


class GameConfig(Table):
    id: str = "tron"
    options: dict[str, Any] = Field(default_factory=dict)


class RunConfig(Table):
    time: Seconds | None = Field(default=None, gt=0)
    steps: Count | None = Field(default=None, ge=1, le=10**15)
    seed: int = Field(default=0, ge=0, le=2**63 - 1)
    device: str = "auto"
    matches: int = Field(default=2048, ge=1, le=2**20)
    ticks: int = Field(default=16, ge=1, le=4096)
    checkpoint_every: Seconds = Field(default=30.0, gt=0)


class RatingConfig(Table):
    matches: int = Field(default=32, ge=1, le=100_000)
    rivals: int = Field(default=4, ge=0, le=100)
    bots: list[str] | None = None


class SnapshotConfig(Table):
    every: Count | None = Field(default=None, ge=1, le=10**15)


class LearnerConfig(Table):
    algorithm: Literal["ppo"] = "ppo"
    role: str | None = None
    view: str | None = None
    network: Architecture = Architecture()
    settings: PPOSettings = PPOSettings()
    opponents: dict[str, Annotated[float, Field(ge=0, le=1e9)]] = Field(
        default={"self": 0.75, "snapshots": 0.25}
    )
    snapshot: SnapshotConfig = SnapshotConfig()

    @field_validator("opponents")
    @classmethod
    def _somebody(cls, weights: dict[str, float]) -> dict[str, float]:
        if not any(weights.values()):
            raise ValueError("at least one opponent needs a weight above 0.")
        return weights


class LeagueConfig(Table):
    game: GameConfig = GameConfig()
    run: RunConfig = RunConfig()
    rating: RatingConfig = RatingConfig()
    learners: dict[str, LearnerConfig] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _usable_names(self) -> Self:
        for name in self.learners:
            if not (0 < len(name) <= 40 and name.isprintable()) or ":" in name:
                raise ValueError(
                    f"learners: a name has 1 to 40 printable characters and no colon, unlike {name!r}."
                )
        if len({name.casefold() for name in self.learners}) < len(self.learners):
            raise ValueError("learners: two names differ only in case, which some disks cannot tell apart.")
        return self

    def opponent_bots(self) -> list[str]:
        named = (opponent for learner in self.learners.values() for opponent in learner.opponents)
        return list(dict.fromkeys(name.removeprefix("bot:") for name in named if name.startswith("bot:")))

    def bots_in_play(self) -> list[str]:
        return list(dict.fromkeys([*(self.rating.bots or []), *self.opponent_bots()]))

    def settled(self, setup: Setup, game_id: str) -> Self:
        """Checked against the game, with every default that depends on it written out."""
        learners = self.learners or {
            role if len(setup.roles) > 1 else "main": LearnerConfig(role=role) for role in setup.roles
        }
        opponents = ["self", *POOL_OPPONENTS]
        opponents += [f"bot:{bot}" for bot in setup.bots] + [f"learner:{name}" for name in learners]
        for name, learner in learners.items():
            try:
                learners = learners | {name: _settled_learner(learner, setup, opponents)}
            except InputError as error:
                raise InputError(f"learners.{name}: {error}") from None
        for role in setup.roles:
            if all(learner.role != role for learner in learners.values()):
                raise InputError(f"no learner plays the role '{role}'. Add one with role = \"{role}\".")
        needed = sum(weight > 0 for learner in learners.values() for weight in learner.opponents.values())
        if self.run.matches < needed:
            raise InputError(
                f"run.matches: must be at least {needed}, one for each opponent of each learner."
            )

        bots = [
            bot.removeprefix("bot:") for bot in (setup.bots if self.rating.bots is None else self.rating.bots)
        ]
        for bot in bots:
            if bot not in setup.bots:
                raise InputError(f"rating.bots: {unknown('bot', bot, setup.bots)}")
        unbounded = self.run.time is None and self.run.steps is None
        return self.model_copy(
            update={
                "game": GameConfig(id=game_id, options=setup.options),
                "run": self.run.model_copy(update={"time": DEFAULT_SECONDS} if unbounded else {}),
                "rating": self.rating.model_copy(update={"bots": list(dict.fromkeys(["random", *bots]))}),
                "learners": learners,
            }
        )


def _settled_learner(learner: LearnerConfig, setup: Setup, opponents: list[str]) -> LearnerConfig:
    if learner.role is None and len(setup.roles) > 1:
        raise InputError(f"say which role it plays: {', '.join(setup.roles)}.")
    role = learner.role or setup.roles[0]
    if role not in setup.roles:
        raise unknown("role", role, setup.roles)
    for opponent in learner.opponents:
        if opponent not in opponents:
            raise unknown("opponent", opponent, opponents)
    return learner.model_copy(update={"role": role, "view": setup.view(role, learner.view)})
