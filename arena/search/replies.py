"""A second look at a turn's best afterstates: the mean, over the next roll, of the best turn that follows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.sim.compiled.spec import CompiledSpec

ROLLS_DRAWN, MOST_ROLLS = 720, 48  # of which the likeliest are searched

Search = Callable[[NDArray[np.int64], NDArray[Any], NDArray[Any]], NDArray[Any]]


def expected_values(
    spec: CompiledSpec, search: Search, words: NDArray[np.int64], seats: NDArray[Any], seeds: NDArray[Any]
) -> NDArray[np.float64]:
    """For two sides. Each record has its seat's action in it. Those with one seed meet the same rolls."""
    after = np.repeat(words, ROLLS_DRAWN, 0)
    records = spec.records(after)
    records["seed"], records["draws"] = (seeds[:, None] + 1 + np.arange(ROLLS_DRAWN)).ravel(), 0
    spec.run(spec.step, after)
    records["seed"] = records["draws"] = 0

    keys = after @ np.random.default_rng(0).integers(2**62, size=after.shape[1])
    likeliest = []
    for owner, own in enumerate(keys.reshape(len(words), -1)):
        _, firsts, counts = np.unique(own, return_index=True, return_counts=True)
        likeliest.append(
            np.stack([owner * ROLLS_DRAWN + firsts, counts], 1)[np.argsort(-counts)[:MOST_ROLLS]]
        )
    places, counts = np.concatenate(likeliest).T
    owners, rolled, teams = places // ROLLS_DRAWN, records[places], np.array(spec.teams)

    is_ours = teams == teams[seats[owners], None]
    leads = rolled["outcome"][:, :, None] - rolled["outcome"][:, None]
    values = np.sign(leads).mean((1, 2), where=is_ours[:, :, None] & ~is_ours[:, None])
    if (goes_on := np.flatnonzero(rolled["acting"].any(1))).size:
        movers = rolled["acting"][goes_on].argmax(1)
        found = search(after[places[goes_on]], movers, seeds[owners[goes_on]])["value"][
            np.arange(len(movers)), movers
        ]
        values[goes_on] = np.where(is_ours[goes_on, movers], found, -found)
    return np.bincount(owners, values * counts) / np.bincount(owners, counts)
