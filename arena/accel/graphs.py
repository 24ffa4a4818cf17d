"""Recording work on a GPU once, and replaying it as a CUDA graph."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from types import MethodType
from typing import Any
from weakref import WeakMethod

import torch
from torch import Tensor

from arena.errors import summary
from arena.garbage import paused_collector

Work = Callable[..., Sequence[Tensor]]


class CudaRecorder:
    """A graph is recorded on a stream of its own, where the work must have run once before."""

    @staticmethod
    def rehearse(work: Callable[[], Sequence[Tensor]]) -> Sequence[Tensor]:
        usual, aside = torch.cuda.current_stream(), _side_stream()
        aside.wait_stream(usual)
        with torch.cuda.stream(aside):
            outputs = work()
        usual.wait_stream(aside)
        return outputs

    @staticmethod
    def record(
        work: Callable[[], Sequence[Tensor]], generator: torch.Generator
    ) -> tuple[Callable[[], None], Sequence[Tensor]]:
        """Nothing runs until the first of these is called. It then fills the second."""
        graph = torch.cuda.CUDAGraph()
        generators = generator, torch.cuda.default_generators[torch.cuda.current_device()]
        states = [each.clone_state() for each in generators]
        graph.register_generator_state(generator)
        try:
            # The outer stream puts the usual one back even if ending the capture fails.
            with (
                paused_collector(),  # freeing an older graph would spoil the capture
                _own_workspace(),
                torch.cuda.stream(_side_stream()),
                torch.cuda.graph(graph, stream=_side_stream(), capture_error_mode="thread_local"),
            ):
                outputs = work()
        except Exception:
            for each, state in zip(generators, states, strict=True):
                each.graphsafe_set_state(state)  # torch may have left its own marked as capturing
            raise
        return graph.replay, outputs


@contextmanager
def _own_workspace() -> Iterator[None]:
    """Graphs of one stream would share its cuBLAS workspace, which destroying any of them frees.

    With none to hand, cuBLAS takes a new one from the graph's own memory, which lasts as long as the graph.
    """
    torch._C._cuda_clearCublasWorkspaces()
    try:
        yield
    finally:
        torch._C._cuda_clearCublasWorkspaces()


@cache
def _side_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()


RECORDERS = {"cuda": CudaRecorder}


class Graphed:
    """Calls `work(*inputs)`, as a graph from the second call in a row with the same layout and shapes.

    So the work must change only tensors, in place, and use no Python value that `layout` leaves out.
    """

    def __init__(self, work: Work, generator: torch.Generator | None) -> None:
        """With no generator, or on a device without graphs, it is a plain call."""
        # Held strongly, its owner's method would keep the owner's memory until the next garbage collection.
        self._held: Callable[[], Any] = WeakMethod(work) if isinstance(work, MethodType) else lambda: work
        self._generator = generator
        self._recorder = RECORDERS.get(generator.device.type) if generator else None
        self._signature: Hashable = None
        self._replay: Callable[[], None] | None = None
        self.obstacle = ""
        """Why recording failed, if it did."""

    @property
    def records(self) -> bool:
        return self._recorder is not None

    @property
    def _work(self) -> Work:
        work: Work = self._held()
        return work

    def __call__(self, layout: Hashable, *inputs: Tensor) -> Sequence[Tensor]:
        """The outputs are valid until the next call."""
        if self._recorder is None or self._generator is None:
            return self._work(*inputs)
        signature = layout, *(part.shape for part in inputs)
        if signature != self._signature:
            self._signature, self._replay = signature, None
            return self._recorder.rehearse(lambda: self._work(*inputs))
        if self._replay is None:
            self._inputs = [part.clone() for part in inputs]
            try:
                self._replay, self._outputs = self._recorder.record(
                    lambda: self._work(*self._inputs), self._generator
                )
            except Exception as error:  # torch, the driver and Numba each raise their own kinds
                self._recorder, self.obstacle = None, summary(error)
                return self._work(*inputs)
        for fixed, part in zip(self._inputs, inputs, strict=True):
            fixed.copy_(part)
        self._replay()
        return self._outputs
