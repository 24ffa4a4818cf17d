"""The checks in order: the quick part that a league runs first, and the whole."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec

from arena.check.indices import Guarded
from arena.check.interference import hash_order, require_harmless
from arena.check.observations import watch
from arena.check.pace import Figures, endless, measure, unpaid
from arena.errors import InputError
from arena.sim.backends import CudaWithoutGpu
from arena.sim.compile_errors import explain
from arena.sim.compiled_setup import CompiledSetup
from arena.sim.devices import CPU, trace
from arena.sim.outside.setup import OutsideSetup
from arena.sim.random_play import first_difference
from arena.sim.setup import Setup

SECONDS_MEASURED = 2.0


@dataclass
class Report:
    faults: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    figures: Figures | None = None


def quick_check(setup: Setup, users_own: bool, bots: Sequence[str]) -> list[str]:
    """Raises the faults that would spoil any run, and returns the rest. Installed rules get fewer checks."""
    with _guarded(setup) if users_own else nullcontext():
        faults = list(_play(setup, ["random"], effort=1))
        never_ends = endless(setup, 2) if setup.compiled and users_own else None
    if setup.compiled and users_own:
        require_harmless(setup, bots, matches=4, ticks=24)
    return faults + ([never_ends] if never_ends else [])


def full_check(setup: Setup, cuda: bool = True) -> Report:
    report = Report(skipped=[setup.doubt] if setup.doubt else [])
    try:
        with _guarded(setup):
            report.faults += _play(setup, setup.bots, effort=6)
            report.faults += filter(None, [endless(setup, 8 if setup.compiled else 2)])
            report.faults += filter(
                None, [unpaid(setup, min(setup.most_matches, 64 if setup.compiled else 16))]
            )
            if setup.compiled:
                require_harmless(setup, setup.bots, matches=16, ticks=100)
        report.figures = measure(
            setup, min(setup.most_matches, 1024 if setup.compiled else 16), SECONDS_MEASURED
        )
    except InputError as fault:
        report.faults.append(str(fault))
        return report
    if isinstance(setup, CompiledSetup) and cuda:
        if find_spec("numba_cuda") is None:
            report.skipped.append(
                "Compiling for CUDA was not tried: it needs the `cuda` extra, though no GPU."
            )
        else:
            report.faults += _cuda_faults(setup)
    return report


def _guarded(setup: Setup) -> AbstractContextManager[object]:
    return setup.through(partial(Guarded, setup)) if isinstance(setup, CompiledSetup) else nullcontext()


def _play(setup: Setup, bots: Sequence[str], effort: int) -> Iterator[str]:
    """A fixed amount of play, so that a game passes or fails alike on every machine."""
    matches, ticks = 16 * effort, 40 * effort
    if setup.pace:
        matches = min(2 * effort, setup.most_matches)
        ticks = max(round(250 * effort / matches / setup.pace.movers_a_tick), 6)
    yield from watch(setup, matches, ticks, ["random"] * len(bots) + list(bots))
    with closing(setup.simulator(2, CPU)) as one, closing(setup.simulator(2, CPU)) as other:
        if difference := first_difference(one, other, max(ticks // 3, 3)):
            source = "random_below" if setup.compiled else "a generator of the env's own, seeded in reset"
            yield f"{difference} Seeds do not reproduce: take all chance from {source}."
    if isinstance(setup, OutsideSetup) and effort > 1 and not difference:
        yield from filter(None, [hash_order(setup, max(ticks // 3, 3))])


def _cuda_faults(setup: CompiledSetup) -> list[str]:
    try:
        with setup.through(CudaWithoutGpu):
            trace(setup, CPU, list(setup.bots), matches=1, ticks=len(setup.bots))
    except Exception as error:  # the compiler and the linker each raise their own kinds
        return [f"{setup.id} does not compile for CUDA: {explain(error)}"]
    return []
