"""How far a league's batches grow on a GPU, where a large one takes hardly longer than a small one."""

import math
from collections.abc import Mapping
from typing import Any

from arena.config.keys import Key
from arena.config.schema import MOST_MATCHES, LeagueConfig
from arena.distributed.communicator import ALONE
from arena.distributed.launcher import launched_rank
from arena.sim.spec import GameSpec

FEWEST_SEATS, MOST_SEATS = 2**15, 2**18  # at once, on each GPU
BYTES_AT_ONCE = 2**25  # of records and observations. Every checkpoint holds them
MOST_MINIBATCH_GROWTH = 16
COSTLY_MATCHES_GROWTH, COSTLY_MINIBATCH_GROWTH = 16, 4
FEWEST_UPDATES = 100  # that a budget of steps must still allow

MATCHES: Key = "run", "matches"


def sizes_for_a_gpu(
    config: LeagueConfig, spec: GameSpec, observed: int, usual: Mapping[Key, Any]
) -> dict[Key, Any]:
    """From the `usual` defaults. `observed` is the most numbers that a seat sees."""
    seats, gpus = len(spec.seats), (launched_rank() or ALONE).size
    matches, ticks = usual.get(MATCHES, config.run.matches), usual.get(("run", "ticks"), config.run.ticks)
    if MATCHES in usual:  # only a costly network asks for its own number
        more, most_growth = COSTLY_MATCHES_GROWTH, COSTLY_MINIBATCH_GROWTH
    else:
        affordable = 2 ** int(math.log2(BYTES_AT_ONCE / (spec.bytes_a_match + seats * observed) + 1))
        at_once = min(max(affordable, FEWEST_SEATS // seats), MOST_SEATS // seats)
        more, most_growth = at_once // matches, MOST_MINIBATCH_GROWTH
    allowed = (config.run.steps or math.inf) / (FEWEST_UPDATES * matches * seats * ticks)
    more = max(int(min(more * gpus, allowed, MOST_MATCHES // matches)), 1)
    sizes: dict[Key, Any] = {MATCHES: more * matches}
    for name, learner in config.learners.items():
        key = minibatch_key(name)
        sizes[key] = min(more, most_growth * gpus) * usual.get(key, learner.settings.minibatch)
    return sizes


def minibatch_key(learner: str) -> Key:
    return "learners", learner, "settings", "minibatch"
