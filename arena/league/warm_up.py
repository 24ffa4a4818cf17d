"""What a rank does before the run's clock starts."""

import torch

from arena.league.plan import Plan
from arena.sim.devices import Devices, trace


def warm_up(plan: Plan, devices: Devices) -> None:
    bots = plan.config.bots_in_play()
    for setup in (own for own in (plan.setup, *plan.lessons) if own.compiled):
        trace(setup, devices.simulation, bots, matches=1, ticks=len(bots))
    # Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise it hands every
    # minibatch's activations back to the system, and faults them in again.
    torch.empty(30 * 2**20, dtype=torch.uint8)
