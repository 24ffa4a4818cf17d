"""How an author describes a game: the rules of one match, as plain functions over a record."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeAlias

from gymnasium.spaces import Box, Dict, Discrete, Space
from numpy.typing import DTypeLike, NDArray

from arena.errors import InputError
from arena.game.gtp import GTP
from arena.game.layouts import Layout
from arena.game.shapes import Shape
from arena.schema import Table

MOST_MOVES = 2**16

Match: TypeAlias = Any
"""One match: a record of the game's own `Rules.fields`, and of these.

    The rules read
        seed
        tick            steps played so far
        action[seat]    what each acting seat chose; action[seat, number] for a Box, within its bounds
    The rules write
        acting[seat]    who moves on the next tick; everyone, at first
        legal[seat, action]   everything, at first
        absent[seat]    has yet to enter
        done[seat]      has left for good
        reward[seat]    for this tick; cleared before each step
        outcome[seat]   the higher beats the lower; equal is a draw
        over            the match has ended
"""


ActionArea: TypeAlias = Callable[[Match, int, int], tuple[float, float, float, float] | None]


class Options(Table):
    """Subclass this to declare a game's options, as pydantic fields with defaults."""


class Move(Discrete):
    """A move in parts, each with the names of its choices: `Move(card=["ace", ...], target=["left", ...])`.

    The rules read `match.move[seat]`, which has a number for each part. They mark each legal move
    in `match.legal_move[seat, card, target]`, which is cleared before they are called. A bot returns a tuple.
    Elsewhere a move is one action, numbered as by `np.ravel_multi_index`.
    """

    def __init__(self, **parts: Sequence[str]) -> None:
        if not parts or any(isinstance(names, str | int) or not len(names) for names in parts.values()):
            raise InputError('a Move needs a list of names for each part, as in Move(card=["ace", "king"]).')
        self.parts = {part: list(map(str, names)) for part, names in parts.items()}
        self.counts = tuple(map(len, self.parts.values()))
        if math.prod(self.counts) > MOST_MOVES:
            raise InputError(
                f"this Move's parts make {math.prod(self.counts):,} moves, and the limit is {MOST_MOVES:,}. "
                "Let the seat choose some of them on a tick of their own."
            )
        super().__init__(math.prod(self.counts))


@dataclass(frozen=True)
class Seat:
    """A place in a match. Seats of one role observe and act alike. With no team, a seat plays for itself."""

    name: str
    actions: Space[Any]
    _: KW_ONLY
    role: str = "player"
    team: str | None = None
    action_names: Sequence[str] = ()
    """For people to read: one for each action or, in a Box, for each number."""


@dataclass(frozen=True)
class Symmetry:
    """A mirror image or a turn of the board, under which the game is the same.

    `observation(seen)` rearranges a NumPy array, or a dict of them, into its image, and may negate
    numbers. `actions[a]` is the image of action a.
    """

    observation: Callable[[Any], Any]
    actions: Sequence[int]


@dataclass(frozen=True)
class View:
    """A way to observe: `observe(match, seat, out)` fills `out`, which starts as zeros.

    For a Dict of Boxes, `out` has a field for each. With a `role`, only that role's seats may use the view.
    """

    space: Box | Dict
    observe: Callable[..., None]
    _: KW_ONLY
    role: str | None = None
    symmetries: Sequence[Symmetry] = ()
    """What is learned in one position then holds in all its images."""
    layout: Layout | Mapping[str, Layout] | None = None
    """For a Dict, by the keys of the parts that have one."""


@dataclass(frozen=True)
class Drawing:
    """`shapes(match)` lists a picture from back to front. It is compiled only for a page.

    `shapes(match, seat)` draws what that seat may see or, for None, what a spectator does.
    """

    width: float
    height: float
    shapes: Callable[..., Iterable[Shape]]
    _: KW_ONLY
    ticks_per_second: float = 10
    """How fast a match is shown."""
    action_area: ActionArea | None = None
    """Where a person clicks to play an action: `(match, seat, action)` to x, y, width and height."""


@dataclass(frozen=True)
class Controls:
    """How a person plays. It is compiled only for a page.

    `press(match, seat, key)` turns "up", "down", "left", "right", "fire" or, with no key down, None into an
    action as a bot gives it. If it returns None, the match waits for a key.
    """

    press: Callable[[Match, int, str | None], int | tuple[float, ...] | None]
    help: str
    _: KW_ONLY
    ticks_per_second: float | None = None
    """How fast a person's match runs, if not as fast as it is shown."""
    where: Callable[[Match, int], tuple[float, float]] | None = None
    """A seat's place in the drawing, to be marked for its person."""


@dataclass(frozen=True)
class TextProtocol:
    """How to talk to an outside program. It is ordinary Python, never compiled.

    `prompt(match, seat)` is the text sent on each turn. `parse(match, seat, line)` turns the answer
    into an action, or raises ValueError with what the program did wrong.
    """

    prompt: Callable[[Match, int], str]
    parse: Callable[[Match, int, str], int]


@dataclass(frozen=True, kw_only=True)
class Rules:
    """One game under one set of options.

    `start(match)` sets up a zeroed record and `step(match)` plays one tick. `bot(match, seat)` returns an
    action: an index or, for a Box, a tuple of floats. These, the views and the drawing receive the record
    of read-only `tables` too, if their last parameter is named `tables`.
    """

    seats: Sequence[Seat]
    fields: Mapping[str, DTypeLike]
    start: Callable[..., None]
    step: Callable[..., None]
    views: Mapping[str, View]
    """By versioned name. The first that suits a role is its default."""
    bots: Mapping[str, Callable[..., int | tuple[float, ...]]] = field(default_factory=dict)
    tables: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    metrics: Sequence[str] = ()
    """Fields, of one number a match or one a seat, to report when a match ends."""
    max_ticks: int | None = None
    """A match that lasts this long times out, which learners do not take for an ending. With none, 10,000."""
    rota: int = 1
    """How many set starts `start` picks from, by `match.seed % rota`. A series then plays them in order."""
    plays_illegal_actions: bool = False
    """`step` copes with actions that the mask forbids. Otherwise such an action forfeits the match."""
    check_indices: bool = True
    """A bad index stops the run, and names its line."""
    perfect_information: bool = False
    """Every seat may know the whole record, so a search may read it."""
    resample: Callable[..., None] | None = None
    """Or else, for a search: `resample(match, seat)` deals again all that the seat cannot know."""
    state: View | None = None
    """The whole match at once, observed as seat 0."""
    drawing: Drawing | None = None
    controls: Controls | None = None
    protocol: TextProtocol | GTP | None = None


@dataclass(frozen=True, kw_only=True)
class Game:
    """A game: `rules(options)` builds its `Rules`.

    The payoff is the `outcome` that the rules set or, where winning most hands can still lose chips,
    the `return`: the sum of a seat's rewards.
    """

    name: str
    rules: Callable[[Any], Rules]
    options: type[Options] = Options
    version: int = 1
    summary: str = ""
    payoff: Literal["outcome", "return"] = "outcome"
