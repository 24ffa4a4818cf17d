"""`FILE.py:NAME`, or what was passed in from Python: a function, a class or an object."""

from functools import partial
from pathlib import Path
from typing import Any, Self

from arena.errors import InputError
from arena.forms.source import InAFile, Parser, PlayOptions
from arena.players.follower import Follower
from arena.players.following import FollowingPlayer
from arena.players.function import USUAL_MOVE_SECONDS, BatchedPlayer, ClassPlayer, FunctionPlayer, setting
from arena.players.player import Player
from arena.sim.spec import GameSpec
from arena.user_code.loading import import_copy, import_named
from arena.user_code.references import FROM_PYTHON


class FunctionSource(InAFile):
    usage, kind, runs_code = "FILE.py:FUNCTION, FILE.py:CLASS", "function", True

    @classmethod
    def parse(cls, text: str, parse_inner: Parser) -> Self | None:
        return cls(text) if text.startswith(FROM_PYTHON) or text.rpartition(":")[0].endswith(".py") else None

    def player(self, spec: GameSpec, role: str, options: PlayOptions) -> Player:
        found, name = import_named(self.text, own_state=True), self.label
        seconds = options.move_seconds or USUAL_MOVE_SECONDS
        _require_playable(found, name)
        if setting(found, "batched"):
            return BatchedPlayer(spec, role, name, found, seconds)
        if not isinstance(found, type):
            return FunctionPlayer(spec, role, name, found, seconds, partial(import_copy, self.text, found))
        if issubclass(found, Follower):
            return FollowingPlayer(spec, role, name, found, seconds, options.generator)
        return ClassPlayer(spec, role, name, found, seconds)

    @property
    def label(self) -> str:
        """What was passed in from Python goes by its own name."""
        given = self.text.startswith(FROM_PYTHON)
        return self.text.removeprefix(FROM_PYTHON).removeprefix("__main__:") if given else self.text

    def in_folder(self, folder: Path) -> str:
        return self.text if self.text.startswith(FROM_PYTHON) else super().in_folder(folder)


def _require_playable(found: Any, name: str) -> None:
    if not (callable(found) or callable(getattr(found, "act", None))):
        raise InputError(
            f"{name} is a {type(found).__name__}, not a function or something with an `act` method. "
            "Wrap it: def act(observation): return ..."
        )
    if isinstance(found, type) and getattr(found, "act", Follower.act) is Follower.act:
        raise InputError(f"the class {name} needs a method act(self, observation).")
    if isinstance(found, Follower):
        raise InputError(f"{name} is a Follower, and each match needs a new one. Name its class.")
    if isinstance(found, type) and issubclass(found, Follower) and setting(found, "batched"):
        raise InputError(f"{name} is a Follower, which plays one seat of one match, so it cannot be batched.")
