"""Why rules do not compile, in plain words and by line, out of the scores of lines that Numba writes.

A helper's faults travel up to its kernel inside the text of its callers' errors.
"""

import json
import linecache
import re
import traceback
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import numba

OURS = (Path(numba.__file__).parent, Path(__file__).parents[1])
PLAINLY = "Write it with simpler steps, such as a loop over numbers."
CAUSES = {
    r"NameError: name '(?P<name>\w+)'": "`{name}` is not defined.",
    r"\(undefined|\[undefined": (
        "nothing shows what an empty list, set or dict holds. Say so where it is made, "
        "as in `seen: set[int] = set()` or `cells: list[tuple[int, int]] = []`."
    ),
    r"Untyped global name '(?P<name>\w+)'.*Unconvertible": (
        "the items of `{name}` are not all of one kind. Make them all numbers, or all alike."
    ),
    r"Untyped global name '(?P<name>\w+)'": (
        "`{name}` cannot be used in compiled rules. Work it out beforehand, or write it with a loop."
    ),
    r"unsupported NumPy function 'numpy.(?P<name>[\w.]+)'": "`np.{name}` does not compile. " + PLAINLY,
    r"Unknown attribute '(?P<name>\w+)' of type Module": "`{name}` does not compile. " + PLAINLY,
    r"Unknown attribute '(?P<name>\w+)' of type (?P<one>[^\n]+)": (
        "{one} has no `{name}` in compiled rules. " + PLAINLY
    ),
    r"Cannot unify (?P<one>.+?) and (?P<two>.+?) for '(?P<name>[A-Za-z_]\w*)": (
        "`{name}` is {one} in one place and {two} in another. Make them alike, or use two names."
    ),
    r"Cannot unify (?P<one>.+?) and (?P<two>.+?) for '": (
        "this is {one} in one case and {two} in another. Make them one kind."
    ),
    r"Can't unify return type from the following types: (?P<all>[^\n]+)": (
        "this function returns {all}. Make every `return` give one kind."
    ),
    r"runaway recursion": "this recursion needs a `return` that does not call itself.",
    r"Invalid use of getiter with parameters \(Tuple": "a loop cannot go through a tuple of mixed kinds.",
    r"Invalid use of getiter with parameters \((?P<one>[^\n]+)\)": (
        "a loop cannot go through {one}. Loop over a range, a list or an array."
    ),
    r"failed to unpack|wrong tuple length": "this does not unpack into that many names.",
    r">>> (text_of|formatted)\((?P<one>[^\n]+?)(, Tuple.*)?\)\n": (
        "{one} cannot be written as a text here. Write its items one by one, as with `join`."
    ),
    r">>> shape\(": "this shape is given too few or too many values, or a number for a text. Use `str()`.",
    r">>> getitem\(Tuple": "a tuple of mixed kinds takes only a written-out index. Make its items alike.",
    r">>> (?:static_)?getitem\((?P<all>[^\n]+)\)": (
        "this indexing does not compile, for {all}. An index is a whole number (use `//`, not `/`), "
        "a slice or an array, and there is at most one for each axis."
    ),
    r">>> (?:static_)?setitem\((?P<all>[^\n]+)\)": (
        "this assignment does not compile, for {all}. Check that the index and the value suit it, "
        "and that it is no constant, table or tuple."
    ),
    r"unexpected keyword argument '(?P<name>\w+)'": "this call cannot take `{name}=`. " + PLAINLY,
    r"missing a required argument|too many positional": "this call has the wrong number of arguments.",
    r"Invalid use of .*?\.(?P<name>\w+) for .*? parameters \((?P<all>[^\n]*)\)": (
        "`{name}` cannot take {all} here. A list or a set holds one kind of item."
    ),
    r">>> (?P<name>\w+)\((?P<all>[^\n]*)\)": "`{name}` does not compile for {all}. " + PLAINLY,
    r"(?:[Cc]annot (?:cast|convert)|No conversion from) (?P<one>.+?) to (?P<two>[^\n:]+)": (
        "{one} is given where {two} is due."
    ),
}
KINDS = {
    r"Optional": "something that may be None",
    r"(reflected )?list": "a list",
    r"(reflected )?set": "a set",
    r"Dict": "a dict",
    r"[a-z ]*array\(\w+, (\d)d": r"an array of \1 axes",
    r"(nested|unaligned )?array": "an array",
    r"Record": "a record",
    r"UniTuple\(.* x (\d+)\)$": r"a tuple of \1",
    r"(Literal\[)?bool": "True or False",
    r"(Literal\[|Int)?u?int|IntEnum": "a whole number",
    r"float": "a float",
    r"unicode|Literal\[str": "a text",
    r"none": "None",
    r"slice": "a slice",
    r"\w+\(.*": "a tuple",
}


