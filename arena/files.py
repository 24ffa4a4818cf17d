"""Reading what users type, and writing so that a crash leaves the old file or the new."""

import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from arena.errors import InputError

PathText = str | os.PathLike[str]

MAX_TEXT_BYTES = 1_000_000
PATIENCE = 10.0  # seconds
WINDOWS_IN_USE = (5, 32)  # access is denied; a sharing violation
TOO_MUCH = "it has brackets nested too deeply, or a number of thousands of digits."


class InUse(PermissionError):
    """Another program keeps the file open, on Windows."""


def read_text(path: Path) -> str:
    """A small UTF-8 file, with or without a byte-order mark and CRLF line ends."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_TEXT_BYTES + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    if len(text) > MAX_TEXT_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_TEXT_BYTES:,} characters.")
    return text


def write_whole(path: Path, content: bytes, keep: Path | None = None) -> None:
    with replacing(path, keep) as file:
        file.write(content)


@contextmanager
def replacing(path: Path, keep: Path | None = None) -> Iterator[BinaryIO]:
    """Replace the file in one step. The old one is first renamed to `keep`, if that is given."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A digest, since the file's own name may already be as long as the disk allows.
    partial = path.with_name(f".{zlib.crc32(os.fsencode(path.name)):08x}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if keep and path.exists():
            _rename(path, keep)
        _rename(partial, path)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None  # a failed write names no file
    finally:
        with suppress(OSError):
            partial.unlink()


def _rename(path: Path, target: Path) -> None:
    """Windows refuses while another program, such as a viewer or a virus scanner, has either file open."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            path.replace(target)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in WINDOWS_IN_USE:
                raise
            if time.monotonic() > deadline:
                raise InUse(error.errno, "another program has it open") from None
            time.sleep(0.05)


def file_name(name: str) -> str:
    """A name that a user chose, as one harmless path component."""
    escaped = "".join(letter if letter.isalnum() else quote(letter, safe="") for letter in name)
    return escaped.replace(".", "%2E")
