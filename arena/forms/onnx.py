"""`FILE.onnx`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from arena.files import write_whole
from arena.forms.source import InAFile, Parser, PlayerSource, PlayOptions
from arena.forms.stored import StoredSource
from arena.nn.policy import PolicyCard
from arena.players.onnx import OnnxPlayer, card_in, open_session
from arena.players.player import Player
from arena.sim.spec import GameSpec

ONNX = ".onnx"


@dataclass(frozen=True)
class OnnxSource(InAFile):
    model: bytes = b""

    usage = "an ONNX file"

    @classmethod
    def parse(cls, text: str, parse_inner: Parser) -> Self | None:
        return cls(text) if text.endswith(ONNX) else None

    def read(self, roles: Sequence[str] = (), any_role: bool = False) -> PlayerSource:
        if not (path := Path(self.text).expanduser()).is_file():  # a run may have such a name
            return StoredSource(self.text).read(roles, any_role)
        return replace(self, model=path.read_bytes())

    def player(self, spec: GameSpec, role: str, options: PlayOptions) -> Player:
        return OnnxPlayer(spec, role, self.model, self.text, None if options.greedy else options.generator)

    def card(self) -> PolicyCard | None:
        return card_in(open_session(self.model, self.text), self.text)

    def keep_copy(self, policy_file: Path, code: Sequence[str]) -> None:
        write_whole(policy_file.with_suffix(ONNX), self.model)
