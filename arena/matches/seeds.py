"""Independent random streams from one seed.

A stream is a function of the seed, its purpose and a counter, so resuming has no generator state to
restore, on any device. Matches for training, for rating and for `arena match` never share a stream.
"""

from enum import IntEnum

import numpy as np


class Purpose(IntEnum):
    WEIGHTS = 1
    TRAINING_MATCHES = 2
    ROLLOUT = 3
    RATING = 4
    EVALUATION = 5
    EXAMINATION = 6


def stream(seed: int, purpose: Purpose, counter: int = 0) -> np.random.Generator:
    return np.random.default_rng([purpose, counter, seed])


def draw_seed(random: np.random.Generator) -> int:
    """Below 2**52, so that it is exact in JSON and there is room to count upwards."""
    return int(random.integers(2**52))
