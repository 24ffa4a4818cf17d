"""One match that a controller moves in, with a player to ask."""

from contextlib import ExitStack

import torch

from arena.forms.source import PlayOptions
from arena.forms.table import resolve_player
from arena.players.gtp_words import PASS, Words
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.spec import GameSpec

Move = tuple[int, int]
"""A seat and its action."""


class Board:
    def __init__(self, spec: GameSpec, player: str, options: PlayOptions, seed: int) -> None:
        self.spec, self.words, self._seed = spec, Words(spec), seed
        self._players = {role: resolve_player(player, spec, role, options) for role in spec.roles}
        self.sim = make_simulator(spec, 1, CPU)
        self.sim.keep_history(True)
        self.moves: list[Move] = []
        self._stack = ExitStack()
        for each in self._players.values():
            self._stack.enter_context(each.kept_ready())
            self._stack.callback(each.close)
        self.rewind(0)

    @property
    def is_over(self) -> bool:
        return bool(self.sim.over[0])

    def is_to_move(self, seat: int) -> bool:
        return bool(self.sim.acting[0, seat]) and not self.is_over

    def play(self, seat: int, action: int | None) -> bool:
        """False, with nothing played, if it is not legal now."""
        if action is None or not (self.is_to_move(seat) and self.sim.record(0).legal[seat, action]):
            return False
        self.sim.actions[0, seat] = action
        self.sim.step()
        self.moves.append((seat, action))
        return True

    def play_pass(self, seat: int) -> bool:
        return self.play(seat, self.words.action(seat, PASS))

    def tell_players(self) -> None:
        """Of the moves since the last call. Moves that were only tried are never told."""
        for role, player in self._players.items():
            player.after_tick(self.sim, torch.from_numpy(self.spec.plays(role).nonzero()[0]))

    @torch.no_grad()
    def choose(self, seat: int) -> int | str:
        """The player's action or, if it gives up, why. Nothing is played."""
        player = self._players[self.spec.seats[seat].role]
        player.forfeits.clear()
        player.act(self.sim, torch.tensor([seat]), torch.tensor([True]))
        self.sim.resigned.zero_()  # the controller decides whether the match goes on
        return next(iter(player.forfeits), int(self.sim.actions[0, seat, 0]))

    def rewind(self, count: int) -> None:
        """To the position after that many moves. Players keep what they remember."""
        moves, notes, self.moves, self.sim.notes = self.moves[:count], self.sim.notes, [], {}
        self.sim.restart(torch.ones_like(self.sim.over), torch.tensor([self._seed]))
        self.sim.notes = notes
        for move in moves:
            self.play(*move)

    def take_back(self, count: int) -> None:
        """As `rewind`, and the players forget the match."""
        for player in self._players.values():
            player.close()
        self.sim.notes.clear()
        self.rewind(count)

    def clear(self) -> None:
        """Each match has a seed of its own, or a bot would play them all alike."""
        self._seed = (self._seed + bool(self.moves)) % 2**63
        self.take_back(0)

    def close(self) -> None:
        self._stack.close()
