"""The life of a rank that does not lead."""

import os
import pickle
import sys
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from multiprocessing.connection import Connection

from arena.config.plan import plan_alike
from arena.distributed.communicator import Communicator, PipeCommunicator, RankLost
from arena.distributed.launcher import joined, launched_rank
from arena.distributed.signals import deferred_signals
from arena.errors import InputError
from arena.garbage import spare_the_collector
from arena.league.progress import TrainingResult
from arena.league.rank import Rank
from arena.league.rank_group import carry_out
from arena.league.warm_up import warm_up
from arena.sim.devices import choose_devices, threads


def follow(communicator: Communicator) -> TrainingResult:
    """Take the leader's league, then its orders, until it sends the result."""
    with ExitStack() as stack:
        try:
            rank = _start(communicator, stack)
        except InputError as error:  # it is the answer to the first order, so that the leader reports it
            communicator.broadcast()
            communicator.gather(error)
            raise
        while not isinstance(order := communicator.broadcast(), TrainingResult):
            carry_out(rank, order)
    return order


def _start(communicator: Communicator, stack: ExitStack) -> Rank:
    config, code, opponent, handover, device, thread_count, backend = communicator.broadcast()
    with pickle.loads(handover).in_use():
        plan = stack.enter_context(closing(replace(plan_alike(config, code), opponent=opponent)))
    devices = choose_devices(device, plan.spec, config.bots_in_play(), config.views_to_try())
    devices = replace(devices, threads=thread_count)
    stack.enter_context(deferred_signals())  # the leader decides when to stop, and saves first
    stack.enter_context(threads(devices.torch_threads))
    warm_up(plan, devices, backend)
    return stack.enter_context(closing(Rank(plan, devices, backend, communicator)))


def follow_if_launched() -> TrainingResult | None:
    """The whole of the work of a rank that torchrun started, unless it is the leader."""
    if not (communicator := launched_rank()) or communicator.number == 0:
        return None
    with joined(communicator) as ranks:
        return follow(ranks)


if __name__ == "__main__":  # the leader started it, and it ends with the leader at whatever moment
    spare_the_collector()
    number, size, pipe, shared_file = map(int, sys.argv[1:])
    with suppress(RankLost, InputError):
        follow(PipeCommunicator(number, size, [Connection(pipe)], shared_file))
    os._exit(0)  # the leader waits for it, and torch is slow to unload
