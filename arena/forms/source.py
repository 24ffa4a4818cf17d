"""What every form of PLAYER has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import ClassVar, Self

import torch

from arena.accel.backend import Backend
from arena.exact import strategies
from arena.exact.best_response import Mixture
from arena.exact.positions import NoExactAnswer
from arena.exact.tree import GameTree
from arena.nn.policy import PolicyCard
from arena.players.player import Player
from arena.search.budget import Budget
from arena.sim.spec import GameSpec


@dataclass(frozen=True)
class PlayOptions:
    """How the players of one series are to play."""

    generator: torch.Generator
    greedy: bool = False
    move_seconds: float | None = None
    """With none, each kind of player has its usual limit."""
    code: Sequence[str] = ()
    """The encoders that the user has named, and so trusts."""
    backend: Backend = Backend.TORCH


Parser = Callable[[str], "PlayerSource"]


@dataclass(frozen=True)
class PlayerSource(ABC):
    """A parsed PLAYER. Once `read`, it holds its stored files, and can be sent to another rank.

    Only `player` runs the user's code.
    """

    text: str

    usage: ClassVar[str]
    """How it is written, for messages."""
    kind: ClassVar[str] = "policy"
    """As a ladder's JSON gives it."""
    runs_code: ClassVar[bool] = False
    """If so, a stored run that names it is not trusted with it."""
    can_guide: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def parse(cls, text: str, parse_inner: Parser) -> Self | None:
        """None if the text has another form."""

    @abstractmethod
    def player(self, spec: GameSpec, role: str, options: PlayOptions) -> Player: ...

    def searching(self, budget: Budget, spec: GameSpec, role: str, options: PlayOptions) -> Player:
        """A search that it guides, if it `can_guide`."""
        raise NotImplementedError

    def read(self, roles: Sequence[str] = (), any_role: bool = False) -> "PlayerSource":
        """With its stored files. Of a run, it takes the policy for one of those `roles`."""
        return self

    def require_suited(self, spec: GameSpec) -> None:  # noqa: B027
        """Refuse, before any file is read, what the text alone shows to be wrong for that game."""

    def require_sound(self, spec: GameSpec, role: str, code: Sequence[str]) -> None:
        """Refuse it if it could not play that role."""
        self.player(spec, role, PlayOptions(torch.Generator(), code=code))

    @property
    def label(self) -> str:
        """For results."""
        return self.text

    @property
    def short_label(self) -> str:
        """For a league's ladder, where a path would be too long."""
        return self.text[:40]

    @property
    def guide(self) -> "PlayerSource":
        """Itself, without any search."""
        return self

    @property
    def bot(self) -> str | None:
        """The game's bot that it is, if it is one."""
        return None

    def card(self) -> PolicyCard | None:
        return None

    def in_folder(self, folder: Path) -> str:
        """The text for the player that a file in that folder means."""
        return self.text

    def keep_copy(self, policy_file: Path, code: Sequence[str]) -> None:  # noqa: B027
        """Write its stored file there, with its own suffix, so that a run outlives the original."""

    def from_copy(self, path: Path, parse: Parser) -> "PlayerSource":
        """The same player, with the file that `keep_copy` wrote."""
        return parse(str(path.resolve()))

    def mixture(self, tree: GameTree, seat: int, options: PlayOptions) -> Mixture:
        """Its chance of each action throughout the tree."""
        player = self.player(tree.spec, tree.spec.seats[seat].role, options)
        if not player.stateless:
            raise NoExactAnswer(f"{self.label} may remember the match, so its chances cannot be read.")
        return [(strategies.of_fixed_player(seat, player, self.label), 1)]


class InAFile(PlayerSource, ABC):
    """Its text begins with a path."""

    @property
    def short_label(self) -> str:
        return PurePath(self.label).name.removesuffix(".safetensors")[-30:]

    def in_folder(self, folder: Path) -> str:
        return str(folder / Path(self.text).expanduser())
