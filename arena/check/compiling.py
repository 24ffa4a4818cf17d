"""Compiling all of a game's functions, so that one run reports the faults of them all."""

from functools import partial

from arena.accel.compile_errors import Fault
from arena.accel.machine import cores
from arena.sim.compiled.backends import CheckedCpu, DoesNotCompile, RulesCompilation
from arena.sim.compiled.precompile import Listing, precompile
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU, trace
from arena.sim.factory import make_simulator


def compilations(spec: CompiledSpec) -> list[RulesCompilation]:
    """Of its rules, views, bots and `resample`, with their indices checked."""
    found: list[RulesCompilation] = []
    with spec.through(partial(Listing, CheckedCpu, found)):
        trace(spec, CPU, list(spec.bots), matches=1, ticks=len(spec.bots))
        if spec.resample:
            sim = make_simulator(spec, 1, CPU)
            sim.resample(0, sim.seeds)
    return found


def require_compiles(spec: CompiledSpec) -> None:
    faults: list[Fault] = []
    precompile(everything := compilations(spec), cores())
    for work in everything:
        try:
            work.machine_function()
        except DoesNotCompile as error:
            faults += error.faults
    if faults:
        raise DoesNotCompile(faults)
