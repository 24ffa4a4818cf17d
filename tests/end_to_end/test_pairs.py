"""Every two of a kind of game, an algorithm, a feature and a number of ranks, with a stop and a resume.

Outside envs have their usual workers.
"""

import os
import signal
from itertools import combinations, product
from pathlib import Path

import pytest
from allpairspy import AllPairs
from helpers import EXAMPLES, Listener, outside, policy_digests, styled, toy

import arena

pytestmark = pytest.mark.slow

GAMES = {
    "compiled turns": toy("nim"),
    "compiled simultaneous": "tron",
    "compiled solo": f"{Path(__file__).parents[1]}/support/awkward_rules.py:safe",
    "parallel env": styled("Guess"),
    "AEC env": outside("Nim"),
    "Gymnasium env": "gym:CartPole-v1",
}
ALGORITHMS = {
    "ppo": {},
    "dqn": {"algorithm": "dqn", "settings": {"warm_up": 100, "minibatch": 64}},
    "alphazero": {
        "algorithm": "alphazero",
        "settings": {"simulations": 3, "rated_simulations": 2, "minibatch": 64},
    },
    "own": {"algorithm": f"{EXAMPLES}/awr.py:AWR"},
}
GUEST = "guest.py:act"
FEATURES = {
    "teacher": {"learners.main.imitate": "bot:random", "learners.main.imitation.share": 0.6},
    "data set": {"learners.main.imitate": "data.npz", "learners.main.imitation.share": 0.6},
    "guest": {"learners.main.opponents": {"self": 1, GUEST: 1}},
    "target": {"run.stop_at": {"against": GUEST, "score": 0, "matches": 4}},
    "lessons": {"lessons": [{"until": {"mean_return": -1000, "matches": 2}}]},
    "population": {"learners.main.copies": 3, "learners.main.opponents": {"learner:main": 1, "psro": 1}},
    "reset": {"learners.main.snapshot.then": "reset", "learners.main.opponents": {"prioritised": 1}},
}


def is_possible(row):
    return len(row) < 2 or "alphazero" not in row or not any("env" in str(choice) for choice in row)


FACTORS = [list(FEATURES), list(GAMES), list(ALGORITHMS), [1, 2]]
CASES = [tuple(row) for row in AllPairs(FACTORS, filter_func=is_possible)]
WANTED = {
    pair
    for place, one in enumerate(FACTORS)
    for other in FACTORS[place + 1 :]
    for pair in product(one, other)
    if is_possible(pair)
}


def test_the_cases_hold_every_pair():
    assert {pair for case in CASES for pair in combinations(case, 2)} == WANTED


ON_A_GPU = [pytest.param(*case, "cuda", marks=pytest.mark.gpu) for case in CASES if case[3] == 1]


@pytest.mark.parametrize(
    ("feature", "kind", "algorithm", "ranks", "device"), [(*case, "cpu") for case in CASES] + ON_A_GPU
)
def test_it_trains_stops_and_resumes(feature, kind, algorithm, ranks, device):
    game, steps = GAMES[kind], 40_000 if feature == "data set" else 2400
    Path("guest.py").write_text(f"def act(observation): return {int(kind == 'AEC env')}")
    if feature == "data set":
        arena.match(game, "bot:random", matches=20, dataset="data.npz")
    learner = {"network": {"hidden": [16]}, "snapshot": {"every": steps // 4}} | ALGORITHMS[algorithm]
    league = {
        "game": {"id": game},
        "run": {"device": device, "processes": ranks, "matches": 32, "ticks": 8},
        "rating": {"matches": 2, "finalists": 1, "bots": []},
        "learners": {"main": learner},
    }

    def train(out, *callbacks):
        return arena.train(league, out=out, steps=steps, overrides=FEATURES[feature], callbacks=callbacks)

    def interrupt(status):
        if status.steps > steps / 8:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        train("run", Listener(on_update=interrupt))
    assert 0 < arena.ladder("run").steps < steps
    resumption = {"resume": "run", "game": game, "code": [GUEST, ALGORITHMS["own"]["algorithm"]]}
    ladder = arena.train(**resumption)
    if kind.startswith("compiled") and algorithm in ("ppo", "own") and feature != "guest":
        train("unbroken")
        assert policy_digests(Path("run")) == policy_digests(Path("unbroken"))
    if feature == "target":
        assert ladder.reached
        ladder = arena.train(**resumption, overrides={"run.stop_at": {}})

    trained = [player for player in ladder.players if player.steps]
    assert ladder.steps >= steps and trained and all(player.matches for player in trained)
    assert len(set(policy_digests(Path("run")).values())) > 1
    assert arena.match(game, ["run", "bot:random"], matches=2).matches == 2
