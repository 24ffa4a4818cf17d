from functools import cache

import numpy as np
import pytest
from helpers import bots_play, train_toy
from hypothesis import given, settings
from hypothesis import strategies as st
from pong_reference import Point

import arena
from arena.matches.replay import Replay
from arena.sim.catalogue import open_game
from arena.sim.compiled.single import SingleMatch
from arena_games.pong.rules import EDGE, END, REACH, TOP_SPEED, TRAVEL
from arena_games.pong.views import UPSIDE_DOWN

BALL = ("x", "y", "speed_x", "speed_y")
seeds = st.integers(0, 2**62)


@cache
def single(continuous, view="vector-v1", copy=0):
    return SingleMatch(open_game("pong", {"continuous": True} if continuous else {}), [view] * 2)


def read(match, *names):
    return tuple(match.fields[name].tolist() for name in names)


def push(match, pushes):
    continuous = match.fields["action"].ndim == 2
    match.fields["action"][:] = (
        np.array(pushes)[:, None] if continuous else [{0: 0, -1: 1, 1: 2}[own] for own in pushes]
    )
    match.step()


def chase(match, random, continuous):
    """Good enough for rallies, and noisy enough for misses."""
    gaps = match.fields["y"] + 3 * match.fields["speed_y"] - match.fields["paddle"] + random.normal(0, 300, 2)
    return (gaps / 300).clip(-1, 1).astype(np.float32).tolist() if continuous else np.sign(gaps).tolist()


@pytest.mark.parametrize("continuous", [False, True])
@settings(max_examples=20)
@given(seed=seeds)
def test_the_rules_agree_with_the_reference_and_sum_to_zero(continuous, seed):
    match, random, points = single(continuous), np.random.default_rng(seed), [0, 0]
    match.restart(seed)
    while max(points) < 5:
        point = Point(*read(match, *BALL))
        while point.winner is None:
            assert (*read(match, *BALL, "paddle", "over"),) == (
                *point.ball,
                *point.speed,
                point.paddles,
                False,
            )
            pushes = chase(match, random, continuous)
            push(match, pushes)
            point.step(pushes)
            assert read(match, "reward")[0] == {None: [0, 0], 0: [1, -1], 1: [-1, 1]}[point.winner]
        points[point.winner] += 1
        push(match, [1, -1])  # the serve
    assert read(match, "over", "timed_out", "outcome") == (True, False, points)


@pytest.mark.parametrize(("continuous", "view"), [(False, "pixels-v1"), (True, "vector-v1")])
@settings(max_examples=25)
@given(seed=seeds)
def test_a_mirrored_point_looks_the_same_from_the_other_side(continuous, view, seed):
    match, mirror, random = single(continuous, view), single(continuous, view, 1), np.random.default_rng(seed)
    match.restart(seed)
    mirror.restart(seed)
    mirror.fields["speed_x"] *= -1
    while not match.fields["missed"]:
        pushes = chase(match, random, continuous)
        push(match, pushes)
        push(mirror, pushes[::-1])
        assert np.array_equal(match.observations, mirror.observations[::-1])
        assert read(match, "reward")[0] == read(mirror, "reward")[0][::-1]


@settings(max_examples=20)
@given(seed=seeds)
def test_a_point_played_upside_down_looks_as_the_views_symmetry_says(seed):
    match, image, random = single(False), single(False, copy=1), np.random.default_rng(seed)
    match.restart(seed)
    image.restart(seed)
    for name in ("y", "speed_y"):
        image.fields[name] *= -1
    while not match.fields["missed"]:
        push(match, chase(match, random, False))
        image.fields["action"][:] = np.take(UPSIDE_DOWN.actions, match.fields["action"])
        image.step()
        assert np.array_equal(list(map(UPSIDE_DOWN.observation, match.observations)), image.observations)
        assert read(match, "reward") == read(image, "reward")


@given(
    speed=st.integers(512, TOP_SPEED),
    part=st.floats(0, 1, exclude_max=True),
    y=st.integers(-EDGE, EDGE),
    paddle=st.integers(-TRAVEL, TRAVEL),
    side=st.sampled_from([-1, 1]),
)
def test_no_ball_passes_through_a_paddle(speed, part, y, paddle, side):
    match = single(False)
    match.restart(0)
    state = {
        "x": side * (END - 1 - int(part * speed)),
        "y": y,
        "speed_x": side * speed,
        "speed_y": 0,
        "paddle": paddle,
    }
    for name, value in state.items():
        match.fields[name][...] = value
    push(match, [0, 0])
    assert (match.fields["speed_x"] * side < 0) == (abs(y - paddle) <= REACH) != match.fields["missed"]


def test_serves_are_fair():
    match, serves = single(False), []
    for seed in range(4000):
        match.restart(seed)
        serves.append(read(match, "y", "speed_x", "speed_y"))
    signs = np.sign(serves)
    assert abs(signs.mean(0)).max() < 0.05
    assert abs(np.corrcoef(signs.T) - np.eye(3)).max() < 0.05


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.slow
def test_two_predictors_finish_every_point_and_the_bots_rank_as_they_should(continuous):
    pong = single(continuous).spec
    assert (bots_play(pong, ["predictor"] * 2, 1000).outcomes.max(1) == 5).all()
    for better, worse in (("predictor", "tracker"), ("tracker", "random")):
        assert (bots_play(pong, [better, worse], 100).outcomes[:, 0] == 5).mean() > 0.8


def test_the_picture_shows_both_paddles_and_the_balls_way():
    match = single(False, "pixels-v1")
    match.restart(1)
    for _ in range(6):
        push(match, [-1, 1])
    left = match.observations[0]
    assert left[:, 0].argmax() < 38 < left[:, -1].argmax()
    ball, behind = (np.argwhere(left[:, 4:-4] == shade).mean(0) for shade in (255, 110))
    assert np.sign(ball - behind).tolist() == np.sign(read(match, "speed_y", "speed_x")).tolist()


def test_a_continuous_action_is_clipped_and_nonsense_is_refused():
    env = arena.make("pong", continuous=True)
    env.reset(seed=0)
    seen = env.step({"left": np.array([50.0]), "right": [-0.5]})[0]["left"]
    assert seen[:2] * EDGE == pytest.approx([256, -128])
    for action in (np.nan, [0, 0], "up"):
        with pytest.raises(arena.InputError, match="left must act with one of Box"):
            env.step({"left": action, "right": 0})


def test_a_continuous_policy_trains_plays_its_env_and_leaves_a_replay_that_plays_out(cli, tmp_path):
    train_toy("pong", 2000, options={"continuous": True}, rating__bots=[])
    (tmp_path / "idle.py").write_text("def act(seen): return [seen[7] * 20]")
    words = ["--option=continuous=true", "--matches=1", "--record=kept"]
    assert cli("match", "pong", "run", "idle.py:act", *words).returncode == 0
    replay, env = Replay.load(next(tmp_path.glob("kept/*"))), arena.make("pong", continuous=True)
    seen = env.reset(seed=replay.header.seed)[0]
    assert arena.load("run").act(seen["left"]) in env.action_space("left")
    for actions, rewards in zip(replay.footage.actions, replay.footage.rewards, strict=True):
        assert list(env.step(dict(zip(env.agents, actions, strict=True)))[1].values()) == rewards
    assert (env.agents, replay.header.ticks_per_second) == ([], 25)
