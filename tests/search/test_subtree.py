"""A timed search goes on from what it found on the move before."""

import numpy as np
import pytest
import torch
from helpers import example, search_toy, started

from arena.search import forest as forests
from arena.search.budget import Budget
from arena.search.forest import Forest
from arena.search.guides import RolloutGuide
from arena.search.tree import NEW, NO_NODE, ROOT
from arena.sim.catalogue import open_game

AMPLE_TIME = Budget(300, seconds=600)


def forest_of(spec, budget=AMPLE_TIME):
    return Forest(spec, RolloutGuide("random"), budget, 1, training=False)


def inherited(forest, sim):
    """How many of the root's tries are from earlier searches."""
    seat = int(sim.acting[0].int().argmax())
    (tree,) = forest.search(sim.words(np.arange(1)), np.array([seat]), np.ones(1))
    return int(forest.nodes[0, ROOT]["tries"][seat].sum() - tree["simulations"])


def play(sim, actions):
    rows = torch.arange(sim.acting.numel())
    sim.submit(rows, sim.acting.flatten(), torch.as_tensor(actions).int().expand(len(rows))[:, None])
    sim.step()


def favourite_child(nodes, parent):
    children = np.flatnonzero(nodes["parent"] == parent)
    return children[nodes["visits"][children].argmax()]


@pytest.mark.parametrize("moves", [1, 2])
@pytest.mark.parametrize("game", [example("connect_four"), "tron"])
def test_the_tries_below_the_moves_played_are_kept(game, moves):
    spec = open_game(game)
    (sim, _), forest, number = started(spec, 1), forest_of(spec), ROOT
    assert inherited(forest, sim) == 0
    nodes = forest.nodes[0, : forest.trees["size"][0]].copy()
    for _ in range(moves):
        number = favourite_child(nodes, number)
        play(sim, nodes[number]["action"])
    assert inherited(forest, sim) == nodes[number]["tries"].sum(1).max() > 0


def test_nothing_is_kept_for_another_position_or_by_a_search_that_counts_simulations():
    spec = open_game(example("connect_four"))
    for budget, first_moves in ((AMPLE_TIME, (0, 1)), (Budget(300), (0, 0))):
        forest, (one, other) = forest_of(spec, budget), (started(spec, 1)[0] for _ in range(2))
        for sim, first in zip((one, other), first_moves, strict=True):
            for move in (first, 5, 6, 6):
                play(sim, move)
        inherited(forest, one)
        play(other, 3)
        assert inherited(forest, other) == 0


@pytest.mark.parametrize("records", [1, 20, 1000])
@pytest.mark.parametrize("game", [search_toy("noughts"), example("connect_four"), search_toy("coin")])
def test_through_a_match_each_node_is_linked_once_and_keeps_its_own_position(monkeypatch, game, records):
    def trees(records):
        monkeypatch.setattr(forests, "records_kept", lambda spec, trees: records)
        (sim, _), forest = started(spec, 1), forest_of(spec)
        while not sim.over.all():
            inherited(forest, sim)
            yield forest.nodes[0, : forest.trees["size"][0]].copy()
            play(sim, forest.trees["action"][0])

    spec = open_game(game)
    for nodes, replayed in zip(list(trees(records)), list(trees(0)), strict=True):
        links = np.r_[nodes["first_child"], nodes["sibling"]]
        assert sorted(links[links != NO_NODE]) == list(range(1, len(nodes)))
        assert len(set(nodes["key"][1:])) == len(nodes) - 1
        for field in ("parent", "visits", "state", "value"):
            np.testing.assert_array_equal(nodes[field], replayed[field])


def test_leaves_that_were_abandoned_at_the_deadline_are_not_kept():
    spec = open_game(example("connect_four"))
    (sim, _), forest = started(spec, 1), forest_of(spec)
    inherited(forest, sim)
    nodes = forest.nodes[0, : forest.trees["size"][0]]
    play(sim, nodes[favourite_child(nodes, ROOT)]["action"])
    nodes["state"][nodes["first_child"] == NO_NODE] = NEW
    assert forest._goes_on(sim.words(np.arange(1)))
    assert NEW not in forest.nodes[0, : forest.trees["size"][0]]["state"]
