import copy

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import vector as wrappers
from helpers import league_file, outside, perfect_nim, toy
from toys import nim

import arena
from arena.vector.all_seats import AllSeats


@pytest.fixture(params=[True, False])
def fused_or_not(request, monkeypatch):
    if not request.param:
        monkeypatch.setattr("arena.vector.fused.FusedAllSeats", AllSeats)


def legal_actions(masks, random):
    return (random.random(masks.shape) * np.asarray(masks)).argmax(-1)


@pytest.mark.parametrize("game", ["tron", toy("nim"), toy("patience")])
@pytest.mark.usefixtures("fused_or_not")
@pytest.mark.slow
def test_every_seat_plays_as_the_single_env_does_and_restarts_in_the_same_step(game):
    envs, singles = arena.make_vec(game, 3), [arena.make(game) for _ in range(3)]
    observations, _ = envs.reset(seed=10)
    seen, seeds = [single.reset(seed=10 + n)[0] for n, single in enumerate(singles)], [10, 11, 12]
    random, kept = np.random.default_rng(0), []

    def require_alike(batch, env, single):
        for seat, agent in enumerate(envs.possible_agents):
            assert all((batch[key][env, seat].numpy() == part).all() for key, part in single[agent].items())

    for _ in range(60):
        actions = legal_actions(observations["action_mask"], random)
        for env in range(3):
            require_alike(observations, env, seen[env])
        observations, rewards, terminated, truncated, infos = step = envs.step(torch.from_numpy(actions))
        kept.append((step, copy.deepcopy(step)))
        for env, single in enumerate(singles):
            seen[env], *others, _ = single.step(dict(zip(envs.possible_agents, actions[env], strict=True)))
            assert [list(each.values()) for each in others] == [
                each[env].tolist() for each in (rewards, terminated, truncated)
            ]
            assert infos["_final_obs"][env] == (not single.agents)
            if not single.agents:
                require_alike(infos["final_obs"], env, seen[env])
                seeds[env] += 3
                seen[env], _ = single.reset(seed=seeds[env])
    assert min(seeds) > 12
    for step, as_returned in kept:
        torch.testing.assert_close(step, as_returned)


@pytest.mark.usefixtures("fused_or_not")
def test_a_masked_action_forfeits_and_one_out_of_range_is_refused():
    envs = arena.make_vec(nim, 64)
    observations, _ = envs.reset(seed=0)
    for actions, complaint in [
        (torch.full((64, 2), 3), "must act with"),
        (torch.zeros(64), "shape"),
        (torch.zeros(64, 2), "whole"),
    ]:
        with pytest.raises(arena.InputError, match=complaint):
            envs.step(actions)
    _, rewards, terminated, *_ = envs.step(torch.where(observations["acting"], 2, -7))
    forbidden = observations["acting"] & ~observations["action_mask"][..., 2]
    assert forbidden.any() and terminated[forbidden].all() and (rewards[forbidden] == -1).all()
    with pytest.raises(arena.InputError, match="Take one seat"):
        arena.make_vec(toy("doors"), 2)


def test_an_outside_env_is_batched_too():
    envs, random = arena.make_vec(league_file(outside("Nim")), 4), np.random.default_rng(0)
    observations, _ = envs.reset(seed=0)
    paid = []
    for _ in range(30):
        observations, rewards, terminated, *_ = envs.step(
            1 + legal_actions(observations["action_mask"], random)
        )
        paid += rewards[terminated.all(1)].sort().values.tolist()
    assert len(paid) > 8 and all(each == [-1, 0] for each in paid)


@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_one_seat_is_asked_only_on_its_turns_and_is_paid_what_falls_between_them(mode):
    envs = arena.make_vec(nim, 32, opponent=perfect_nim, autoreset_mode=mode)
    observations, _ = envs.reset(seed=0)
    winning, ended, endings = observations["observation"].argmax(1) % 4 > 0, np.zeros(32, bool), []
    for _ in range(20):
        assert observations in envs.observation_space
        resting = ended & (mode == "NextStep")
        assert (observations["action_mask"].any(1) == ~resting).all()
        observations, rewards, ended, truncated, infos = envs.step(perfect_nim(observations))
        assert not truncated.any() and (rewards == ended * (2 * winning - 1)).all()
        endings += rewards[ended].tolist()
        if mode == "SameStep":
            assert all(infos["final_obs"][env]["observation"][0] for env in np.flatnonzero(ended))
        begun = ended if mode == "SameStep" else resting
        winning[begun] = observations["observation"][begun].argmax(1) % 4 > 0
    assert set(endings) == {-1, 1}


def test_one_seat_of_an_outside_env_waits_while_the_rival_moves_in_others():
    envs = arena.make_vec(league_file(outside("Nim")), 4, opponent="bot:random")
    observations, _ = envs.reset(seed=0)
    random, paid = np.random.default_rng(0), set()
    for _ in range(40):
        assert observations["action_mask"].any(1).all()
        observations, rewards, terminated, *_ = envs.step(
            1 + legal_actions(observations["action_mask"], random)
        )
        paid |= set(zip(rewards.tolist(), terminated.tolist(), strict=True))
    assert paid == {(0, False), (0, True), (-1, True)}


def test_gymnasiums_wrappers_work_and_a_seed_fixes_the_opponent(finished_run):
    def returns(mode, *more):
        envs = arena.make_vec("tron", 8, opponent=finished_run, autoreset_mode=mode)
        assert isinstance(envs, gymnasium.vector.VectorEnv)
        envs = statistics = wrappers.RecordEpisodeStatistics(envs)
        for wrapper in (wrappers.NormalizeReward, *more, wrappers.DictInfoToList):
            envs = wrapper(envs)
        envs.reset(seed=1)
        for _ in range(30):
            envs.step(np.zeros(8, int))
        envs.close()
        return list(statistics.return_queue)

    assert returns("SameStep") == returns("SameStep") != []
    assert set(returns("NextStep", wrappers.FlattenObservation, wrappers.NormalizeObservation)) <= {-1, 0, 1}


@pytest.mark.slow
def test_a_seat_can_be_named_and_an_episode_ends_when_it_leaves():
    envs = arena.make_vec(toy("doors"), 2, opponent="bot:random", seat="seeker_1")
    assert envs.reset(seed=0)[0]["observation"].shape == (2, 2, 2)
    envs = arena.make_vec("tron", 1, opponent="bot:hugger", players=3, size=33)
    envs.reset(seed=0)
    while not (step := envs.step([1]))[2]:
        pass
    assert (step[1], step[4]["final_info"]["survived"]) == (-1, 3)
