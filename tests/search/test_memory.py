"""A search keeps to its limit of memory."""

import re

import numpy as np
import pytest
import torch
from helpers import example, started

from arena.errors import InputError
from arena.search import forest
from arena.search.budget import Budget
from arena.search.guides import RolloutGuide
from arena.search.player import SearchPlayer
from arena.sim.catalogue import open_game


def searcher_of(spec, budget):
    return SearchPlayer(spec, RolloutGuide("random"), Budget.parse(budget), torch.Generator())._searcher


def test_a_large_board_takes_any_time_but_only_the_simulations_that_fit():
    go = open_game(example("go"), {"size": 19})
    with pytest.raises(InputError, match="limit of 2 GiB") as refusal:
        searcher_of(go, "100000")
    advised = re.search(r"at most ([\d,]+)", str(refusal.value))[1].replace(",", "")
    assert searcher_of(go, "60s")._budget == Budget(searcher_of(go, advised)._budget.simulations, 60)


def test_a_timed_search_stops_when_its_tree_is_full(tron, monkeypatch):
    monkeypatch.setattr(forest, "MOST_BYTES", 2**18)
    searcher = searcher_of(tron, "60s")
    found = searcher.search(started(tron, 1)[0], np.arange(1))
    assert 2**17 < searcher._forest[1].nodes.nbytes <= 2**18
    assert found.simulations[0] > 100 and not found.unfinished[0]
