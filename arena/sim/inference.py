"""Opening an outside env: its teams and its pace are inferred from seeded random play.

Matches are played in pairs, on one seed and with the same random choices for all but one seat. So luck
cancels, and what is left is what that seat's play does to everyone's rewards.
"""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np
import torch

from arena.sim.arrangement import Arrangement
from arena.sim.outside.handover import Handover, handed_over
from arena.sim.outside.simulator import OutsideSimulator
from arena.sim.outside.sources import OPENSPIEL, Source
from arena.sim.outside.spec import OutsideSpec, Sample
from arena.sim.payoffs import Payoffs
from arena.sim.random_play import first_difference
from arena.sim.spec import Pace

# Counted and not timed, so that every machine infers the same, unless the env outlasts our patience.
FEWEST_TICKS, DECISIONS, DECISIONS_IN_TURNS, MOST_DECISIONS = 20, 800, 2000, 12_000
ENOUGH_GAPS, PATIENCE = 4, 20.0
MOST_TICKS_COMPARED = 60
MOST_GROUPS = 8  # with more seats than this, several are changed at once


def open_outside(source: Source, options: Mapping[str, Any], wanted: Arrangement) -> OutsideSpec:
    kind = OutsideSpec
    if source.id.startswith(OPENSPIEL):
        from arena.sim.outside.spiel_spec import SpielSpec  # it needs the extra

        kind = SpielSpec
    spec = kind(source, options, wanted)
    try:
        spec.survey()
        spec.arrange(handed_over().samples.get(Handover.key(spec.options)) or _take_sample(spec))
    except BaseException:
        spec.close()
        raise
    return spec


def _take_sample(spec: OutsideSpec) -> Sample:
    seats, view, random = len(spec.seats), spec.view(spec.roles[0]), np.random.default_rng(0)
    pairs = 2 if spec.infers and seats <= MOST_GROUPS else 1
    payoffs, lengths, keys, seeds = Payoffs(seats), list[int](), set[str](), np.arange(pairs)
    ticks = decisions = match_ticks = 0

    def wants_more() -> bool:
        # It stops on no round number, so that a counter which reset forgets is not back at 0 by chance.
        if ticks < FEWEST_TICKS or max(decisions, ticks) < DECISIONS or math.gcd(ticks, 30) > 1:
            return True
        if not spec.infers or time.perf_counter() > began + PATIENCE:
            return False
        plain = (abs(payoffs.agreement()) + np.eye(seats) > 0.999).all() and payoffs.ticks >= ENOUGH_GAPS
        two_in_turns = seats == 2 and decisions <= match_ticks  # they are presumed to be rivals
        return not plain and max(decisions, ticks) < (DECISIONS_IN_TURNS if two_in_turns else MOST_DECISIONS)

    with closing(OutsideSimulator(spec, 2 * pairs, ())) as sim:
        rows, began = torch.arange(sim.acting.numel()), time.perf_counter()
        over, done, rewards, returns = (
            tensor.numpy().reshape(2, pairs, -1) for tensor in (sim.over, sim.done, sim.rewards, sim.returns)
        )
        while wants_more():
            finished = over.all((0, 2))
            seeds += finished * pairs
            sim.restart(torch.from_numpy(np.tile(finished, 2)), torch.from_numpy(np.tile(seeds, 2)))
            draws, others = random.random((2, pairs, seats, sim.actions.shape[2]))
            changed = (np.arange(seats) - seeds[:, None]) % min(seats, MOST_GROUPS) == 0
            both = np.stack([draws, np.where(changed[..., None], others, draws)]).reshape(len(rows), -1)
            running, playing, acting = ~sim.over, ~(done | over), sim.acting.flatten().clone()
            sim.submit(rows, acting, sim.random_actions(rows, acting, both))
            sim.step()

            ticks += 1
            decisions += int(acting.sum())
            match_ticks += int(running.sum())
            payoffs.add_ticks(rewards, playing)
            payoffs.add_returns(returns[:, over.all((0, 2))])
            payoffs.add_stakes(sim.rewards.numpy(), sim.over.numpy())
            lengths += sim.ticks[sim.over & running].tolist()
            if spec.info_keys:
                last = rows.view_as(sim.acting)[sim.over & running].flatten()
                keys.update(key for _, info in sim.as_the_env_shows(view, last) for key in info)
        pace = Pace(
            decisions_a_match=decisions / max(len(lengths), 1),
            movers_a_tick=max(decisions / match_ticks, 1),
            lockstep_ticks=0 if len(set(lengths)) > 1 else max(lengths, default=ticks),
            decisions_a_second=decisions / (time.perf_counter() - began),
        )
        return Sample(payoffs, pace, keys, _differs_once_used(sim, min(ticks // 2, MOST_TICKS_COMPARED)))


def _differs_once_used(used: OutsideSimulator, ticks: int) -> bool:
    def fresh() -> closing[OutsideSimulator]:
        return closing(OutsideSimulator(used.spec, used.matches, ()))

    with fresh() as one:
        if first_difference(used, one, ticks) is None:
            return False
        with fresh() as one, fresh() as other:
            return first_difference(one, other, ticks) is None
