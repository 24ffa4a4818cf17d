"""A game's own scripted players."""

from torch import Tensor

from arena.errors import unknown
from arena.players.player import Player
from arena.sim.setup import Setup
from arena.sim.simulator import Simulator


class Bot(Player):
    def __init__(self, setup: Setup, name: str) -> None:
        super().__init__()
        if name not in setup.bots:
            raise unknown("bot", name, setup.bots)
        self._name = name

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        if not self.idle(wanted):
            sim.submit(rows, wanted, sim.bot_actions(self._name, rows, wanted))
