"""The life of a rank that does not lead."""

import sys
from contextlib import closing, suppress
from dataclasses import replace
from multiprocessing.connection import Connection

from arena.league.plan import plan_alike
from arena.league.ranks.crew import obey
from arena.league.ranks.station import Station
from arena.league.signals import deferred_signals
from arena.league.warm_up import warm_up
from arena.learn.rank import PipedRank, Rank, RankLost
from arena.runs.ladder import Ladder
from arena.sim.devices import choose_devices


def follow(rank: Rank) -> Ladder:
    """Take the leader's league, then its orders, until it sends the final ladder."""
    config, code, device, threads = rank.broadcast()
    with closing(plan_alike(config, code)) as plan:
        devices = replace(choose_devices(device, plan.setup, config.bots_in_play()), threads=threads)
        with deferred_signals(), devices.in_use():  # the leader decides when to stop, and saves first
            warm_up(plan, devices)
            station = Station(plan, devices, rank)
            while not isinstance(order := rank.broadcast(), Ladder):
                obey(station, order)
    return order


if __name__ == "__main__":  # the leader started it, and it ends with the leader at whatever moment
    number, size, descriptor = map(int, sys.argv[1:])
    with suppress(RankLost):
        follow(PipedRank(number, size, [Connection(descriptor)]))
