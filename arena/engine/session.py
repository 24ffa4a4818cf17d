"""GTP's lines: reading commands, and framing their answers."""

import inspect
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import BinaryIO

from arena.engine.commands import Commands, Failure
from arena.errors import InputError
from arena.terminal import printable

CONTROL_CODES = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


def answers(commands: Commands, lines: Iterable[str]) -> Iterator[str]:
    """One for each command, until `quit` or the end of the lines."""
    for line in lines:
        if not (words := CONTROL_CODES.sub("", line).partition("#")[0].split()):
            continue
        number = words.pop(0) if words[0].isascii() and words[0].isdigit() else ""
        try:
            sign, text = "=", _run(commands, words)
        except Failure as failure:
            sign, text = "?", str(failure)
        except InputError as error:  # an empty line would end the answer early
            sign, text = "?", " ".join(str(error).split())
        yield f"{sign}{number} {printable(text)}\n\n"
        if words == ["quit"]:
            return


@contextmanager
def private_stdout() -> Iterator[BinaryIO]:
    """Standard output, while all else that is printed, even by C code or a child, goes to standard error."""
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "wb", buffering=0) as private, redirect_stdout(sys.stderr):
        os.dup2(2, 1)
        yield private


def _run(commands: Commands, words: list[str]) -> str:
    if not words or (command := commands.table.get(words[0])) is None:
        raise Failure("unknown command")
    try:
        inspect.signature(command).bind(*words[1:])
    except TypeError:
        raise Failure("syntax error") from None
    return command(*words[1:]) or ""
