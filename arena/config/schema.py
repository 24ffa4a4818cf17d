"""The league file's keys. docs/leagues.md describes each."""

from collections import Counter
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from arena.config.keys import Key
from arena.errors import unknown
from arena.files import file_name
from arena.forms.bot import BOT
from arena.forms.table import is_a_word, parse_player
from arena.learn.algorithms import BUILT_IN, USUAL_ALGORITHM
from arena.learn.context import Critic
from arena.learn.imitation import ImitationOptions
from arena.nn.architecture import Architecture
from arena.schema import Count, Seconds, Stored, Table
from arena.sim.arrangement import Arrangement, NamedWithOptions
from arena.sim.catalogue import names_code

MOST_LEARNERS, MOST_MATCHES = 256, 2**20
LONGEST_NAME = 200  # in bytes, as a file's name. Disks take 255
LIVE = ("self", "learner", "bot")
GUEST = "policy"
FROM_THE_POOL = ("latest", "window", "snapshots", "prioritised", "matched", "psro")
"""Each may be followed by `:NAME`, for that learner's snapshots alone."""


class Opponent(NamedTuple):
    kind: str
    name: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Any PLAYER but a bot is a guest."""
        kind, _, name = text.partition(":")
        known = kind in (*LIVE, *FROM_THE_POOL, GUEST) or is_a_word(text)
        return cls(kind, name) if known else cls(GUEST, text)

    @property
    def learner(self) -> str | None:
        return self.name if self.name and self.kind in ("learner", *FROM_THE_POOL) else None


def is_a_bot(text: str) -> bool:
    """Whether a rated player or a target's rival is a bot. For those, a bot's name alone will do."""
    return text.startswith(BOT) or is_a_word(text)


class GameConfig(Arrangement):
    id: str = "tron"
    options: dict[str, Any] = Field(default_factory=dict)
    training_options: list[dict[str, Any]] = Field(default_factory=list, max_length=32)
    """Each is laid over the `options`. Training takes them in turn."""


class Target(Table):
    """A mark for a new snapshot to reach. Every condition that is given must hold."""

    against: str | None = None
    score: float | None = Field(default=None, ge=0, le=1)
    mean_return: float | None = None
    metric: str | None = None
    at_least: float | None = None
    at_most: float | None = None
    learner: str | None = None
    matches: int = Field(default=100, ge=1, le=100_000)
    greedy: bool = False

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if (self.metric is None) != (self.at_least is None and self.at_most is None):
            raise ValueError("a metric goes with at_least or at_most, and they go with a metric.")
        if self.score is None and self.mean_return is None and self.metric is None:
            raise ValueError("give a score, a mean_return or a metric to reach.")
        return self


class Lesson(Table):
    options: dict[str, Any] = Field(default_factory=dict)
    until: Target | None = None
    """With none, training stays on this lesson."""


class RunConfig(Table):
    time: Seconds | None = Field(default=None, gt=0)
    steps: Count | None = Field(default=None, ge=1, le=10**15)
    stop_at: Annotated[Target | None, BeforeValidator(lambda table: None if table == {} else table)] = None
    seed: int = Field(default=0, ge=0, le=2**63 - 1)
    device: str = "auto"
    processes: int | None = Field(default=None, ge=1, le=256)
    backend: Literal["auto", "torch", "kernels", "graphs"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    equilibrium: bool | None = None
    """Whether self-play gets the defaults for mixed strategies. With none, the game decides."""
    matches: int = Field(default=4096, ge=1, le=MOST_MATCHES)
    ticks: int = Field(default=8, ge=1, le=4096)
    checkpoint_every: Seconds = Field(default=30.0, gt=0)
    replay_megabytes: float = Field(default=200, ge=0, le=10**6)
    move_time: Seconds | None = Field(default=None, ge=0.001, le=3600)
    callbacks: list[NamedWithOptions] = Field(default_factory=list, max_length=64)


class RatingConfig(Table):
    matches: int = Field(default=32, ge=1, le=100_000)
    rivals: int = Field(default=4, ge=0, le=100)
    finalists: int = Field(default=4, ge=0, le=100)
    bots: list[str] | None = None
    share: float = Field(default=0.1, ge=0, le=1)
    champion: Literal["tested", "newest", "least_exploitable"] = "tested"
    margin: float = Field(default=0.05, ge=0.03, le=0.4)
    opening: int | None = Field(default=None, ge=0, le=10_000)
    """Random ticks that rated matches begin with."""


class SnapshotConfig(Table):
    every: Count | None = Field(default=None, ge=1, le=10**15)
    at_score: float | None = Field(default=None, gt=0, lt=1)
    then: Literal["continue", "reset"] = "continue"


class UncheckedSettings(Stored):
    """Of a user's own algorithm. Reading a file runs no code, so they are checked when it is resolved."""

    model_config = ConfigDict(extra="allow")


