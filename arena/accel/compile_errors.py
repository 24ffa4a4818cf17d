"""The cause and the place of a compiler's error, out of the scores of lines that Numba writes."""

import linecache
import re
import traceback
from collections.abc import Callable
from pathlib import Path
from types import CodeType

import numba

LIBRARIES = (Path(numba.__file__).parent, Path(__file__).parents[1])

PLAINER = {
    "Only accept returning of array passed into the function as argument": (
        "a function returns an array, where numbers are due. "
        "In a game with a Move, a bot returns a tuple with a number for each part."
    )
}

CodeFinder = Callable[[str], CodeType | None]
"""A function's code, by the digest in its name."""


def explain(error: Exception, code_of: CodeFinder, cause: str | None = None) -> str:
    """With no `cause`, the error's own first words are given."""
    lines = [line.strip(" >") for line in str(error).splitlines() if line.strip() and "Failed in" not in line]
    cause = cause or " ".join(lines[: 2 if lines and lines[0].endswith(":") else 1])
    cause = PLAINER.get(cause, cause)
    if not (place := _failing_line(error, code_of)):
        return cause
    file, line = Path(place[0]).resolve(), place[1]
    return f'{cause}\n  File "{file}", line {line}\n    {linecache.getline(str(file), line).strip()}'


def _failing_line(error: Exception, code_of: CodeFinder) -> tuple[str, int] | None:
    """The innermost that the game's author wrote or, if Numba names none, the first of that function."""
    text = str(error)
    compilers = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    places = [
        (loc.filename, loc.line)
        for compiler in reversed(compilers)
        if (loc := getattr(compiler, "loc", None)) and loc.line
    ]
    places += [(file, int(line)) for file, line in re.findall(r'File "(.+?)", line (\d+)', text)]
    for code in filter(None, map(code_of, re.findall(r"<function \w+_([0-9a-f]{24}) ", text))):
        named = re.search(rf"{re.escape(Path(code.co_filename).name)}:(\d+)", text)
        places.append((code.co_filename, int(named[1]) if named else code.co_firstlineno))
    return next(
        (place for place in places if not any(map(Path(place[0]).resolve().is_relative_to, LIBRARIES))), None
    )
