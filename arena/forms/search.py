"""`search:BUDGET:PLAYER`: a search that another player guides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from arena.errors import InputError
from arena.exact.best_response import Mixture
from arena.exact.positions import NoExactAnswer
from arena.exact.tree import GameTree
from arena.forms.source import Parser, PlayerSource, PlayOptions
from arena.nn.policy import PolicyCard
from arena.players.player import Player
from arena.runs.policies import SEARCH
from arena.search.budget import Budget
from arena.search.guides import require_searchable
from arena.sim.spec import GameSpec


@dataclass(frozen=True)
class SearchSource(PlayerSource):
    budget: Budget
    inner: PlayerSource

    usage, kind = "search:BUDGET:PLAYER", "search"

    @classmethod
    def parse(cls, text: str, parse_inner: Parser) -> Self | None:
        if not text.startswith(SEARCH):
            return None
        budget, _, guide = text.removeprefix(SEARCH).partition(":")
        if not guide:
            raise InputError(
                f"{text} needs a budget and a guide, as in search:600:RUN or search:10ms:bot:random."
            )
        source = cls(text, Budget.parse(budget), parse_inner(guide))
        if not source.inner.can_guide or guide.endswith(".py"):
            raise InputError(
                f"{guide} cannot guide a search. A policy can, and so can one of the game's bots."
            )
        return source

    def require_suited(self, spec: GameSpec) -> None:
        self.inner.require_suited(require_searchable(spec))

    def read(self, roles: Sequence[str] = (), any_role: bool = False) -> Self:
        return replace(self, inner=self.inner.read(roles, any_role))

    def player(self, spec: GameSpec, role: str, options: PlayOptions) -> Player:
        return self.inner.searching(self.budget, require_searchable(spec), role, options)

    @property
    def short_label(self) -> str:
        return self._prefix + self.inner.short_label

    @property
    def guide(self) -> PlayerSource:
        return self.inner

    def card(self) -> PolicyCard | None:
        return self.inner.card()

    def in_folder(self, folder: Path) -> str:
        return self._prefix + self.inner.in_folder(folder)

    def keep_copy(self, policy_file: Path, code: Sequence[str]) -> None:
        self.inner.keep_copy(policy_file, code)

    def from_copy(self, path: Path, parse: Parser) -> Self:
        return replace(self, inner=self.inner.from_copy(path, parse))

    def mixture(self, tree: GameTree, seat: int, options: PlayOptions) -> Mixture:
        raise NoExactAnswer("a search's chances cannot be read.")

    @property
    def _prefix(self) -> str:
        return self.text.removesuffix(self.inner.text)
