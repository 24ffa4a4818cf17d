"""A network's forward pass as a list of calls of `layers`, with a place for each weight and each feature."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.accel.wasm import layers


class Span(NamedTuple):
    at: int
    size: int

    def part(self, first: int, size: int) -> "Span":
        return Span(self.at + first, size)


class Program:
    def __init__(self) -> None:
        self.size = 0
        self.constants: dict[int, NDArray[np.float32]] = {}
        """By their places."""
        self._calls: list[tuple[Callable[..., None], tuple[Any, ...]]] = []
        self._scratch = Span(0, 0)

    def function(self) -> Callable[[Any], None]:
        """Of the array of `size` numbers."""
        lines = "".join(f"\n    {layer.__name__}(numbers, {repr(given)[1:]}" for layer, given in self._calls)
        scope: dict[str, Any] = vars(layers) | {"__name__": __name__, "inf": math.inf}
        exec(compile(f"def forward(numbers):{lines}", layers.__file__, "exec"), scope)
        return scope["forward"]  # type: ignore[no-any-return]

    def reserve(self, size: int) -> Span:
        span = Span(self.size, int(size))
        self.size += (span.size + layers.SLACK + 15) // 16 * 16
        return span

    def scratch(self, size: int) -> int:
        """Layers share it, so that it stays in the cache."""
        self._scratch = self._scratch if size <= self._scratch.size else self.reserve(size)
        return self._scratch.at

    def constant(self, values: Any) -> Span:
        array = np.array(
            values.numpy(force=True) if hasattr(values, "numpy") else values, np.float32, order="C"
        )
        span = self.reserve(array.size)
        self.constants[span.at] = array
        return span

    def call(self, layer: Callable[..., None], *given: Any) -> None:
        self._calls.append((layer, tuple(each.at if isinstance(each, Span) else each for each in given)))

    def apply(self, layer: Callable[..., None], source: Span, *given: Any, size: int | None = None) -> Span:
        """For a layer of `(numbers, out, size, source, ...)`."""
        out = self.reserve(source.size if size is None else size)
        if out.size:
            self.call(layer, out, out.size, source, *given)
        return out

    def add(self, source: Span, other: Span) -> Span:
        return self.apply(layers.add, source, other, other.size)

    def multiply(self, source: Span, other: Span) -> Span:
        return self.apply(layers.multiply, source, other, other.size)

    def scale(self, source: Span, factor: float) -> Span:
        return (
            source if factor == 1 else self.multiply(source, self.constant([factor] * min(source.size, 16)))
        )

    def relu(self, source: Span) -> Span:
        return self.apply(layers.clip, source, 0.0, math.inf)

    def gather(self, source: Span, order: Any) -> Span:
        order = np.ravel(order)
        is_as_it_was = np.array_equal(order, np.arange(source.size))
        return (
            source
            if is_as_it_was
            else self.apply(layers.gather, source, self.constant(order), size=len(order))
        )

    def join(self, *parts: Span, out: Span | None = None) -> Span:
        parts = tuple(part for part in parts if part.size)
        if len(parts) == 1 and out is None:
            return parts[0]
        out, first = out or self.reserve(sum(part.size for part in parts)), 0
        for part in parts:
            self.call(layers.copy, out.at + first, part.size, part)
            first += part.size
        return out

    def convolve(
        self,
        source: Span,
        shape: tuple[int, int, int],
        weights: Span,
        bias: Span | None = None,
        kernel: tuple[int, int] = (1, 1),
        stride: tuple[int, int] = (1, 1),
        padding: tuple[int, int] = (0, 0),
    ) -> Span:
        outputs = bias.size if bias else weights.size // (shape[2] * math.prod(kernel))
        sides = ((shape[axis] + 2 * padding[axis] - kernel[axis]) // stride[axis] + 1 for axis in (0, 1))
        out, scratch = self.reserve(math.prod(sides) * outputs), self.scratch(3 * source.size + 2)
        bias = bias or self.reserve(outputs)
        self.call(
            layers.convolve, out, source, weights, bias, scratch, shape, outputs, kernel, stride, padding
        )
        return out

    def linear(self, source: Span, weight: Any, bias: Any = None) -> Span:
        """Of each row of the source, by torch's weights of (outputs, inputs)."""
        inputs = weight.shape[1]
        shape = source.size // inputs if inputs else 1, 1, inputs
        return self.convolve(
            source, shape, self.constant(weight.T), None if bias is None else self.constant(bias)
        )
