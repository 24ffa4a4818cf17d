from copy import deepcopy

import numpy as np
import pygame
import pytest
from helpers import toy
from pettingzoo import test as official

import arena
from arena.sim.catalogue import installed_games, split_id

INSTALLED = [split_id(game)[0] for game in installed_games()]
GAMES = [(game, {}) for game in [*INSTALLED, *map(toy, ["nim", "doors", "quiz", "patience"])]]
GAMES += [("tron", {"size": 8, "players": 4, "obstacles": 0.15}), ("tron", {"view": "local-v1"})]
GAMES += [("pong", {"continuous": True})]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo.test")  # its advice on style


@pytest.mark.parametrize(("game", "options"), GAMES)
@pytest.mark.slow
def test_pettingzoos_own_tests_pass(game, options):
    official.parallel_api_test(arena.make(game, **options))
    official.api_test(arena.make(game, api="aec", **options))
    official.parallel_seed_test(lambda: arena.make(game, **options))
    official.seed_test(lambda: arena.make(game, api="aec", **options))


@pytest.mark.parametrize(("game", "options"), GAMES)
def test_both_apis_play_the_same_match_within_their_spaces(game, options):
    parallel, aec = arena.make(game, **options), arena.make(game, api="aec", **options)

    def first_legal(seen):
        return seen["action_mask"].argmax() if isinstance(seen, dict) else seen[-1:]

    for seed in range(3 if game in ("pong", "explore", "rail") else 20):
        observations, _ = parallel.reset(seed=seed)
        totals = dict.fromkeys(parallel.possible_agents, 0)
        while parallel.agents:
            assert parallel.state() in parallel.state_space
            assert all(seen in parallel.observation_space(agent) for agent, seen in observations.items())
            actions = {agent: first_legal(observations[agent]) for agent in parallel.agents}
            observations, rewards, *_ = parallel.step(actions)
            totals = {agent: total + rewards.get(agent, 0) for agent, total in totals.items()}
        aec.reset(seed=seed)
        for agent in aec.agent_iter():
            seen, reward, terminated, truncated, _ = aec.last()
            totals[agent] -= reward
            aec.step(None if terminated or truncated else first_legal(seen))
        assert list(totals.values()) == pytest.approx([0] * len(totals), abs=1e-9)
        assert (aec.state() == parallel.state()).all()


def test_agents_join_and_leave():
    env = arena.make(toy("relay"))
    env.reset()
    present = []
    while env.agents:
        present.append(list(env.agents))
        infos = env.step(dict.fromkeys(env.agents, 1))[4]
    assert present == [["first"]] * 2 + [["first", "second"]] + [["second"]] * 3
    assert infos == {"second": {"outcome": 4}}

    env, turns = arena.make(toy("relay"), api="aec"), []
    env.reset()
    for agent in env.agent_iter():
        turns.append((agent, env.last()[2]))
        env.step(None if env.last()[2] else 1)
    first, second = ("first", False), ("second", False)
    assert turns == [first] * 3 + [second, ("first", True)] + [second] * 3 + [("second", True)]


@pytest.mark.parametrize(("action", "flags"), [(0, (False, True)), (1, (True, False))])
def test_a_time_out_is_a_truncation(action, flags):
    env = arena.make(toy("patience"))
    env.reset()
    _, _, terminations, truncations, _ = env.step({"saver": action})
    assert (terminations["saver"], truncations["saver"]) == flags


def test_a_masked_action_forfeits_and_one_out_of_range_is_refused():
    env = arena.make(toy("nim"), api="aec")
    env.reset(seed=0)
    while env.last()[0]["action_mask"][2]:
        env.step(0)
    mover = env.agent_selection
    with pytest.raises(arena.InputError, match="Discrete"):
        env.step(3)
    env.step(2)
    assert env.rewards[mover] == -1
    assert all(env.terminations.values())


@pytest.mark.parametrize("imports", ["arena, pettingzoo", "pettingzoo, arena"])
@pytest.mark.slow
def test_games_are_registered_in_either_order_and_need_no_torch(python, imports):
    program = f"""
import sys, {imports}
for api in ("parallel", "aec"):
    env = pettingzoo.make(api, "arena/tron-v1", size=8, players=4, obstacles=0.15)
    env.reset(seed=0)
    print(env.state().shape, "torch" in sys.modules)
"""
    assert python(program) == "(8, 8) False\n" * 2


def test_pictures_show_the_match_in_an_array_and_in_a_window():
    env = arena.make("tron", render_mode="rgb_array")
    env.reset(seed=1)
    picture = env.render()
    assert (picture.shape, picture.dtype) == ((480, 480, 3), np.uint8)
    row, column = np.argwhere(env.state() == 6)[0]
    assert picture[round((row + 0.62) * 480 / 13.8), round((column + 0.9) * 480 / 13.8), 2] > 200

    shown = arena.make("tron", render_mode="human")
    shown.reset(seed=1)
    assert (pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1) == picture).all()
    shown.close()


def test_a_copy_is_an_env_of_its_own():
    env = arena.make("tron", view="local-v1")
    assert deepcopy(env).reset(seed=3)[0]["player_0"]["observation"].shape == (128,)
    assert env.agents == []