class Fault(NamedTuple):
    file: str
    line: int
    cause: str

    def __str__(self) -> str:
        text = linecache.getline(self.file, self.line).strip()
        return (
            f'{self.cause}\n  File "{self.file}", line {self.line}\n    {text}' if self.line else self.cause
        )

    @property
    def is_the_games(self) -> bool:
        return not any(map(Path(self.file).resolve().is_relative_to, OURS))


def packed(faults: Iterable[Fault]) -> str:
    return "".join(f"<fault {json.dumps(fault).encode().hex()}>" for fault in faults)


def unpacked(error: object) -> list[Fault]:
    return [Fault(*json.loads(bytes.fromhex(text))) for text in re.findall(r"<fault (\w+)>", str(error))]


def faults_of(errors: Iterable[Exception], function: Any) -> list[Fault]:
    """A call fails if its callee does, and then only the callee's faults count."""
    code, found = function.__code__, list[Fault]()
    for error in errors:
        line = next(_lines(error, code.co_filename), code.co_firstlineno)
        own = Fault(code.co_filename, line, cause_of(error))
        inner = unpacked(error) or [own]
        # What fails inside one of Arena's own helpers is put down to the game's line that called it.
        found += [
            each if each.is_the_games else each._replace(file=own.file, line=own.line) for each in inner
        ]
    return list({(fault.file, fault.line): fault for fault in reversed(found)}.values())[::-1]


def place_of(error: Exception, codes: Mapping[str, CodeType]) -> tuple[str, int] | None:
    """The innermost of the game's lines that CUDA's compiler names, or else a named function's first."""
    places = [(file, int(line)) for file, line in re.findall(r'File "(.+?)", line (\d+)', str(error))]
    for code in filter(None, map(codes.get, re.findall(r"<function (\w+) ", str(error)))):
        places.append((code.co_filename, next(_lines(error, code.co_filename), code.co_firstlineno)))
    return next((place for place in places if Fault(*place, "").is_the_games), None)


def _lines(error: Exception, file: str) -> Iterator[int]:
    compilers = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    for place in (getattr(each, "loc", None) for each in (error, *reversed(compilers))):
        if getattr(place, "filename", None) == file and place.line:  # type: ignore[union-attr]
            yield place.line  # type: ignore[union-attr]
    yield from map(int, re.findall(rf'{re.escape(Path(file).name)}(?:", line | \(|:)(\d+)', str(error)))


def cause_of(error: Exception) -> str:
    if isinstance(error, KeyError):  # how Numba reports a field that a record lacks
        return f"there is no field or table `{error.args[0]}`. Declare it."
    text = re.sub(r"\x1b\[\d+m|__inner\w*|impl_", "", str(error))
    for pattern, cause in CAUSES.items():
        if found := re.search(pattern, text, re.DOTALL):
            parts = {name: part or "" for name, part in found.groupdict().items()}
            return cause.format(
                **{name: part if name == "name" else _in_words(part) for name, part in parts.items()}
            )
    return f"this does not compile. {PLAINLY}"


def _in_words(kinds: str) -> str:
    """Numba's types, with commas between them."""
    depth, parts = 0, [""]
    for letter in kinds:
        depth += (letter in "([<") - (letter in ")]>")
        parts += [""] if letter == "," and not depth else []
        parts[-1] += "" if letter == "," and not depth else letter
    return " and ".join(
        _kind_in_words(part.strip().rpartition("=")[2] if re.match(r" ?\w+=", part) else part.strip())
        for part in parts
        if part
    )


def _kind_in_words(kind: str) -> str:
    matches = ((re.match(pattern, kind), words) for pattern, words in KINDS.items())
    return next((found.expand(words) for found, words in matches if found), "something else").replace(
        "1 axes", "1 axis"
    )
