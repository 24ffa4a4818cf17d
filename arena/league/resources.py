"""Fitting a league to the machine: its processes, its threads and its memory."""

import math
import os
from collections import Counter
from dataclasses import replace

from arena.accel.machine import free_bytes
from arena.config.plan import Plan
from arena.distributed.launcher import launched_rank
from arena.errors import InputError
from arena.nn.executors.choice import fits_kernels
from arena.nn.network import Network
from arena.nn.preprocessing import bytes_of
from arena.sim.devices import CPU, Devices
from arena.user_code.references import is_only_here

BYTES_A_PROCESS = 400_000_000  # with torch and Numba loaded
COPIES_OF_WEIGHTS = 6  # with the gradient, Adam's two moments, a checkpoint and a snapshot
COPIES_OF_A_TICK = 3  # the observation, as numbers, and normalised
FEWEST_SEATS_A_PROCESS = 512  # with fewer, a tick is mostly Python's overhead, which sharing does not shrink
FEWEST_SLOW_SEATS, FEWEST_OUTSIDE_MATCHES = 64, 16  # for a costly network, or an outside env
# Parameters. On an outside env's small batches, more threads only take cores from its workers.
SMALL_NETWORK = 300_000
MANY_OUTSIDE_SEATS = 1024  # at once. Only a quick env is given so many
HEAVY_NETWORK = 1_000_000
FEWEST_MATCHES_ON_A_GPU = 4096


def share_out(plan: Plan, devices: Devices, before: int | None = None) -> Devices:
    """Among processes and threads. Single-threaded processes scale better than torch's threads.

    A run that resumes keeps the number that it had `before` if it can, and so its matches in progress.
    It takes more only if it has no budget of steps, whose result depends on their number.
    """
    config, launched = plan.config, launched_rank()
    most = config.run.matches // plan.fewest_matches
    if launched:
        devices = replace(devices, processes=launched.size)
    elif devices.learning == CPU and _may_start_processes(plan):
        has_its_workers = plan.spec.is_slow and config.game.workers is not None
        wanted = before if before and config.run.steps else max(before or 1, _worthwhile_processes(plan))
        wanted = 1 if has_its_workers else wanted
        usual = max(min(devices.threads, wanted, most), 1)
        while usual > 1 and bytes_needed(plan, replace(devices, processes=usual)) > free_bytes(CPU):
            usual -= 1
        processes = config.run.processes or usual
        devices = replace(devices, processes=processes, threads=max(devices.threads // processes, 1))
    if devices.processes > most:
        raise InputError(
            f"run.matches: must be at least {devices.processes * plan.fewest_matches}, "
            f"as each of {devices.processes} processes plays every opponent of every learner."
        )
    networks = [policy.network for policy in plan.policies.values()]
    largest = max(network.parameter_count for network in networks)
    small = largest < SMALL_NETWORK and not any(network.preprocessor.grids for network in networks)
    return replace(devices, threads=1) if plan.spec.is_slow and small else devices


def _worthwhile_processes(plan: Plan) -> int:
    """An outside env's workers wait while their rank acts and learns. With a rank for each, no core idles."""
    config = plan.config
    seats = config.run.matches * len(plan.spec.seats)
    if plan.spec.is_slow:
        return min(seats // FEWEST_SLOW_SEATS, config.run.matches // FEWEST_OUTSIDE_MATCHES)
    costly = any(policy.card.network.encoder_class.is_costly for policy in plan.policies.values())
    return seats // (FEWEST_SLOW_SEATS if costly else FEWEST_SEATS_A_PROCESS)


def has_few_steps(plan: Plan) -> bool:
    return plan.spec.is_slow and plan.config.run.matches * len(plan.spec.seats) < MANY_OUTSIDE_SEATS


def is_heavy(plan: Plan) -> bool:
    """Whether a GPU is worth having for the networks alone, with the matches left on the CPU."""
    return any(_is_heavy(policy.network) for policy in plan.policies.values())


def fills_a_gpu(plan: Plan) -> bool:
    """A GPU's tick takes about as long for a few matches as for many, and so far longer than a CPU's."""
    networks = (policy.card.network for policy in plan.policies.values())
    searches = any(plan.algorithm(name).league_setup.searches for name in plan.policies)
    costly = searches or any(network.encoder_class.is_costly for network in networks)
    return costly or plan.config.run.matches >= FEWEST_MATCHES_ON_A_GPU


def _is_heavy(network: Network) -> bool:
    return network.parameter_count >= HEAVY_NETWORK or bool(
        network.preprocessor.grids and not fits_kernels(network)
    )


def _may_start_processes(plan: Plan) -> bool:
    """Another process must be able to import the user's code, and Windows cannot hand it a pipe."""
    needed = plan.config.game.id, *plan.code, *plan.config.code_keys().values(), *plan.trusted.values()
    needed += (plan.opponent.player,) if plan.opponent else ()
    return not any(map(is_only_here, needed)) and os.name == "posix"


def require_room(plan: Plan, devices: Devices) -> None:
    needed, free = bytes_needed(plan, devices), free_bytes(devices.learning)
    if needed > free:
        where = " on the GPU" * (devices.learning.type == "cuda")
        fewer = ", or the number of processes" * (_sharing(devices) > 1)
        raise InputError(
            f"this league needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            f"free{where}. Lower {bytes_by_setting(plan, devices).most_common(1)[0][0]}{fewer}."
        )


def bytes_needed(plan: Plan, devices: Devices) -> int:
    """By all the ranks that share this one's memory."""
    return _sharing(devices) * (bytes_by_setting(plan, devices).total() + BYTES_A_PROCESS) - BYTES_A_PROCESS


def _sharing(devices: Devices) -> int:
    if devices.learning.type == "cuda":
        return 1
    return int(os.environ.get("LOCAL_WORLD_SIZE", devices.processes))


def bytes_by_setting(plan: Plan, devices: Devices) -> Counter[str]:
    """One rank's. It errs low, so that no league that would fit is refused."""
    config, spec, needs = plan.config, plan.spec, Counter[str]()
    matches = config.run.matches // devices.processes
    needs["run.matches"] = matches * spec.bytes_a_match
    for name, learner in config.learners.items():
        network, settings = plan.policies[name].network, plan.settings(name)
        peers = sum(other.role == learner.role for other in config.learners.values())
        # It holds all its role's seats against itself, and at least a side's against the others.
        alone = learner.opponents.get("self", 0) / sum(learner.opponents.values())
        share = alone + (1 - alone) / (max(spec.teams) + 1)
        rows = int(matches * spec.plays(str(learner.role)).sum() * share / peers)
        vector, *grids = network.preprocessor.specs
        inputs = [vector._replace(dtype=plan.precision(name, devices.learning)), *grids]
        needs["run.matches"] += COPIES_OF_A_TICK * rows * bytes_of(inputs)
        weights = sum(tensor.nbytes for tensor in network.parameters())
        needs[f"learners.{name}.network.hidden"] = COPIES_OF_WEIGHTS * weights
        experience = plan.algorithm(name).league_setup.bytes_needed(settings, inputs, rows, config.run.ticks)
        for key, size in experience.items():
            needs[key if key.startswith("run.") else f"learners.{name}.{key}"] += size
        batch = min(settings.minibatch // devices.processes, rows * config.run.ticks)
        numbers = sum(math.prod(part.shape) for part in inputs) + sum(learner.network.hidden)
        needs[f"learners.{name}.settings.minibatch"] = 4 * batch * numbers
    return Counter({key: size * max(len(plan.variants), 1) for key, size in needs.items()})
