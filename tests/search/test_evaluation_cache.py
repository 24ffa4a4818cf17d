import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from hypothesis import given
from hypothesis import strategies as st

from arena.learn.optimiser import Adam
from arena.nn.architecture import Architecture
from arena.nn.network import Network
from arena.search import cache


class Asker:
    """Its stand-in for a network answers with the observation and the place."""

    def __init__(self):
        self.network = Network(Box(0, 9, (3,), np.int8), 3, Architecture(hidden=[]))
        self.seen, self.places, self.evaluated = np.zeros((8, 3), np.int8), np.zeros(8, np.int64), 0
        self.cache = cache.EvaluationCache(self.network, self.seen, self.evaluate)

    def evaluate(self, count):
        self.evaluated += count
        return torch.tensor(self.seen[:count].T), torch.tensor(self.places[:count])

    def ask(self, *rows):
        self.seen[: len(rows)], self.places[: len(rows)] = np.array(rows)[:, :3], np.array(rows)[:, 3]
        return self.cache.answers(len(rows), self.places).tolist()


@given(st.lists(st.lists(st.lists(st.integers(0, 2), min_size=4, max_size=4), min_size=1, max_size=8)))
def test_each_row_gets_its_own_answer_however_full_the_cache_is(batches):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache, "MOST_ENTRIES", 16)
        asker = Asker()
    for rows in batches:
        assert asker.ask(*rows) == rows


@pytest.mark.parametrize("change", ["a step", "new statistics", "other weights"])
def test_a_position_is_evaluated_once_until_the_network_changes(change):
    asker, one, other = Asker(), [1, 2, 3, 0], [1, 2, 3, 1]
    network, optimiser = asker.network, Adam(list(asker.network.parameters()), 1)
    asker.ask(one, other, one)
    asker.ask(other)
    assert asker.evaluated == 2
    if change == "a step":
        optimiser.step()
    elif change == "new statistics":
        network.normaliser.update(torch.ones(1, 3), torch.ones(1, dtype=torch.bool))
    else:
        network.state_dict()["head.bias"].zero_()
    asker.ask(other)
    assert asker.evaluated == 3
