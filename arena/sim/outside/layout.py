"""What an env looks like, and the arrays that its matches share with the process that plays them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.sim.actions import Actions
from arena.sim.masks import MaskSource
from arena.sim.spaces import Space, leaves


@dataclass(frozen=True)
class Layout:
    api: str
    agents: list[Any]
    observations: list[Space]
    """Each seat's, without its mask."""
    actions: list[Actions]
    text_fields: list[str]
    """Keys of the observations that no network sees."""
    state: Space | None
    training_mode: str | None
    filming_mode: str | None
    """Render modes."""
    canvas: tuple[float, float] | None
    why_no_pictures: str
    mask_source: MaskSource | None

    @cached_property
    def kinds(self) -> list[int]:
        """For each seat, the first that observes in the same space. They share arrays."""
        return [self.observations.index(space) for space in self.observations]


@dataclass(frozen=True)
class Terms:
    """How matches are run and judged."""

    teams: list[int]
    outcome: str
    metrics: list[str]
    max_ticks: int
    reuse: bool
    """Whether an env may play one match after another."""


class Block:
    """Arrays of (matches, ...), in one file that every process maps. With no file, they are private."""

    def __init__(self, layout: Layout, terms: Terms, matches: int, file: Path | None) -> None:
        seats = matches, len(layout.agents)
        shapes: dict[Any, tuple[tuple[int, ...], Any]] = {
            "restart": ((matches,), np.bool_),
            "seeds": ((matches,), np.int64),
            "ticks": ((matches,), np.int32),
            "actions": ((*seats, max(actions.width for actions in layout.actions)), np.float64),
            "legal": ((*seats, max(actions.flags for actions in layout.actions)), np.bool_),
            "metrics": ((*seats, len(terms.metrics)), np.float32),
        }
        shapes |= dict.fromkeys(("over", "timed_out", "staggered"), ((matches,), np.bool_))
        shapes |= dict.fromkeys(("resigned", "acting", "done"), (seats, np.bool_))
        shapes |= dict.fromkeys(("rewards", "returns", "outcomes"), (seats, np.float32))
        spaces = {kind: (seats, layout.observations[kind]) for kind in layout.kinds}
        parts = spaces | ({"state": ((matches,), layout.state)} if layout.state is not None else {})
        for owner, (first_axes, space) in parts.items():
            shapes |= {(owner, leaf.path): ((*first_axes, *leaf.shape), leaf.dtype) for leaf in leaves(space)}

        sizes = [int(np.prod(shape)) * np.dtype(dtype).itemsize for shape, dtype in shapes.values()]
        starts = np.cumsum([0, *(size + -size % 64 for size in sizes)]).tolist()
        if file is None:
            memory = np.zeros(starts[-1], np.uint8)
        else:
            memory = np.asarray(np.memmap(file, mode="r+" if file.exists() else "w+", shape=starts[-1]))
        self.arrays: dict[Any, NDArray[Any]] = {
            name: memory[start : start + size].view(dtype).reshape(shape)
            for (name, (shape, dtype)), start, size in zip(shapes.items(), starts, sizes, strict=False)
        }
        self.parts = {
            owner: [self.arrays[owner, leaf.path] for leaf in leaves(space)]
            for owner, (_, space) in parts.items()
        }
        """The observations of each kind of seat, and the "state"."""
