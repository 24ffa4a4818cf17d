"""An outside GTP engine as a player. A few of its processes serve any number of matches."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor

from arena.errors import InputError
from arena.players.gtp_words import COLOURS, RESIGN, SYNONYMS, Words
from arena.players.player import Player
from arena.players.process import NoAnswer
from arena.players.program import PROGRAM, runnable, start
from arena.sim.history import History, extends
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec

USUAL_MOVE_SECONDS = 10.0
START_UP_SECONDS = 30.0  # for its first answer, before which it may load a network
MOST_PROCESSES = 4


class Fault(Exception):
    """The engine answered, but not as it should. The message says what it did."""


class Engine:
    """One process, and the moves that are on its board."""

    def __init__(self, command: list[str], words: Words, seconds: float) -> None:
        self._words, self._seconds = words, seconds
        self._board: History = []
        self._has_answered = False
        self._conversation = start(command, lambda line: line.startswith((b"=", b"?")))

    def clear(self) -> None:
        protocol = self._words.protocol
        self._ask(f"boardsize {protocol.size}")
        self._ask("clear_board")
        if protocol.komi is not None:
            self._ask(f"komi {protocol.komi:g}")
        self._board = []

    def choose(self, history: History, seat: int) -> int | None:
        """Its move after that history, or None if it resigns."""
        if not extends(history, self._board):
            self.clear()
        for tick in history[len(self._board) :]:
            for mover, (action,) in tick:
                self._play(COLOURS[mover], self._words.name(mover, int(action)))
        self._board = list(history)
        answer = self._ask(f"genmove {COLOURS[seat]}")
        if answer.lower() == RESIGN:
            return None
        if (chosen := self._words.action(seat, answer)) is None:
            raise Fault(f"answered {answer[:60]!r}, which is no move")
        self._board.append(((seat, (chosen,)),))
        return chosen

    def end(self) -> None:
        self._conversation.end()

    def _play(self, colour: str, move: str) -> None:
        try:
            self._ask(f"play {colour} {move}")
        except Fault:
            if move.lower() not in SYNONYMS:
                raise
            self._ask(f"play {colour} {SYNONYMS[move.lower()]}")

    def _ask(self, command: str) -> str:
        seconds = self._seconds + START_UP_SECONDS * (not self._has_answered)
        answer, self._has_answered = self._conversation.ask(f"{command}\n", seconds), True
        if answer.startswith("?"):
            raise Fault(f"refused '{command}', saying {answer[1:].strip()[:60]!r}")
        return answer[1:].strip()


class GtpPlayer(Player):
    """Where it holds more seats than it has processes, a process changes boards by replaying the moves."""

    most_matches = 1  # so that an engine that thinks between turns cannot eat into another's time
    needs_history = True

    def __init__(self, spec: GameSpec, command: str, move_seconds: float | None) -> None:
        super().__init__()
        self._words, self._name, self._command = Words(spec), PROGRAM + command, runnable(command)
        self._seconds = move_seconds or USUAL_MOVE_SECONDS
        self._seated: dict[int, Engine] = {}
        self._idle: list[Engine] = []
        self._has_worked = self._stays_ready = False

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        wanted = self.stand_in_without_history(sim, rows, wanted & ~sim.resigned.take(rows))
        for row in rows[wanted].tolist():
            sim.keep_to_deadline()
            try:
                self._move(sim, row)
            except (Fault, NoAnswer) as fault:
                self._idle.append(self._seated.pop(row))  # so that its board is cleared before any more
                if isinstance(fault, NoAnswer):  # a late answer would be taken for the next
                    self._idle.pop().end()
                if not self._has_worked:
                    raise InputError(f"{self._name} cannot play {sim.spec.id} by GTP: it {fault}.") from None
                self.forfeit(sim, row, str(fault))

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        for row in [row for row in self._seated if sim.over[row // len(COLOURS)]]:
            self._idle.append(self._seated.pop(row))

    @contextmanager
    def kept_ready(self) -> Iterator[None]:
        self._stays_ready = True
        try:
            yield
        finally:
            self._stays_ready = False
            self.close()

    def close(self) -> None:
        while self._seated:
            self._idle.append(self._seated.popitem()[1])
        while self._idle and not self._stays_ready:
            self._idle.pop().end()

    def _move(self, sim: Simulator, row: int) -> None:
        match, seat = divmod(row, len(COLOURS))
        if row not in self._seated:
            self._seat(row)
        action = self._seated[row].choose(sim.history(match) or [], seat)
        if action is None:
            self.forfeit(sim, row, "resigned")
        elif sim.record(match).legal[seat, action] or sim.spec.plays_illegal_actions:
            sim.actions[match, seat] = action
        else:
            raise Fault(f"answered with the illegal move {self._words.name(seat, action)!r}")

    def _seat(self, row: int) -> None:
        """The board to give up is the one taken last, so that the others keep their processes."""
        if self._idle or len(self._seated) >= MOST_PROCESSES:
            self._seated[row] = self._idle.pop() if self._idle else self._seated.popitem()[1]
            try:
                self._seated[row].clear()
                return
            except NoAnswer:  # it ended after its last move, which is no fault in this match
                self._seated.pop(row).end()
        self._seated[row] = Engine(self._command, self._words, self._seconds)
        self._seated[row].clear()
        self._has_worked = True
