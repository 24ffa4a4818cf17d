"""Who meets whom in training: kinds of opponent, populations, guests and exploiters."""

import shutil
import tomllib
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import SMALL, toy, train_toy
from hypothesis import given
from hypothesis import strategies as st

import arena
from arena.config.plan import plan_league
from arena.league.league import League
from arena.league.matchmaking import (
    ENOUGH,
    ROLLOUTS_A_RIVAL,
    Matchmaker,
    WinRates,
    apportion,
    matched,
    prioritised,
)
from arena.league.pool import Pool
from arena.matches.results import Results
from arena.nn.policy import Policy
from arena.runs.ledger import Member


@given(st.integers(6, 5000), st.lists(st.floats(0.001, 10), min_size=1, max_size=6))
def test_shares_add_up_and_follow_their_weights(total, weights):
    shares = apportion(total, weights)
    assert sum(shares) == total
    assert min(shares) >= 1
    assert shares == pytest.approx(total * np.array(weights) / sum(weights), abs=len(weights) + 1)


def test_priority_worked_by_hand():
    assert prioritised(np.array([0, 0.5, 1])) == pytest.approx([0.8, 0.2, 0], abs=1e-5)
    assert matched(np.array([0, 0.5, 0.9])) == pytest.approx([0, 25 / 34, 9 / 34], abs=1e-5)


def matchmaker(opponents, mixture=None, **keys):
    """Its pool has main-0 to main-2, then other-0."""
    plan = plan_league("tron", {"run.matches": 100, "learners.main.opponents": opponents} | keys)
    members = [Member(f"main-{number}", "player", "snapshot", "main", number, number) for number in range(3)]
    members += [Member("other-0", "player", "snapshot", "other", 0, 0)] * ("other" in plan.config.learners)
    pool = Pool(plan, SimpleNamespace(database=SimpleNamespace(members=lambda: members)), {})
    return Matchmaker(plan.spec, plan.config, pool, lambda snapshots: np.array(mixture))


def test_opponents_get_their_shares_and_the_learner_takes_both_sides():
    maker = matchmaker({"self": 2, "bot:flood": 1, "latest": 1, "snapshots": 0})
    seating = maker.first_seating()
    maker.pair(seating, 0, np.random.default_rng(0))
    assert Counter(seating.max(1)) == {
        0: 49,
        maker.first_bot + maker.bots.index("flood"): 26,
        maker.first_member + 2: 25,
    }
    assert (seating == 0).sum(0) == pytest.approx([75, 75], abs=1)


def test_prioritised_play_seeks_the_snapshot_that_still_wins():
    maker, random, met = matchmaker({"prioritised": 1}), np.random.default_rng(0), Counter()
    rivals = maker.first_member + np.arange(300) % 3
    won = np.arange(300) % 3 != 1
    maker.observe(Results(None, None, np.c_[rivals * 0, rivals], np.c_[won, ~won] * 1.0, None, None))
    seating = maker.first_seating()
    own_seats = seating == 0
    for rollout in range(10 * ROLLOUTS_A_RIVAL):
        maker.pair(seating, rollout, random)
        met.update(seating.max(1) - maker.first_member)
        assert ((seating == 0) == own_seats).all()
    assert met[1] / met.total() > 0.95


def snapshots_met(maker):
    seating, random, met = maker.first_seating(), np.random.default_rng(0), Counter()
    for rollout in range(0, 60 * ROLLOUTS_A_RIVAL, ROLLOUTS_A_RIVAL):
        maker.pair(seating, rollout, random)
        met.update(seating[(seating == 0).any(1)].max(1) - maker.first_member)
    return {number: count / met.total() for number, count in met.items()}


@pytest.mark.parametrize(
    ("opponent", "expected"),
    [
        ("window", {2, 3}),
        ("window:main", {1, 2}),
        ("snapshots", {0, 1, 2, 3}),
        ("latest:other", {3}),
        ("matched:main", {0, 1, 2}),
    ],
)
def test_each_kind_draws_from_its_own_part_of_the_pool(opponent, expected):
    keys = {"learners.main.window": 2, "learners.other": {"opponents": {"self": 1}}}
    assert snapshots_met(matchmaker({opponent: 1}, **keys)).keys() == expected


def test_psro_faces_the_whole_mixture_in_proportion():
    assert snapshots_met(matchmaker({"psro": 1}, [0.25, 0, 0.75])) == pytest.approx(
        {0: 0.25, 2: 0.75}, abs=0.04
    )


