"""The container of policies and checkpoints: safetensors, with a JSON header, a version and a checksum."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from arena.errors import Damaged, InputError, require_format
from arena.files import write_whole


def write_tensors(
    path: Path, kind: str, version: int, header: Any, tensors: Mapping[str, Tensor], keep: Path | None = None
) -> None:
    stored = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    label = {"kind": kind, "format": version, "header": header, "crc32": _checksum(header, stored)}
    write_whole(path, safetensors.torch.save(stored, {"arena": json.dumps(label)}), keep)


def read_header(path: Path, kind: str, newest: int) -> Any:
    """Without the tensors, and so without the checksum."""
    with _opened(path, kind, newest) as (label, _):
        return label.get("header")


def read_tensors(path: Path, kind: str, newest: int) -> tuple[Any, dict[str, Tensor]]:
    with _opened(path, kind, newest) as (label, file):
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    if label.get("crc32") != _checksum(label.get("header"), tensors):
        raise Damaged(f"{path} is damaged: its content does not match its checksum.")
    return label["header"], tensors


@contextmanager
def _opened(path: Path, kind: str, newest: int) -> Iterator[tuple[dict[str, Any], Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            label = json.loads((file.metadata() or {}).get("arena", "{}"))
            if not isinstance(label, dict) or label.get("kind") != kind:
                raise InputError(f"{path} is not an Arena {kind}.")
            require_format(label.get("format"), newest, path)
            yield label, file
    except InputError:
        raise
    except (OSError, safetensors.SafetensorError, ValueError, RecursionError) as error:
        raise Damaged(f"{path} is damaged, or is not an Arena {kind}: {error}") from None


def _checksum(header: Any, tensors: dict[str, Tensor]) -> int:
    checksum = zlib.crc32(json.dumps(header).encode())
    for name, tensor in sorted(tensors.items()):
        checksum = zlib.crc32(tensor.numpy().data, zlib.crc32(name.encode(), checksum))
    return checksum


def under(section: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Names for a flat file that `within` can take apart again."""
    return {f"{section}/{name}": tensor for name, tensor in tensors.items()}


def within(section: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    prefix = f"{section}/"
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
