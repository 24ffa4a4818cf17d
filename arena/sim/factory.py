"""Making the simulator that suits a game and a device."""

from collections.abc import Collection
from typing import overload

import torch

from arena.accel.machine import on_host
from arena.sim.compiled.simulator import CompiledSimulator, DeviceSimulator, HostSimulator
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec


@overload
def make_simulator(
    spec: CompiledSpec, matches: int, device: torch.device, filmed: Collection[int] = ()
) -> CompiledSimulator: ...
@overload
def make_simulator(
    spec: GameSpec, matches: int, device: torch.device, filmed: Collection[int] = ()
) -> Simulator: ...
def make_simulator(
    spec: GameSpec, matches: int, device: torch.device, filmed: Collection[int] = ()
) -> Simulator:
    """Only the `filmed` matches can be drawn and recorded."""
    if isinstance(spec, CompiledSpec):
        kind = HostSimulator if on_host(device) else DeviceSimulator
        return kind(spec, matches, device, spec.backend(device.type), filmed)
    # Here, so that a compiled game does not wait for PettingZoo to load.
    from arena.sim.outside.simulator import OutsideSimulator
    from arena.sim.outside.spec import OutsideSpec

    assert isinstance(spec, OutsideSpec)
    return OutsideSimulator(spec, matches, filmed)