class LearnerConfig(Table):
    copies: int = Field(default=1, ge=1, le=64)
    algorithm: str = USUAL_ALGORITHM
    role: str | None = None
    view: str | None = None
    start_from: str | None = None
    imitate: str | None = None
    imitation: ImitationOptions = ImitationOptions()
    network: Architecture = Architecture()
    critic: Critic = "shared"
    settings: Any = Field(default_factory=dict, validate_default=True)
    opponents: dict[str, Annotated[float, Field(ge=0, le=1e9)]] = {"self": 0.75, "snapshots": 0.25}  # noqa: RUF012
    window: int = Field(default=8, ge=1, le=10_000)
    snapshot: SnapshotConfig = SnapshotConfig()

    @property
    def meets_fixed_players(self) -> bool:
        kinds = (Opponent.parse(text).kind for text, weight in self.opponents.items() if weight)
        return any(kind in ("bot", GUEST) for kind in kinds)

    @property
    def plays_only_itself(self) -> bool:
        """Whether the user has named no opponent for it but itself."""
        named = self.opponents if "opponents" in self.model_fields_set else {}
        return all(text == "self" or not weight for text, weight in named.items())

    @field_validator("algorithm")
    @classmethod
    def _known_algorithm(cls, name: str) -> str:
        if name not in BUILT_IN and ":" not in name:
            raise unknown("algorithm", name, [*BUILT_IN, "FILE.py:CLASS", "MODULE:CLASS"])
        return name

    @field_validator("settings", mode="before")
    @classmethod
    def _for_the_algorithm(cls, values: Any, info: ValidationInfo) -> Any:
        built_in = BUILT_IN.get(info.data.get("algorithm", ""))
        return (built_in.Settings if built_in else UncheckedSettings).model_validate(values)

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
    lessons: list[Lesson] = Field(default_factory=list, max_length=32)

    @field_validator("learners", mode="before")
    @classmethod
    def _not_too_many(cls, tables: Any) -> Any:
        if isinstance(tables, dict) and len(tables) > MOST_LEARNERS:
            raise ValueError(f"a league has at most {MOST_LEARNERS} learners, not {len(tables):,}.")
        return tables

    @model_validator(mode="after")
    def _usable_names(self) -> Self:
        if (count := sum(learner.copies for learner in self.learners.values())) > MOST_LEARNERS:
            raise ValueError(
                f"learners: a league has at most {MOST_LEARNERS}, copies included, not {count:,}."
            )
        for name in self.learners:
            if not (0 < len(name) <= 40 and name.isprintable()) or ":" in name:
                raise ValueError(
                    f"learners: a name has 1 to 40 printable characters and no colon, unlike {name!r}."
                )
            if len(file_name(name).encode()) > LONGEST_NAME:
                raise ValueError(
                    f"learners: the name {name!r} is too long for its policies' files. Shorten it."
                )
        if len({name.casefold() for name in self.learners}) < len(self.learners):
            raise ValueError("learners: two names differ only in case, which some disks cannot tell apart.")
        return self

    @model_validator(mode="after")
    def _one_way_to_vary_training(self) -> Self:
        if self.game.training_options and self.lessons:
            raise ValueError("game.training_options and lessons both say where to train. Give one of them.")
        if self.game.training_options and any(learner.imitate for learner in self.learners.values()):
            raise ValueError("game.training_options: imitate in another run, and give that as start_from.")
        return self

    def with_run(self, **keys: Any) -> Self:
        """A copy with those keys of `run` changed. They are not checked."""
        return self.model_copy(update={"run": self.run.model_copy(update=keys)})

    def code_keys(self) -> dict[Key, str]:
        """Each of the learners' keys that names the user's own code, with what it names."""
        named: dict[Key, str] = {}
        for name, learner in self.learners.items():
            named["learners", name, "network", "encoder"] = learner.network.encoder
            named["learners", name, "algorithm"] = learner.algorithm
        return {key: reference for key, reference in named.items() if ":" in reference}

    def opponent_bots(self) -> list[str]:
        return self._opponents("bot")

    def uses_psro(self) -> bool:
        return bool(self._opponents("psro"))

    def guests(self) -> dict[str, str]:
        """Each opponent, rated player or rival that is no learner or bot, with its name in the pool."""
        texts = [*self._opponents(GUEST), *(text for text in self._yardsticks() if not is_a_bot(text))]
        sources = {text: parse_player(text) for text in texts}
        labels = Counter(source.short_label.casefold() for source in sources.values())
        names = {}
        for number, (text, source) in enumerate(sources.items(), start=1):
            name = f"{GUEST}:{source.short_label}" if source.kind == "policy" else source.short_label
            names[text] = f"{name}#{number}" if labels[source.short_label.casefold()] > 1 else name
        return names

    def outside_players(self) -> list[str]:
        """The guests and the teachers."""
        teachers = [learner.imitate for learner in self.learners.values() if learner.imitate]
        return list(dict.fromkeys([*self.guests(), *teachers]))

    def rated_bots(self) -> list[str]:
        return [text.removeprefix(BOT) for text in self.rating.bots or [] if is_a_bot(text)]

    @field_validator("lessons")
    @classmethod
    def _each_can_be_reached(cls, lessons: list[Lesson]) -> list[Lesson]:
        if not all(lesson.until for lesson in lessons[:-1]):
            raise ValueError("only the last lesson may leave out `until`.")
        return lessons

    def _yardsticks(self) -> list[str]:
        rivals = [target.against for target in self.targets().values() if target.against]
        return [*(self.rating.bots or []), *rivals]

    def _opponents(self, kind: str) -> list[str]:
        named = (Opponent.parse(text) for learner in self.learners.values() for text in learner.opponents)
        return list(dict.fromkeys(opponent.name for opponent in named if opponent.kind == kind))

    def targets(self) -> dict[str, Target]:
        """By their keys in the file."""
        targets = {f"lessons.{number}.until": each.until for number, each in enumerate(self.lessons)}
        targets["run.stop_at"] = self.run.stop_at
        return {key: target for key, target in targets.items() if target}

    def bots_in_play(self) -> list[str]:
        guides = (parse_player(text).guide.bot for text in self.outside_players())
        named = (text.removeprefix(BOT) for text in filter(is_a_bot, self._yardsticks()))
        return list(dict.fromkeys([*named, *filter(None, guides), *self.opponent_bots()]))

    def views_in_play(self) -> set[str]:
        """The learners' own."""
        return {str(learner.view) for learner in self.learners.values()}

    def views_to_try(self) -> set[str] | None:
        """On a GPU, before a run. None is all of them: only an installed game's are known to work."""
        return None if names_code(self.game.id) else self.views_in_play()

    def needs_state(self) -> bool:
        return any(learner.critic == "central" for learner in self.learners.values())

    def pairings(self) -> int:
        """How many pairs of a learner and an opponent there are. Each needs a match of its own."""
        return sum(weight > 0 for learner in self.learners.values() for weight in learner.opponents.values())
