"""`FILE.py:NAME`, or what was passed in from Python: a function, a class or an object."""

from pathlib import Path
from typing import Self

from arena.forms.source import InAFile, Parser, PlayOptions
from arena.players.function import users_player
from arena.players.player import Player
from arena.sim.spec import GameSpec
from arena.user_code.references import FROM_PYTHON


class FunctionSource(InAFile):
    usage, kind, runs_code = "FILE.py:FUNCTION, FILE.py:CLASS", "function", True

    @classmethod
    def parse(cls, text: str, parse_inner: Parser) -> Self | None:
        return cls(text) if text.startswith(FROM_PYTHON) or text.rpartition(":")[0].endswith(".py") else None

    def player(self, spec: GameSpec, role: str, options: PlayOptions) -> Player:
        return users_player(spec, role, self.text, self.label, options.move_seconds)

    @property
    def label(self) -> str:
        """What was passed in from Python goes by its own name."""
        given = self.text.startswith(FROM_PYTHON)
        return self.text.removeprefix(FROM_PYTHON).removeprefix("__main__:") if given else self.text

    def in_folder(self, folder: Path) -> str:
        return self.text if self.text.startswith(FROM_PYTHON) else super().in_folder(folder)
