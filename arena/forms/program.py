"""`cmd:COMMAND`: an outside program."""

import os
import shlex
from pathlib import Path
from typing import Self

from arena.forms.source import Parser, PlayerSource, PlayOptions
from arena.game import GTP
from arena.players.gtp import GtpPlayer
from arena.players.player import Player
from arena.players.program import PROGRAM, Program, command_words
from arena.sim.spec import GameSpec


class ProgramSource(PlayerSource):
    usage, kind, runs_code = "cmd:COMMAND", "program", True

    @classmethod
    def parse(cls, text: str, parse_inner: Parser) -> Self | None:
        return cls(text) if text.startswith(PROGRAM) else None

    def player(self, spec: GameSpec, role: str, options: PlayOptions) -> Player:
        kind = GtpPlayer if isinstance(spec.protocol, GTP) else Program
        return kind(spec, self.text.removeprefix(PROGRAM), options.move_seconds)

    def in_folder(self, folder: Path) -> str:
        """The program's own files start there too, if they exist."""
        words = command_words(self.text.removeprefix(PROGRAM))
        found = [str(folder / word) if os.path.isfile(folder / word) else word for word in words]  # noqa: PTH113
        return self.text if found == words else PROGRAM + shlex.join(found)
