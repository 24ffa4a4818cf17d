"""The life of a rank that does not lead."""

import os
import sys
from contextlib import closing, suppress
from dataclasses import replace

from torch import distributed

from arena.league.plan import plan_alike
from arena.league.ranks.crew import obey
from arena.league.ranks.muster import READY, in_group
from arena.league.ranks.station import Station
from arena.league.signals import deferred_signals
from arena.league.warm_up import warm_up
from arena.learn.rank import Rank, RankLost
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


def main() -> None:
    """As a process that the leader started. It ends with the leader, at whatever moment."""
    print(READY, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nobody reads that pipe again
    if line := sys.stdin.readline():
        number, size, path = line.rstrip("\n").split(" ", 2)
        store = distributed.FileStore(path, int(size))
        with suppress(RankLost), in_group(Rank(int(number), int(size)), store, "gloo") as rank:
            follow(rank)


if __name__ == "__main__":
    main()
