"""A little seeded random play, from which an env's teams and its pace are inferred."""

import math
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from arena.sim.devices import CPU
from arena.sim.random_play import RandomPlay, first_difference
from arena.sim.setup import Pace, Setup

MATCHES = 2
DECISIONS, FEWEST_TICKS = 800, 20  # counted and not timed, so that every machine infers the same
MOST_TICKS_COMPARED = 60


@dataclass(frozen=True)
class Sample:
    rewards: np.ndarray
    """(ticks, seats)"""
    saw_an_ending: bool
    """As against a time-out."""
    pace: Pace
    last_info_keys: set[str]
    """If they were asked for."""
    used_envs_differ: bool
    """Fresh envs play a seed alike, but one that has played before does not."""


def take_sample(setup: Setup, read_infos: bool) -> Sample:
    rewards, decisions, lengths, keys = list[np.ndarray](), 0, list[int](), set[str]()
    endings, view = 0, setup.view(setup.roles[0])
    with closing(setup.simulator(MATCHES, CPU)) as used:
        play = RandomPlay(used)
        # It stops on no round number, so that a counter which reset forgets is not back at 0 by chance.
        while (
            len(rewards) < FEWEST_TICKS
            or max(decisions, len(rewards)) < DECISIONS
            or math.gcd(len(rewards), 30) > 1
        ):
            decisions += int(used.acting.sum())
            play.step()
            rewards.append(used.rewards.numpy().copy())
            lengths += used.ticks[used.over].tolist()
            endings += int((used.over & ~used.timed_out).sum())
            if read_infos:
                finished = play.rows.view_as(used.acting)[used.over].flatten()
                keys.update(key for _, info in used.as_the_env_shows(view, finished) for key in info)
            play.restart_finished()
        lockstep = 0 if len(set(lengths)) > 1 else max(lengths, default=len(rewards))
        pace = Pace(decisions / max(len(lengths), 1), max(decisions / len(rewards) / MATCHES, 1), lockstep)

        ticks = min(len(rewards) // 2, MOST_TICKS_COMPARED)
        with closing(setup.simulator(MATCHES, CPU)) as fresh:
            differ = first_difference(used, fresh, ticks) is not None
            if differ:
                with (
                    closing(setup.simulator(MATCHES, CPU)) as one,
                    closing(setup.simulator(MATCHES, CPU)) as other,
                ):
                    differ = first_difference(one, other, ticks) is None
    return Sample(np.concatenate(rewards), endings > 0, pace, keys, differ)
