"""The table of forms, and getting from what a user types as PLAYER to a player."""

from collections.abc import Sequence
from contextlib import suppress

from arena.errors import InputError
from arena.forms.bot import BotSource
from arena.forms.function import FunctionSource
from arena.forms.onnx import ONNX, OnnxSource
from arena.forms.program import ProgramSource
from arena.forms.search import SearchSource
from arena.forms.source import PlayerSource, PlayOptions
from arena.forms.stored import StoredSource
from arena.nn.policy import PolicyCard
from arena.players.player import Player
from arena.runs.policies import WRAPPERS, NoSuchPolicy
from arena.sim.spec import GameSpec

FORMS: list[type[PlayerSource]] = [
    BotSource,
    SearchSource,
    ProgramSource,
    FunctionSource,
    OnnxSource,
    StoredSource,
]
"""The first that fits is taken, and the last fits any text."""


def parse_player(text: str) -> PlayerSource:
    """This opens no file."""
    return next(filter(None, (form.parse(text, parse_player) for form in FORMS)))


def read_player(text: str, roles: Sequence[str] = (), any_role: bool = False) -> PlayerSource:
    try:
        return parse_player(text).read(roles, any_role)
    except NoSuchPolicy as error:
        *usages, last = (form.usage for form in FORMS)
        raise InputError(f"{error} A player is {', '.join(usages)}, or {last}.") from None


def find_player(text: str, spec: GameSpec, role: str) -> PlayerSource:
    parse_player(text).require_suited(spec)
    return read_player(text, [role, spec.parent_role(role)])


def resolve_player(text: str, spec: GameSpec, role: str, options: PlayOptions) -> Player:
    return find_player(text, spec, role).player(spec, role, options)


def cards_of(players: Sequence[str]) -> list[PolicyCard]:
    """Of the policies among the players, in order."""
    cards = []
    for text in players:
        with suppress(InputError, OSError):  # `resolve_player` will say what is wrong
            cards.append(read_player(text, any_role=True).card())
    return [card for card in cards if card]


def is_a_word(text: str) -> bool:
    """Where a bot or a kind of opponent may be named too, a bare word is one of those, and never a path."""
    return not (set(text) & set(":/\\") or text.endswith((".safetensors", ".py", ONNX, *WRAPPERS)))
