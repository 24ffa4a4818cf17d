"""The one rule for a file that a user asks for: it replaces only a file of the kind that is being written."""

import re
from pathlib import Path
from typing import NamedTuple

from arena.errors import InputError

BYTES_READ = 2**20  # from each end


class Kind(NamedTuple):
    name: str
    start: bytes
    """A pattern for the file's first bytes."""
    end: bytes = b""
    """One that is found near its end."""


ONNX = Kind("an earlier ONNX export", rb"\x08.\x12", rb'\x0a\x05arena\x12.{1,4}\{"game"')
PYTHON = Kind("an earlier export", rb'"""A policy exported from Arena')
SCRIPT = Kind(
    "an earlier export", rb"// A game and its player, exported from Arena", rb"module\.exports = arena;\s*\Z"
)
"""One that a user has added their own code to is theirs."""
PAGE = Kind("an earlier page of a game", rb"<!doctype html>\s*<!-- A game exported from Arena")
CSV = Kind("an earlier table of ratings", rb"\xef\xbb\xbf(name,role,kind,elo,|\r\n\Z)")
SEATS_CSV = Kind("an earlier table of matches", rb"\xef\xbb\xbfmatch,seed,ticks,seat,")
REPORT = Kind("an earlier report", rb"<!doctype html>.{0,1000}<title>[^<]* \xc2\xb7 Arena</title>")
POLICY = Kind("a policy", rb'.{8}\{.*?"arena":"\{\\"kind\\": \\"policy\\"')
FILMS = {
    ".png": Kind("a PNG picture", rb"\x89PNG"),
    ".gif": Kind("a GIF", rb"GIF8"),
    ".mp4": Kind("an MP4 video", rb".{4}ftyp"),
    ".html": Kind("an earlier page of replays", rb"<!doctype html>\s*<!-- Replays exported from Arena"),
}


def require_replaceable(path: Path, kind: Kind) -> None:
    """Call it before the work begins. No command reads the kind that it writes, so no input passes."""
    if path.exists() and not (path.is_file() and _is_of_kind(path, kind)):
        raise InputError(f"{path} already exists, and is not {kind.name}. Choose another name.")


def _is_of_kind(path: Path, kind: Kind) -> bool:
    """An empty file has nothing to lose."""
    with path.open("rb") as file:
        start = file.read(BYTES_READ)
        file.seek(max(path.stat().st_size - BYTES_READ, 0))
        end = file.read()
    return not start or bool(re.match(kind.start, start, re.DOTALL) and re.search(kind.end, end, re.DOTALL))
