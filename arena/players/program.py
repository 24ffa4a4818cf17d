"""An outside program as a player: one process a seat a match, spoken to in the game's text protocol."""

import os
import shlex
import shutil
from collections.abc import Callable

from torch import Tensor

from arena.errors import InputError
from arena.game import TextProtocol
from arena.players.player import Player
from arena.players.process import Conversation, NoAnswer
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec

USUAL_MOVE_SECONDS = 1.0
START_UP_SECONDS = 2.0  # on top of the first move's time

PROGRAM = "cmd:"


def command_words(command: str) -> list[str]:
    """As a shell would split them. No shell runs."""
    try:
        return shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise InputError(f"{PROGRAM}{command}: {error}.") from None


class Program(Player):
    most_matches = 1  # so that a program that thinks between turns cannot eat into another's time

    def __init__(self, spec: GameSpec, command: str, move_seconds: float | None) -> None:
        super().__init__()
        if not isinstance(spec.protocol, TextProtocol):
            raise InputError(f"{spec.id} has no text protocol, so programs cannot play it.")
        self._protocol, self._move_seconds = spec.protocol, move_seconds or USUAL_MOVE_SECONDS
        self._command = runnable(command)
        self._running: dict[int, Conversation] = {}

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        for row in rows[wanted & ~sim.resigned.take(rows)].tolist():
            index, seat = divmod(row, len(sim.spec.seats))
            match, seconds = sim.record(index), self._move_seconds
            if row not in self._running:
                self._running[row] = start(self._command)
                seconds += START_UP_SECONDS
            try:
                answer = self._running[row].ask(self._protocol.prompt(match, seat), seconds)
                action = self._protocol.parse(match, seat, answer)
                exists = 0 <= action < sim.spec.actions(sim.spec.seats[seat].role).flags
                if not (exists and (match.legal[seat, action] or sim.spec.plays_illegal_actions)):
                    raise ValueError(f"answered with the illegal move {answer!r}")
                sim.actions[index, seat] = action
            except (NoAnswer, ValueError) as fault:
                self.forfeit(sim, row, str(fault))

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        finished = (sim.done | sim.resigned | sim.over[:, None]).take(rows)
        for row in self._running.keys() & rows[finished].tolist():
            self._running.pop(row).end()

    def close(self) -> None:
        while self._running:
            self._running.popitem()[1].end()


def start(command: list[str], is_answer: Callable[[bytes], bool] = bool) -> Conversation:
    try:
        return Conversation(command, is_answer)
    except OSError as error:
        raise InputError(f"cannot start {command[0]}: {error.strerror}.") from None


def runnable(command: str) -> list[str]:
    """Its words, if there is such a program."""
    if shutil.which(command):  # a program's path alone, spaces and all
        return [command]
    words = command_words(command)
    if not words or shutil.which(words[0]) is None:
        raise InputError(
            f"cmd:{command}: there is no such program, or it is not executable. "
            'Give a whole command, such as "cmd:./bot" or "cmd:python bot.py".'
        )
    return words
