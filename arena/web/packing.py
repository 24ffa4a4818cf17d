"""Named pieces of bytes as one text of plain ASCII, which static/unpack.js reads."""

import base64
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.web.compression import compress

LEVELS = 127  # either side of zero


class Packed(NamedTuple):
    text: str
    layout: dict[str, Any]


def pack(
    pieces: Mapping[str, bytes], networks: Mapping[str, Mapping[int, NDArray[np.float32]]], tightly: bool
) -> Packed:
    """The `networks` have each of their constants by its place.

    Packed `tightly`, weights that are multiples of one step become a byte each, and all is compressed.
    """
    runs: list[list[Any]] = [[name, 0, len(piece), 0, 0] for name, piece in pieces.items()]
    content = list(pieces.values())
    for name, constants in networks.items():
        for place, weights in constants.items():
            step = _step(weights) if tightly else 0
            levels = np.rint(weights / step).astype(np.int8) if step else weights.astype("<f4")
            runs.append([name, 4 * place, levels.nbytes, step, weights.shape[-1] if step else 0])
            content.append(levels.tobytes())
    whole = b"".join(content)
    if tightly:
        whole = compress(whole, [(length, width) for _, _, length, _, width in runs])
    # In a page's script, a "<" could begin a tag.
    text = base64.b85encode(whole, pad=True).decode().replace("<", ",")
    return Packed(text, {"runs": runs, "compressed": tightly})


def _step(weights: NDArray[np.float32]) -> float:
    """Of which all are small multiples. 0 if there is none."""
    if not weights.size:
        return 0
    step = float(f"{np.abs(weights).min(where=weights != 0, initial=math.inf):.6g}") if weights.any() else 1.0
    levels = np.rint(weights / step)
    return step if np.abs(levels).max() <= LEVELS and np.allclose(levels * step, weights, 1e-6, 0) else 0