def test_form_follows_the_chips_and_waits_for_enough_matches():
    form = WinRates()
    form.add(np.array([1.0, 1, 0]), np.array([1.0, 1, 8]), "rival")
    assert form.score("rival") == pytest.approx((3 * 0.2 + 1) / (3 + 2))
    for passed in (False, True):
        form.add(np.ones(ENOUGH - 50), np.ones(ENOUGH - 50))
        assert form.has_passed(0.7) == passed


def test_copies_become_learners_that_meet_one_another():
    learners = plan_league("tron-population", {"learners.agent.copies": 3}).config.learners
    assert list(learners) == ["agent_1", "agent_2", "agent_3"]
    assert learners["agent_2"].opponents == {
        "learner:agent_1": 0.4,
        "learner:agent_3": 0.4,
        "prioritised": 0.2,
    }


@pytest.mark.parametrize("league", ["tron-population", "tron-alphastar", "tron-psro"])
@pytest.mark.slow
def test_the_ready_recipes_train_and_resume(league):
    small = {key: value for key, value in SMALL.items() if not key.startswith("learners")}
    first = arena.train(league, out="run", steps=1000, overrides=small)
    learners = {player.learner for player in first.players if player.steps}
    assert learners == set(tomllib.loads(Path("run/league.toml").read_text())["learners"])
    assert arena.train(league, resume="run", steps=first.steps + 1, overrides=small).steps > first.steps
    assert arena.train(resume="run", steps=4000).steps >= 4000


def test_a_guest_is_faced_and_rated_and_the_run_outlives_its_file(finished_run, monkeypatch):
    Path("leagues").mkdir()
    shutil.copy(finished_run / "policies/main-2.safetensors", "leagues/old friend.safetensors")
    Path("leagues/mine.toml").write_text(
        '[learners.main]\nopponents = { "policy:old friend.safetensors" = 1 }'
    )
    ladder = arena.train("leagues/mine.toml", out="run", steps=2000, overrides=SMALL)
    (guest,) = (player for player in ladder.players if player.kind == "guest")
    assert (guest.name, guest.matches > 0) == ("policy:old friend", True)

    shutil.rmtree("leagues")
    faced, add = set(), WinRates.add
    monkeypatch.setattr(WinRates, "add", lambda form, *given: faced.update(given[2:]) or add(form, *given))
    arena.train(resume="run", steps=4000)
    assert faced == {guest.name}


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
@pytest.mark.slow
def test_an_exploiter_is_snapshotted_on_passing_its_mark_and_starts_again(monkeypatch, algorithm):
    restarts, rate = [], League._snapshot_and_rate

    def watching(league, names, last=False):
        rate(league, names, last)
        if "hunter" in names and not last:
            first = Policy.load(Path("run/policies/hunter-0.safetensors")).tensors()
            now = league._trainers["hunter"].policy.tensors()
            restarts.append(all(torch.equal(now[name], first[name]) for name in first))

    monkeypatch.setattr(League, "_snapshot_and_rate", watching)
    hunter = {
        "opponents": {"bot:random": 1},
        "snapshot": {"at_score": 0.7, "then": "reset"},
        "algorithm": algorithm,
    }
    hunter["settings"] = {"minibatch": 64} | ({"warm_up": 64, "epsilon": 0.1} if algorithm == "dqn" else {})
    main = {"settings": {"learning_rate": 0}}
    ladder = train_toy(toy("nim"), 20_000, learners={"main": main, "hunter": hunter})
    assert len(restarts) >= 2
    assert all(restarts)
    assert ladder.champions["player"].startswith("main")  # though it learned nothing: hunters do not contend
    assert arena.load("run:hunter-1").act(np.eye(12)[3], greedy=True) == 2


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"opponents": {"prioritized": 1}}, "Did you mean 'prioritised'"),
        ({"opponents": {"window:mian": 1}}, "unknown learner 'mian'"),
        ({"opponents": {"policy:nowhere": 1}}, "no run or file nowhere"),
        ({"opponents": {"self": 1}, "snapshot": {"at_score": 0.7}}, "needs a rival"),
        ({"copies": 65}, "at most 64"),
    ],
)
def test_a_bad_learner_is_refused_by_name(keys, complaint):
    with pytest.raises(arena.InputError, match=complaint):
        arena.train("tron", out="run", steps=1, overrides={"learners.main": keys})
    assert not Path("run").exists()
