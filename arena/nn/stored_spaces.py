"""Gymnasium's spaces as JSON, for policy files."""

import math
from typing import Any, Literal, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from arena.schema import Table
from arena.sim.layouts import LaidOutBox, LayoutTable
from arena.sim.spaces import Space

MOST_NUMBERS = 2**26

Bounds = float | list[float | None] | None
"""One for all the numbers, or one each. Null is no bound."""


class _Shaped(Table):
    shape: tuple[NonNegativeInt, ...]

    @model_validator(mode="after")
    def _not_vast(self) -> Self:
        if math.prod(self.shape) > MOST_NUMBERS:
            raise ValueError(f"a space may have at most {MOST_NUMBERS:,} numbers.")
        return self


class BoxSpace(_Shaped):
    type: Literal["box"] = "box"
    dtype: str = Field(pattern=r"^(bool|u?int(8|16|32|64)|float(16|32|64))$")
    low: Bounds = None
    high: Bounds = None
    layout: LayoutTable | None = None

    def build(self) -> Space:
        dtype = np.dtype(self.dtype)
        widest: Any = (-np.inf, np.inf)
        if dtype.kind != "f":
            widest = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        low, high = (self._filled(*pair) for pair in zip((self.low, self.high), widest, strict=True))
        box: Space = spaces.Box(low, high, self.shape, dtype.type)
        return LaidOutBox(box, self.layout.build(self.shape)) if self.layout else box

    def _filled(self, bounds: Bounds, unbounded: Any) -> np.ndarray:
        listed = bounds if isinstance(bounds, list) else [bounds]
        values = np.array([unbounded if bound is None else bound for bound in listed], self.dtype)
        return np.broadcast_to(values, math.prod(self.shape)).reshape(self.shape)


class DiscreteSpace(Table):
    type: Literal["discrete"] = "discrete"
    n: PositiveInt
    start: int = 0

    def build(self) -> Space:
        return spaces.Discrete(self.n, start=self.start)


class MultiDiscreteSpace(_Shaped):
    type: Literal["multi_discrete"]
    counts: list[PositiveInt]
    starts: list[int]

    def build(self) -> Space:
        counts, starts = (np.reshape(values, self.shape) for values in (self.counts, self.starts))
        return spaces.MultiDiscrete(counts, start=starts)


class MultiBinarySpace(_Shaped):
    type: Literal["multi_binary"]

    def build(self) -> Space:
        return spaces.MultiBinary(self.shape)


class DictSpace(Table):
    type: Literal["dict"]
    items: "list[tuple[int | str, StoredSpace]]"

    def build(self) -> Space:
        items: Any = [(key, space.build()) for key, space in self.items]
        return spaces.Dict(items)


class TupleSpace(Table):
    type: Literal["tuple"]
    items: "list[StoredSpace]"

    def build(self) -> Space:
        return spaces.Tuple([space.build() for space in self.items])


StoredSpace = BoxSpace | DiscreteSpace | MultiDiscreteSpace | MultiBinarySpace | DictSpace | TupleSpace


def store(space: Any) -> StoredSpace:
    match space:
        case spaces.Box():
            low, high = _bounds(space.low), _bounds(space.high)
            layout = LayoutTable.of(space) if isinstance(space, LaidOutBox) else None
            return BoxSpace(shape=space.shape, dtype=str(space.dtype), low=low, high=high, layout=layout)
        case spaces.Discrete():
            return DiscreteSpace(n=int(space.n), start=int(space.start))
        case spaces.MultiDiscrete():
            counts, starts = space.nvec.ravel().tolist(), space.start.ravel().tolist()
            return MultiDiscreteSpace(type="multi_discrete", shape=space.shape, counts=counts, starts=starts)
        case spaces.MultiBinary():
            return MultiBinarySpace(type="multi_binary", shape=space.shape)
        case spaces.Dict():
            return DictSpace(type="dict", items=[(key, store(part)) for key, part in space.items()])
    return TupleSpace(type="tuple", items=[store(part) for part in space])


def _bounds(array: np.ndarray) -> Bounds:
    values = array.astype(float).ravel()
    values = values[:1] if (values == values[:1]).all() else values
    # The limits of a 64-bit integer mean no bound, and are not exact as floats.
    limit = np.inf if array.dtype.kind == "f" else 2.0**62
    bounds = [value if abs(value) < limit else None for value in values.tolist()]
    return bounds[0] if len(bounds) == 1 else bounds
