"""`bot:NAME`: one of the game's own scripted players."""

from typing import Self

from arena.exact import strategies
from arena.exact.best_response import Mixture
from arena.exact.tree import GameTree
from arena.forms.source import Parser, PlayerSource, PlayOptions
from arena.players.player import Bot, Player
from arena.search.budget import Budget
from arena.search.guides import RolloutGuide
from arena.search.player import SearchPlayer
from arena.sim.spec import GameSpec

BOT = "bot:"


class BotSource(PlayerSource):
    usage, kind, can_guide = "bot:NAME", "bot", True

    @classmethod
    def parse(cls, text: str, parse_inner: Parser) -> Self | None:
        return cls(text) if text.startswith(BOT) else None

    @property
    def bot(self) -> str:
        return self.text.removeprefix(BOT)

    def player(self, spec: GameSpec, role: str, options: PlayOptions) -> Player:
        return Bot(spec, self.bot)

    def searching(self, budget: Budget, spec: GameSpec, role: str, options: PlayOptions) -> Player:
        return SearchPlayer(spec, RolloutGuide(self.bot), budget, options.generator, Bot(spec, self.bot))

    def mixture(self, tree: GameTree, seat: int, options: PlayOptions) -> Mixture:
        return [(strategies.of_bot(seat, self.bot), 1)]
