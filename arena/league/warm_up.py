"""What a rank does before the run's clock starts."""

from importlib import import_module

import torch

from arena.league.plan import Plan
from arena.sim.devices import Devices, trace
from arena.sim.graphs import on_host


def warm_up(plan: Plan, devices: Devices) -> None:
    bots = plan.config.bots_in_play()
    for setup in (own for own in (plan.setup, *plan.lessons) if own.compiled):
        trace(setup, devices.simulation, bots, matches=1, ticks=len(bots))
    if plan.setup.compiled and on_host(devices.learning):
        import_module("arena.learn.compiled")  # which compiles the kernels
    # Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise it hands every
    # minibatch's activations back to the system, and faults them in again.
    torch.empty(30 * 2**20, dtype=torch.uint8)
