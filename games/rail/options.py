"""Rail's options, and the levels of the Flatland 3 challenge."""

from typing import Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from arena.game import Options, TextFile

from .scenarios import MAX_SIDE, MAX_TRAINS, parse_scenarios

CELLS_A_CITY = 200


class Level(NamedTuple):
    width: int
    height: int
    trains: int
    cities: int
    interval: int
    """Steps between one train's breakdowns, on average."""


LEVELS = [
    Level(30, 30, 7, 2, 540),
    Level(30, 30, 10, 2, 900),
    Level(30, 30, 20, 3, 1800),
    Level(30, 35, 50, 3, 4500),
    Level(35, 30, 80, 5, 7200),
    Level(100, 80, 100, 25, 9000),
    Level(100, 100, 200, 29, 18_000),
]


class RailOptions(Options):
    level: int = Field(
        default=0, ge=0, le=len(LEVELS) - 1, description="the challenge's size of map and traffic"
    )
    mixed: bool = Field(default=False, description="each match has the traffic of any level up to that")
    trains: int | None = Field(default=None, ge=1, le=MAX_TRAINS, description="in place of the level's")
    size: int | None = Field(
        default=None, ge=30, le=MAX_SIDE, description="a square, in place of the level's"
    )
    cities: int | None = Field(default=None, ge=2, le=30, description="in place of the level's")
    scenarios: TextFile | None = Field(default=None, description="a scenario file, in place of all those")
    breakdowns: bool = Field(default=True, description="trains break down")
    ask: Literal["choices", "always"] = Field(default="choices", description="at choices, or always")
    reward: Literal["shaped", "arrivals", "flatland"] = Field(
        default="shaped", description="shaped, arrivals or flatland"
    )
    end_early: bool = Field(default=True, description="end once nothing can move again")

    def generated(self) -> Level:
        sides = {"width": self.size, "height": self.size}
        given = sides | {"trains": self.trains, "cities": self.cities}
        return LEVELS[self.level]._replace(**{key: own for key, own in given.items() if own is not None})

    def drawn(self) -> list[Level]:
        """The traffic that a match may have. The last is the heaviest."""
        most = self.generated()
        lighter = LEVELS[: self.level] if self.mixed else []
        return [*(own for own in lighter if own.trains <= most.trains and own.cities <= most.cities), most]

    @field_validator("scenarios")
    @classmethod
    def _readable(cls, text: str | None) -> str | None:
        if text is not None:
            parse_scenarios(text)
        return text

    @model_validator(mode="after")
    def _cities_fit(self) -> Self:
        level = self.generated()
        room = level.width * level.height // CELLS_A_CITY
        if self.scenarios is None and level.cities > room:
            raise ValueError(
                f"this map has room for {room} cities, not {level.cities}. Raise size, or lower cities."
            )
        return self
