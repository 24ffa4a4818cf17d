"""From a PLAYER and its game to the text of a page or a script."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from arena.check.drawing import require_sound_drawing
from arena.config.load import read_toml
from arena.errors import InputError
from arena.forms.bot import BotSource
from arena.forms.search import SearchSource
from arena.forms.source import PlayerSource
from arena.forms.stored import StoredSource
from arena.forms.table import parse_player
from arena.nn.policy import Policy, WrongRole
from arena.runs.folder import Run
from arena.runs.policies import PRETRAINED
from arena.sim.catalogue import installed_games, split_id
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.spec import GameSpec
from arena.web import size_limit
from arena.web.compiled.backend import Wasm, compile_module
from arena.web.compiled.drawing import WasmDrawing, drawing_entries
from arena.web.engine import Exported, engine_entries, why_no_search
from arena.web.page import Sight, play_page
from arena.web.script import script

OUTSIDE = "{} is an outside env, which cannot leave Python. Its policy can, by --onnx or --python."


class File(NamedTuple):
    text: str
    cost: size_limit.Cost | None = None
    """Of rounding its weights, if they were."""


def export(
    spec: GameSpec, player: Exported, kinds: Sequence[str], limit: int | None = None
) -> dict[str, File]:
    """A file for each of the `kinds`, which are "html" and "js"."""
    assert isinstance(spec, CompiledSpec)
    if "html" in kinds and spec.id not in installed_games():  # those have been checked
        require_sound_drawing(spec)
    # Under a limit, the game's other bots are not worth their room.
    bots = [bot for bot in spec.bots if limit is None or bot in ("random", *player.guides.values())]
    work = {
        "engine": compile_module(
            Wasm(spec.layout, spec.rules.check_indices), engine_entries(spec, player, bots)
        )
    }
    sight = Sight.of(spec) if "html" in kinds else None
    if sight:
        entries = drawing_entries(spec, sight.kind != "words", sight.kind == "deals")
        work["drawing"] = compile_module(WasmDrawing(spec.layout, True), entries)
    modules = {name: module.result() for name, module in work.items()}
    return {
        kind: _file(spec, player, bots, modules, sight if kind == "html" else None, limit) for kind in kinds
    }


def _file(
    spec: CompiledSpec,
    player: Exported,
    bots: list[str],
    modules: Mapping[str, bytes],
    sight: Sight | None,
    limit: int | None,
) -> File:
    def text_of(player: Exported) -> str:
        text = script(
            spec, player, bots, modules if sight else {"engine": modules["engine"]}, limit is not None
        )
        return play_page(spec, player, sight, text, limit is not None) if sight else text

    fitted = player if limit is None else size_limit.fitted(spec, player, text_of, limit)
    return File(text_of(fitted), None if fitted is player else size_limit.cost(spec, player, fitted))


def game_of(text: str) -> str:
    """A stored file never names code that is then run, so only an installed game is found so."""
    source = parse_player(text).guide
    card = source.read(any_role=True).card() if isinstance(source, StoredSource) else None
    if card and (":" in card.game or "/" in card.game):
        raise InputError(OUTSIDE.format(card.game))
    if card is None or card.game not in installed_games():
        which = f"the rules of {card.game}" if card else "its game"
        raise InputError(
            f"a page or a script holds its game too. Name {which}, as --game {_stored_name(source)}."
        )
    return card.game


def _stored_name(source: PlayerSource) -> str:
    """A run's own name for its game, which is only shown."""
    with suppress(InputError, KeyError):
        return str(read_toml(Run(Path(source.text)).league_file)["game"]["id"])
    return "FILE.py:NAME"


def exported(spec: GameSpec, text: str, name: str | None = None) -> Exported:
    """The game's last bot stands in for a role that the player cannot take."""
    if not isinstance(spec, CompiledSpec):
        raise InputError(OUTSIDE.format(spec.id))
    source, guides = parse_player(text), dict[str, Policy | str]()
    if not isinstance(guide := source.guide, StoredSource | BotSource):
        raise InputError(f"{text} cannot leave Python. A policy can, and so can one of the game's bots.")
    guide.require_suited(spec)
    card = guide.read(any_role=True).card()
    if card and split_id(card.game)[0] != split_id(spec.id)[0]:
        raise InputError(f"{guide.text} plays {card.game}, not {spec.id}.")
    for role in spec.roles:
        try:
            guides[role] = (
                _policy(spec, guide, role) if isinstance(guide, StoredSource) else spec.bot(guide.bot)
            )
        except WrongRole:
            if not guides and role == spec.roles[-1]:
                raise
    budget = source.budget if isinstance(source, SearchSource) else None
    for reason in filter(None, (why_no_search(spec, each) for each in guides.values() if budget)):
        raise InputError(reason)
    # A path would tell strangers of its owner's folders.
    shown = name or (
        "champion"
        if Path(guide.text).is_dir() or guide.text.startswith(PRETRAINED)
        else Path(guide.text).name.removesuffix(".safetensors")
    )
    return Exported(shown, dict.fromkeys(spec.roles, spec.bots[-1]) | guides, budget)


def _policy(spec: CompiledSpec, source: StoredSource, role: str) -> Policy:
    (file, _), *others = source.read([role, spec.parent_role(role)]).policies
    if others:
        raise InputError(f"{source.text} is a mixture of {1 + len(others)} policies. Name one of them.")
    if file.card().network.code:
        raise InputError("your own encoder needs torch, so this policy can leave only as ONNX.")
    return Policy.assemble(file.fitted(spec, role, source.text))
