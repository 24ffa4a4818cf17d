"""What each GTP command does."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

from arena.engine.board import Board, Move
from arena.engine.diagram import diagram
from arena.errors import InputError
from arena.forms.source import PlayOptions
from arena.game import GTP
from arena.players.gtp_words import COLOURS, PASS, RESIGN
from arena.sim.spec import GameSpec
from arena.terminal import complain

LARGEST_SIZE = 52  # as in SGF


class Failure(Exception):
    """The message is the error that the controller is sent."""


class Commands:
    """Each command is a method that takes its arguments as text, and returns its answer."""

    def __init__(
        self, open_game: Callable[[Mapping[str, Any]], GameSpec], player: str, options: PlayOptions, seed: int
    ) -> None:
        """`open_game` takes the options that are to differ from the user's."""
        self._open_game, self._changes = open_game, dict[str, Any]()
        self._new_board = partial(Board, player=player, options=options, seed=seed)
        self._board = self._new_board(open_game({}))
        self._marks: list[int] = []
        """How many moves lay on the board before each command that can be undone."""
        self.table: dict[str, Callable[..., str | None]] = {
            "protocol_version": lambda: "2",
            "name": lambda: "Arena",
            "version": lambda: version("selfplay-arena"),
            "known_command": lambda name: str(name in self.table).lower(),
            "list_commands": lambda: "\n".join(self.table),
            "quit": lambda: None,
            "boardsize": self._boardsize,
            "clear_board": self._clear_board,
            "komi": self._komi,
            "play": self._play,
            "genmove": self._genmove,
            "undo": self._undo,
            "showboard": self._showboard,
            "final_score": self._final_score,
            # A player's time is part of its name, as in search:500ms:RUN.
            "time_settings": lambda main, period, stones: None,
            "time_left": lambda colour, seconds, stones: None,
        }

    def close(self) -> None:
        self._board.close()

    def _boardsize(self, size: str, height: str | None = None) -> None:
        """Hex boards send both sides."""
        if (side := _number(size)) != _number(height or size) or side not in range(1, LARGEST_SIZE + 1):
            raise Failure("unacceptable size")
        self._reopen("size", int(side), [])
        self._clear_board()

    def _komi(self, komi: str) -> None:
        if _number(komi) != (self._board.words.protocol.komi or 0):
            self._reopen("komi", _number(komi), self._board.moves)

    def _clear_board(self) -> None:
        self._marks.clear()
        self._board.clear()

    def _play(self, colour: str, move: str) -> None:
        board, seat = self._board, _seat(colour)
        with self._undoable():
            if move.lower() == RESIGN or (move.lower() == PASS and board.is_over):
                return
            self._give_turn(seat)
            if not board.play(seat, board.words.action(seat, move)):
                raise Failure("illegal move")

    def _genmove(self, colour: str) -> str:
        board, seat = self._board, _seat(colour)
        with self._undoable():
            self._give_turn(seat)
            if board.is_over:
                return RESIGN if board.words.action(seat, PASS) is None else PASS
            if not board.is_to_move(seat):
                raise Failure(f"it is not {COLOURS[seat]}'s turn")
            if isinstance(choice := board.choose(seat), str):
                complain(f"The player gave up: it {choice}.")
                return RESIGN
            if not board.play(seat, choice):
                raise Failure(f"the player chose the illegal move {board.words.name(seat, choice)}")
            return board.words.name(seat, choice)

    def _undo(self) -> None:
        if not self._marks:
            raise Failure("cannot undo")
        self._board.take_back(self._marks.pop())

    def _showboard(self) -> str:
        if (picture := diagram(self._board)) is None:
            raise Failure("cannot show the board")
        return f"\n{picture}"

    def _final_score(self) -> str:
        """An unfinished match is scored as if both sides passed now."""
        board, count = self._board, len(self._board.moves)
        for seat in (0, 1, 0):
            board.play_pass(seat)
        is_scored, (black, white) = (
            board.is_over and not board.sim.timed_out[0],
            board.sim.outcomes[0].tolist(),
        )
        board.rewind(count)
        if not is_scored:
            raise Failure("cannot score")
        margin = "" if board.words.protocol.komi is None else f"{abs(black - white):g}"
        return "0" if black == white else f"{'B' if black > white else 'W'}+{margin}"

    def _give_turn(self, seat: int) -> None:
        """GTP lets a colour move twice running, as for a handicap. The other then passes, if it may."""
        if not self._board.is_to_move(seat):
            self._board.play_pass(1 - seat)

    @contextmanager
    def _undoable(self) -> Iterator[None]:
        """A command that fails leaves the position as it was."""
        count = len(self._board.moves)
        try:
            yield
        except (Failure, InputError):
            self._board.rewind(count)
            raise
        self._marks.append(count)
        self._board.tell_players()

    def _reopen(self, key: str, value: float, moves: list[Move]) -> None:
        """With those moves played, and with that value for an option that has the protocol's present one."""
        spec, protocol = self._board.spec, self._board.words.protocol
        if (wanted := replace(protocol, **{key: value})) == protocol:  # type: ignore[arg-type]
            return
        for name in (name for name, each in spec.options.items() if each == getattr(protocol, key)):
            changes = self._changes | {name: int(value) if value == int(value) else value}
            if (board := self._board_under(changes, wanted)) is None:
                continue
            if all(board.play(*move) for move in moves):
                self._board.close()
                self._board, self._changes = board, changes
                return
            board.close()
        complain(f"{spec.id} cannot be played here with {key} {value:g}.")
        raise Failure(f"unacceptable {key}")

    def _board_under(self, changes: Mapping[str, Any], wanted: GTP) -> Board | None:
        spec = None
        with suppress(Exception):  # rules may fail in any way on a value that their options did not rule out
            spec = self._open_game(changes)
        try:
            return self._new_board(spec) if spec and spec.protocol == wanted else None
        except InputError as error:  # the player does not fit
            complain(str(error))
            return None


def _seat(colour: str) -> int:
    for seat, name in enumerate(COLOURS):
        if colour.lower() in (name, name[0]):
            return seat
    raise Failure("syntax error")


def _number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise Failure("syntax error")
