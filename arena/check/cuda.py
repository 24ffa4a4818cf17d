"""Advice on the fast way: whether a game could run on CUDA, which lines prevent it, and their cost."""

import linecache
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

import numba

from arena.accel.allocations import counting_allocations, seconds_an_allocation
from arena.accel.compile_errors import Fault, place_of
from arena.check.compiling import compilations
from arena.errors import summary
from arena.sim.compiled.backends import CudaWithoutGpu
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU, trace
from arena.sim.factory import make_simulator
from arena.sim.random_play import RandomPlay

MATCHES, TICKS = 256, 64
MOST_LINES_SHOWN = 8


@dataclass(frozen=True)
class CudaAdvice:
    can_run: bool | None
    """None if that could not be tried."""
    lines: list[Fault] = field(default_factory=list)
    """Those that prevent it."""
    allocations_per_tick: float = 0
    """Of one match, with its default views."""
    share_allocating: float = 0
    """Of the time that those ticks take on this CPU."""

    not_tried: str = ""

    def as_json(self) -> dict[str, Any]:
        costs = {"allocations_per_tick": self.allocations_per_tick, "share_allocating": self.share_allocating}
        return {"can_run": self.can_run, "lines": [line._asdict() for line in self.lines]} | costs

    def in_words(self) -> list[str]:
        if self.can_run is None:
            return [f"No line rules out CUDA, but compiling for it was not tried: {self.not_tried}."]
        if self.can_run:
            return ["It can also run on CUDA."]
        shown = [
            f"  {file}:{line}: {cause}: {linecache.getline(file, line).strip():.70}"
            for file, line, cause in self.lines[:MOST_LINES_SHOWN]
        ]
        more = len(self.lines) - len(shown)
        cost = (
            f"On a CPU, a tick allocates {self.allocations_per_tick:,.1f} times, which takes about "
            f"{self.share_allocating:.0%} of its time."
        )
        return [
            "It is simulated on the CPU, even beside a GPU. That is no fault. CUDA cannot run these lines:",
            *shown,
            *[f"  and {more} more, which --json lists"] * bool(more),
            *[cost] * bool(self.allocations_per_tick),
        ]


def cuda_advice(spec: CompiledSpec) -> CudaAdvice:
    lines = _cpu_only_lines(spec)
    if not lines and (obstacle := spec.why_not_on_a_gpu()):
        return CudaAdvice(None, not_tried=obstacle)
    if not lines and find_spec("numba_cuda") is None:
        return CudaAdvice(None, not_tried="it needs the `cuda` extra, though no GPU")
    codes = {}
    try:
        if not lines:
            with spec.through(CudaWithoutGpu) as backend:
                codes = backend.codes
                trace(spec, CPU, list(spec.bots), matches=1, ticks=len(spec.bots))
            return CudaAdvice(True)
    except Exception as error:  # the compiler and the linker each raise their own kinds
        if (place := place_of(error, codes)) is None:
            return CudaAdvice(None, not_tried=summary(error))
        lines = [Fault(*place, "CUDA's compiler refuses it")]
    return CudaAdvice(False, lines, *_cost_of_allocating(spec))


def _cpu_only_lines(spec: CompiledSpec) -> list[Fault]:
    """Only compiling notes them, so helpers that came from the cache are compiled again, short of linking."""
    found = set()
    for work in compilations(spec):
        helpers = work.backend.helpers(work.body)
        helpers[0].compile((numba.intp, work.signature[0]))
        for helper in helpers:
            notes = (
                note
                for each in helper.overloads.values()
                for note in each.metadata.get("cpu_only", {}).items()
            )
            found |= {Fault(helper.py_func.__code__.co_filename, *note) for note in notes}
    return sorted({fault[:2]: fault for fault in sorted(found) if fault.is_the_games}.values())


def _cost_of_allocating(spec: CompiledSpec) -> tuple[float, float]:
    """Allocations a tick, and their share of its time, at what one costs alone."""
    sim = make_simulator(spec, min(MATCHES, spec.most_matches), CPU)
    views = {spec.view(role) for role in spec.roles}

    def play_for(ticks: int) -> None:
        for _ in range(ticks):
            list(play.observations(views))
            play.step()
            play.restart_finished()

    play = RandomPlay(sim)
    play_for(1)  # constants are built at their first use
    before = sim.seconds
    play_for(TICKS)
    seconds, play = sim.seconds - before, RandomPlay(sim)
    with counting_allocations() as count:
        play_for(TICKS)
    return count() / TICKS / sim.matches, min(count() * seconds_an_allocation() / seconds, 1)
