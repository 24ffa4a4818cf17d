"""Compiling all that a league needs, before the run's clock starts."""

from functools import partial

import torch

from arena.accel.backend import Backend
from arena.accel.jit import Compilation, Kernel
from arena.accel.machine import cores
from arena.config.plan import Plan
from arena.nn.executors.choice import fits_kernels, kernel_executor
from arena.sim.catalogue import names_code
from arena.sim.compiled.backends import CheckedCpu
from arena.sim.compiled.precompile import Listing, precompile
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU, Devices, trace


def fill_cache(plan: Plan, backend: Backend) -> None:
    """On all cores. No rules are run, so it may come before their check."""
    needed: list[Compilation] = []
    for spec in _compiled_specs(plan):
        in_the_check = CheckedCpu if names_code(plan.config.game.id) else spec.cpu_backend
        for kind in dict.fromkeys([in_the_check, spec.cpu_backend]):
            with spec.through(partial(Listing, kind, needed)):
                _use_rules(plan, spec, CPU)
    precompile([*needed, *_kernels(plan, backend)], cores())


def warm_up(plan: Plan, devices: Devices, backend: Backend) -> None:
    """For one rank."""
    for spec in _compiled_specs(plan):
        _use_rules(plan, spec, devices.simulation)
        for name, policy in plan.policies.items():
            fitted = plan.policy_for(name, spec) if spec in plan.variants else policy
            plan.algorithm(name).league_setup.warm_up(spec, fitted, devices.simulation)
    for kernel in _kernels(plan, backend):
        kernel.compiled  # noqa: B018
    # Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise it hands every
    # minibatch's activations back to the system, and faults them in again.
    torch.empty(30 * 2**20, dtype=torch.uint8)


def _compiled_specs(plan: Plan) -> list[CompiledSpec]:
    return [spec for spec in plan.specs if isinstance(spec, CompiledSpec)]


def _use_rules(plan: Plan, spec: CompiledSpec, device: torch.device) -> None:
    config, bots = plan.config, plan.config.bots_in_play()
    trace(spec, device, bots, 1, len(bots), config.views_in_play(), config.needs_state())


def _kernels(plan: Plan, backend: Backend) -> list[Kernel]:
    if backend is not Backend.KERNELS:
        return []
    from arena.accel.kernels import learning

    kernels: list[Kernel] = []
    for name, policy in plan.policies.items():
        if fits_kernels(policy.network):
            kernels += kernel_executor(policy.network).kernels
        if plan.learns_by_kernels(name):
            kernels += [learning.advantages, learning.ppo_gradient]
    return kernels
