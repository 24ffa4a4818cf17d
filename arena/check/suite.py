"""The checks in order: the quick part that a league runs first, and the whole."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field

from arena.check.compiling import require_compiles
from arena.check.cuda import CudaAdvice, cuda_advice
from arena.check.indices import checking_indices
from arena.check.interference import hash_order, require_harmless
from arena.check.layouts import layout_faults
from arena.check.leaks import leaks
from arena.check.observations import watch
from arena.check.pace import Figures, endless, measure, unpaid
from arena.check.resampling import resample_fault
from arena.check.symmetries import check_symmetries
from arena.errors import InputError
from arena.sim.compiled.backends import DoesNotCompile
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.outside.spec import OutsideSpec
from arena.sim.random_play import first_difference
from arena.sim.spec import GameSpec

SECONDS_MEASURED = 2.0
UNSEEDED = "Seeds do not reproduce"


@dataclass
class Report:
    faults: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    figures: Figures | None = None
    cuda: CudaAdvice | None = None


def quick_check(spec: GameSpec, users_own: bool, bots: Sequence[str], views: Collection[str]) -> list[str]:
    """Raises the faults that would spoil any run, and returns the rest.

    Installed rules get fewer checks, and only on those `views`, since each has to be compiled.
    """
    if users_own and isinstance(spec, CompiledSpec):
        require_compiles(spec)
    with checking_indices(spec) if users_own else nullcontext():
        faults = list(_play(spec, ["random"], 1, None if users_own or spec.is_slow else views))
        faults += _declarations(spec, bots).faults if users_own else []
        never_ends = endless(spec, 2) if users_own and not spec.is_slow else None
    if users_own and _seeds_reproduce(faults):
        require_harmless(spec, bots, matches=4, ticks=24)
    return faults + ([never_ends] if never_ends else [])


def full_check(spec: GameSpec, cuda: bool = True) -> Report:
    report = Report(skipped=[spec.doubt] if spec.doubt else [])
    try:
        if isinstance(spec, CompiledSpec):
            require_compiles(spec)
        with checking_indices(spec):
            report.faults += _play(spec, spec.bots, effort=6)
            report.faults += filter(None, [endless(spec, spec.affordable(8, 2))])
            report.faults += filter(None, [unpaid(spec, min(spec.most_matches, spec.affordable(64, 16)))])
            if _seeds_reproduce(report.faults):
                require_harmless(spec, spec.bots, matches=16, ticks=100)
            declared = _declarations(spec, spec.bots) if _seeds_reproduce(report.faults) else Report()
            report.faults += [*declared.faults, *layout_faults(spec)]
            report.skipped += declared.skipped
        report.figures = measure(spec, min(spec.most_matches, spec.affordable(1024, 16)), SECONDS_MEASURED)
    except DoesNotCompile as error:
        return Report([str(fault) for fault in error.faults])
    except InputError as fault:
        report.faults.append(str(fault))
        return report
    if isinstance(spec, CompiledSpec) and cuda:
        report.cuda = cuda_advice(spec)
    return report


def _seeds_reproduce(faults: Sequence[str]) -> bool:
    """Otherwise the checks that compare two copies of a match would accuse whatever they tried."""
    return not any(UNSEEDED in fault for fault in faults)


def _declarations(spec: GameSpec, bots: Sequence[str]) -> Report:
    if not isinstance(spec, CompiledSpec):
        return Report()
    resampling, (fault, doubt) = resample_fault(spec), check_symmetries(spec)
    return Report(
        [each for each in (*leaks(spec, bots), resampling, fault) if each], [doubt] if doubt else []
    )


def _play(
    spec: GameSpec, bots: Sequence[str], effort: int, views: Collection[str] | None = None
) -> Iterator[str]:
    """A fixed amount of play, so that a game passes or fails alike on every machine."""
    matches, ticks = 16 * effort, 40 * effort
    if spec.pace:
        matches = min(2 * effort, spec.most_matches)
        ticks = max(round(250 * effort / matches / spec.pace.movers_a_tick), 6)
    yield from watch(spec, matches, ticks, ["random"] * len(bots) + list(bots), views)
    with closing(make_simulator(spec, 2, CPU)) as one, closing(make_simulator(spec, 2, CPU)) as other:
        if difference := first_difference(one, other, max(ticks // 3, 3), views):
            yield f"{difference} {UNSEEDED}: take all chance from {spec.words.chance}."
    if isinstance(spec, OutsideSpec) and effort > 1 and not difference:
        yield from filter(None, [hash_order(spec, max(ticks // 3, 3))])
