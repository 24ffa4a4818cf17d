"""The replay file: a zip of `header.json`, `footage.json` and `cover.json`. It opens without its game."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AwareDatetime, Field, NonNegativeInt, model_validator

from arena.draw.frames import Frame, Opinion, Printout, Shown
from arena.errors import InputError, require_format
from arena.files import write_whole
from arena.game import Circle, Line, Rect, Text
from arena.schema import Stored

REPLAY_FORMAT = 5
SUFFIX = ".replay"
MAX_UNPACKED_BYTES = 128 * 2**20
PEOPLE = ("you", "WASD", "arrows")
"""The names under which `arena play` records people."""


def _openable(webp: str) -> str:
    try:
        Frame(webp).image()
    except OSError:
        raise ValueError("a frame is not a WebP picture.") from None
    return webp


Colour = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]
Length = Annotated[float, Field(ge=1e-6)]
StoredShape = (
    tuple[Literal["rect"], float, float, float, float, Colour]
    | tuple[Literal["circle"], float, float, float, Colour]
    | tuple[Literal["line"], float, float, float, float, float, Colour]
    | tuple[Literal["text"], float, float, str, float, Colour]
    | tuple[Literal["frame"], Annotated[str, AfterValidator(_openable)]]
    | tuple[Literal["printout"], str]
)
_KINDS: dict[str, Any] = {"rect": Rect, "circle": Circle, "line": Line, "text": Text}
_KINDS |= {"frame": Frame, "printout": Printout}


class Participant(Stored):
    name: str
    elo: float | None
    seat: str
    role: str
    team: int
    outcome: float
    total_reward: float
    forfeited: bool


class Header(Stored):
    format: int
    game: str
    options: dict[str, Any]
    seed: int
    recorded: AwareDatetime
    ticks: NonNegativeInt
    players: list[Participant] = Field(min_length=1)
    """One for each seat."""
    canvas: tuple[Length, Length] | None
    ticks_per_second: float = Field(default=10, ge=0.01, le=1000)
    general_sum: bool = False
    """Each side played for its own return, so nobody won."""
    run: str | None = None
    """The id of the run that recorded it for itself."""


class Footage(Stored):
    actions: list[list[int | float | list[Any] | dict[Any, Any] | None]]
    """(ticks, seats): as the env takes them, and null where a seat did not act."""
    rewards: list[list[float]]
    """(ticks, seats)"""
    shapes: list[StoredShape]
    """Each distinct shape, once."""
    frames: list[list[NonNegativeInt]]
    """The start, then each tick: positions in `shapes`, from back to front."""
    seat_frames: list[list[list[NonNegativeInt]]] = Field(default_factory=list)
    """The same for each seat, as it saw the match, if the game draws that."""
    opinions: list[tuple[NonNegativeInt, NonNegativeInt, Opinion]] = Field(default_factory=list)
    """A policy's, after the frame that it saw and its seat."""

    @model_validator(mode="after")
    def _frames_fit(self) -> Self:
        if any(len(frames) != len(self.frames) for frames in self.seat_frames):
            raise ValueError("a seat's frames are not as many as the match's.")
        if any(max(frame, default=-1) >= len(self.shapes) for frame in chain(self.frames, *self.seat_frames)):
            raise ValueError("a frame names a shape that is not there.")
        return self


class Cover(Stored):
    """One frame, so that a list of replays need not unpack their footage."""

    shapes: list[StoredShape]


@dataclass(frozen=True)
class Replay:
    header: Header
    footage: Footage
    viewer: str | None = None
    """The seat that it is shown as, if not as a spectator."""

    @property
    def viewers(self) -> list[str]:
        """The seats that it can be shown as."""
        return [player.seat for player in self.header.players[: len(self.footage.seat_frames)]]

    def seen_by(self, viewer: str | None) -> Self:
        """With that seat's pictures and thoughts alone. It is the whole if it has no such pictures."""
        if viewer not in self.viewers:
            return self
        seat, footage = self.viewers.index(viewer), self.footage
        own = [opinion for opinion in footage.opinions if opinion[1] == seat]
        seen = footage.model_copy(update={"frames": footage.seat_frames[seat], "opinions": own})
        return replace(self, footage=seen, viewer=viewer)

    def frame(self, tick: int) -> list[Shown]:
        return [self._shapes[number] for number in self.footage.frames[tick]]

    @cached_property
    def _shapes(self) -> list[Shown]:
        return _shown(self.footage.shapes)

    def cover(self) -> Cover:
        """The fullest frame, and among equals the nearest to the middle."""
        frames = self.footage.frames
        tick = max(range(len(frames)), key=lambda tick: (len(frames[tick]), -abs(2 * tick - len(frames))))
        return Cover.model_construct(shapes=[self.footage.shapes[number] for number in frames[tick]])

    def save(self, path: Path) -> None:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("header.json", self.header.model_dump_json())
            archive.writestr("footage.json", self.footage.model_dump_json())
            archive.writestr("cover.json", self.cover().model_dump_json())
        write_whole(path, packed.getvalue())

    @classmethod
    def load(cls, path: Path) -> Self:
        header = read_header(path)
        footage = Footage.parse(_read_member(path, "footage.json"), f"{path} is damaged")
        if len(footage.frames) != header.ticks + 1:
            raise InputError(
                f"{path} is damaged: it has {len(footage.frames)} frames for {header.ticks} ticks."
            )
        if any(tick >= header.ticks or seat >= len(header.players) for tick, seat, _ in footage.opinions):
            raise InputError(f"{path} is damaged: an opinion names a tick or a seat that is not there.")
        return cls(header, footage)


def read_header(path: Path) -> Header:
    values = _read_member(path, "header.json")
    require_format(values.get("format"), REPLAY_FORMAT, path)
    return Header.parse(values, f"{path} is damaged")


def read_cover(path: Path) -> list[Shown]:
    return _shown(Cover.parse(_read_member(path, "cover.json"), f"{path} is damaged").shapes)


def _shown(shapes: list[StoredShape]) -> list[Shown]:
    return [_KINDS[kind](*values) for kind, *values in shapes]


def _read_member(path: Path, name: str) -> dict[str, Any]:
    content = unpack(path, name)
    try:
        values = json.loads(content)
    except (ValueError, RuntimeError) as error:
        raise InputError(f"{path} is damaged, or is not a replay: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} is damaged: its {name} is not a JSON object.")
    return values


def unpack(path: Path, name: str) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive, archive.open(name) as member:
            size = archive.getinfo(name).file_size
            if size <= MAX_UNPACKED_BYTES:
                return member.read(size + 1)
    except (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged, or is not a replay: {error}") from None
    raise InputError(f"{path} would unpack to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB.")


def replay_name(number: int, players: Sequence[str]) -> str:
    """Such as '0007-main-6-vs-bot-flood.replay'."""
    words = re.sub(r"[\W_]+", "-", " vs ".join(dict.fromkeys(players)))
    short = words[:60].encode()[:180].decode(errors="ignore")  # disks count a name's bytes
    return f"{number:04}-{short.strip('-')}{SUFFIX}"
