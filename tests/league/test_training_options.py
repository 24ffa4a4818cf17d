"""A league that trains under several sets of options, and is rated under one."""

from pathlib import Path

import pytest
from helpers import SMALL, SUPPORT, Listener, example, newest, policy_digests, train_toy
from pretend_gpu import pretend_gpu

import arena

BOARD = f"{SUPPORT}/layout_toys.py:board"
SIZES = {"game__training_options": [{"size": 3}, {"size": 4}], "main__network__depth": 1, "run__ticks": 2}

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("algorithm", ["ppo", "dqn", "alphazero"])
def test_it_learns_from_sizes_other_than_the_rated_one(algorithm):
    steps = 6000 if algorithm == "alphazero" else 24_000
    train_toy(BOARD, steps, options={"size": 7}, main__algorithm=algorithm, run__matches=128, **SIZES)
    played = arena.match(BOARD, [newest()], matches=200, greedy=True)
    assert (played.options["size"], played.players[0].mean_return > 0.8) == (7, True)


@pytest.mark.parametrize("ranks", [1, 2])
def test_sizes_take_turns_and_a_resumed_run_ends_as_an_unbroken_one(ranks):
    lengths, game = [], example("battle")
    keys = {
        "game__training_options": [{"units": 1}, {"units": 3}],
        "run__processes": ranks,
        "run__matches": 16,
    }
    keys |= {"main__snapshot__every": 600, "rating__bots": [], "run__ticks": 4}
    train_toy(
        game,
        4000,
        "whole",
        callbacks=[Listener(on_update=lambda status: lengths.append(status.steps))],
        **keys,
    )
    assert lengths[1] - lengths[0] > 2 * lengths[0] > lengths[2] - lengths[1]

    def stop(status):
        if status.steps == lengths[2]:
            raise RuntimeError("stop")

    with pytest.raises(RuntimeError, match="stop"):
        train_toy(game, 4000, "broken", callbacks=[Listener(on_update=stop)], **keys)
    arena.train(resume="broken", game=game)
    assert policy_digests(Path("broken")) == policy_digests(Path("whole"))


def test_a_perceptron_trains_on_several_maps_whose_views_are_alike():
    maps = {"game.training_options": [{"size": 7}, {"size": 9, "obstacles": 0.1}]}
    assert arena.train("tron", out="run", steps=5000, overrides=SMALL | maps).steps >= 5000
    assert len(set(policy_digests(Path("run")).values())) > 1


def test_a_gpu_replays_each_size_as_a_graph():
    with pretend_gpu() as counts:
        train_toy(BOARD, 3000, run__device="cuda", **SIZES)
    assert counts["replays"] > 4 * counts["recordings"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"game__training_options": [{}, {"planes": 3}]}, r"(?s)training_options.1.*2 planes.*3 planes"),
        (
            {"game__training_options": [{"size": 4}], "main__network__encoder": "flat"},
            "the encoder 'layout'",
        ),
        ({"game__training_options": [{"sise": 4}]}, r"(?s)training_options.0.*sise"),
        ({"game__training_options": [{}], "lessons": [{}]}, "Give one of them"),
    ],
)
def test_options_that_the_network_cannot_serve_are_refused(keys, words):
    with pytest.raises(arena.InputError, match=words):
        train_toy(BOARD, 1, **keys)
    assert not Path("run").exists()
