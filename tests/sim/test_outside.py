"""Outside envs: every shape of game, what is inferred of it, and the commands on it."""

import json
import tomllib
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import gymnasium
import numpy as np
import outside_toys
import pytest
import torch
from helpers import newest, opened, outside, policy_digests, train_toy

import arena
from arena.draw.frames import Frame, Printout
from arena.matches.replay import Replay
from arena.sim.arrangement import Arrangement
from arena.sim.catalogue import open_game
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.random_play import RandomPlay, first_difference

QUICK = {"main__settings__learning_rate": 5e-3, "main__network__hidden": [32]}


def play_out(spec, *actions):
    """One match in which each seat repeats its action. Returns the simulator, and who acted on each tick."""
    sim, movers = make_simulator(spec, 1, CPU), []
    sim.restart(sim.over, torch.tensor([0]))
    sim.actions[0, :, 0] = torch.tensor(actions)
    while not sim.over.all():
        movers.append(sim.acting[0].int().tolist())
        sim.step()
    return sim, movers


def replays(run="run"):
    return [Replay.load(path) for path in sorted(Path(run, "replays").iterdir())]


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.slow
def test_reward_on_the_rivals_turn_offsets_and_a_mask_in_info_are_learned(late):
    train_toy(outside("Nim"), 25_000, options={"late": late}, **QUICK)
    agent = arena.load(newest())
    for stones in (2, 3, 5, 6, 7):
        info = {"action_mask": np.arange(3) < stones}
        assert agent.act(stones + 1, greedy=True, info=info) == stones % 4
        assert not agent.probabilities(stones + 1, info)[stones:].any()


def test_an_agent_that_dies_early_is_not_trained_on_further():
    train_toy(outside("Cliff"), 15_000, **QUICK)
    assert [arena.load(newest()).act(clock, greedy=True) for clock in range(4)] == [0, 0, 0, 1]


def test_an_agent_that_joins_late_learns_and_absent_ones_add_no_steps():
    ladder = train_toy(outside("Relay"), 64 * 7 * 12, main__opponents={"self": 1}, run__ticks=6, **QUICK)
    assert ladder.steps == 64 * 7 * 12
    assert all(arena.load(newest()).probabilities(clock)[1] > 0.8 for clock in range(6))


@pytest.mark.parametrize("cut", [{"options": {}}, {"options": {"truncates": False}, "game__max_ticks": 1}])
@pytest.mark.slow
def test_a_time_out_is_no_ending_whether_it_is_the_envs_or_ours(cut):
    train_toy(
        outside("Patience"),
        15_000,
        run__ticks=2,
        main__settings__discount=0.9,
        main__settings__entropy=0.3,
        **QUICK,
        **cut,
    )
    assert arena.load(newest()).probabilities([1])[0] > 0.7


def test_moving_twice_and_never_moving():
    with opened(outside("Monologue")) as spec:
        sim, movers = play_out(spec, 1, 0)
    assert movers == [[1, 0]] * 3
    assert sim.returns.tolist() == [[3, -3]]
    assert (sim.done.all(), sim.timed_out.any()) == (True, False)


@pytest.mark.parametrize(
    ("actions", "shown_in"),
    [("multi_discrete", "parts"), ("multi_binary", "dice"), ("box", "parts"), ("many", "dice")],
)
@pytest.mark.slow
def test_every_kind_of_space_is_learned(actions, shown_in):
    """The env itself refuses an action that is out of its space or masked."""
    options = {"actions": actions, "shown_in": shown_in}
    train_toy(outside("Echo"), 6000, options=options, run__ticks=4, **QUICK)
    agent, env = arena.load(newest(), seed=0), outside_toys.Echo(**options)
    for seed in range(6):
        seen, infos = env.reset(seed)
        assert env.acts.contains(agent.act(seen["only"], info=infos["only"]))
        action = agent.act(seen["only"], greedy=True, info=infos["only"])
        assert action == pytest.approx(outside_toys.ANSWERS[actions][env.coin], abs=0.5)


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("Echo", {"actions": "text"}, "only: a Text space does not fit"),
        ("Faulty", {"fault": "text"}, "first: a Text space does not fit"),
        ("Faulty", {"colour": 1}, "unexpected keyword argument 'colour'"),
        ("Faulty", {"render_mode": "human"}, "leave out render_mode"),
        ("Faulty", {"fault": None}, "must be finite numbers, text"),
        ("Toy", {}, "returned a Toy, not a PettingZoo"),
    ],
)
def test_what_cannot_be_played_is_refused_by_name(game, options, message):
    with pytest.raises(arena.InputError, match=message):
        opened(outside(game), options)


def test_roles_and_teams_are_inferred_said_aloud_and_stored(cli):
    done = cli("league", "--game", outside("Tag"), "--steps", 500, "--out", "run", "--set", "game.workers=0")
    for said in (
        "roles:   hunter (hunter_0, hunter_1); hare (hare_0), inferred",
        "teams:   hunter (",
        "higher return",
    ):
        assert said in done.stdout
    stored = tomllib.loads(Path("run/league.toml").read_text())
    assert stored["game"]["teams"] == {"hunter": ["hunter_0", "hunter_1"], "hare": ["hare_0"]}
    assert list(stored["learners"]) == ["hunter", "hare"]
    assert json.loads(cli("ladder", "run", "--json").stdout)["champions"].keys() == {"hunter", "hare"}


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [("return", [2, 1]), ("last_reward", [0.5, 1]), ("survival", [4, 1]), ("info:walked", [4, 1])],
)
def test_the_outcome_rule_can_be_chosen(outcome, expected):
    with opened(outside("Cliff"), outcome=outcome, metrics=["walked"]) as spec:
        sim, _ = play_out(spec, 0, 1)
    assert (sim.outcomes.tolist(), sim.metrics["walked"].tolist()) == ([expected], [[4, 1]])


def test_a_key_that_random_play_never_met_is_mentioned_and_counts_0():
    with opened(outside("Cliff"), outcome="info:won") as spec:
        assert "No last info had the key 'won'" in "".join(spec.describe())
        assert not play_out(spec, 0, 1)[0].outcomes.any()


def test_roles_and_teams_can_be_given():
    with opened(outside("Cliff"), teams={"both": ["*"]}, roles={"a": ["first"], "b": ["second"]}) as spec:
        assert (spec.teams, spec.roles) == ([0, 0], ["a", "b"])
        assert play_out(spec, 0, 1)[0].outcomes.tolist() == [[1.5, 1.5]]


@pytest.mark.parametrize(
    ("arrangement", "message"),
    [
        ({"roles": {"all": ["*"]}}, "hunter_0 and hare_0 have different spaces"),
        ({"teams": {"a": ["hunter_*"]}}, "leaves out hare_0"),
        ({"teams": {"a": ["*"], "b": ["hare_0"]}}, "in both"),
        ({"teams": {"a": ["hunter_*", "hair_0"]}}, "Did you mean 'hare_0'"),
        ({"wrappers": ["os.system"]}, "unknown wrapper"),
        ({"wrappers": ["ClipRewardV1"]}, "does not fit this Tag"),
    ],
)
def test_a_bad_arrangement_is_refused(arrangement, message):
    with pytest.raises(arena.InputError, match=message):
        opened(outside("Tag"), **arrangement)


@pytest.mark.skipif(find_spec("supersuit") is None, reason="SuperSuit has no wheels here")
def test_wrappers_from_both_libraries_apply_and_travel_with_the_policy(cli):
    wrappers = [
        {"name": "frame_stack_v1", "options": {"stack_size": 3}},
        {"name": "ClipRewardParallelV1", "options": {"min_reward": 0, "max_reward": 0.5}},
    ]
    train_toy(outside("Faulty"), 500, game__wrappers=wrappers)
    assert arena.load("run").act(np.zeros(6), info={}) in (0, 1)
    played = json.loads(
        cli("match", outside("Faulty"), "run", "bot:random", "--json").stdout
    )  # its prints too
    assert all(0 < player["mean_return"] <= 2.5 for player in played["players"])


def test_an_env_that_differs_once_used_is_made_afresh():
    with opened(outside("Faulty")) as sound, opened(outside("Faulty"), {"fault": "stale"}) as stale:
        assert (sound.terms.reuse, stale.terms.reuse) == (True, False)
        used = make_simulator(stale, 2, CPU)
        RandomPlay(used)
        assert first_difference(used, make_simulator(stale, 2, CPU), ticks=12) is None


def test_knights_archers_zombies_is_such_an_env():
    with opened("butterfly/knights_archers_zombies-v11") as spec:
        assert "each match gets a new env" in spec.describe()[-1]


def test_training_matches_of_one_length_do_not_stay_in_lockstep():
    with opened("gym:Pendulum-v1") as spec:
        play, ends = RandomPlay(make_simulator(spec, 4, CPU)), []
        play.sim.begin_training()
        for tick in range(1, 252):
            play.step()
            ends += [tick] * int(play.sim.timed_out.sum())
            play.restart_finished()
    assert ends == [1, 51, 101, 151, 201, 251]


def test_every_match_has_a_seed_of_its_own():
    with opened(outside("Faulty")) as spec:
        play, luck = RandomPlay(make_simulator(spec, 8, CPU)), set()
        for _ in range(15):
            luck |= set(next(play.observations())[3][0][:, 1].tolist())
            play.step()
            play.restart_finished()
    assert len(luck) == 8 * 3


def test_functions_get_the_envs_own_observation_and_may_forfeit(cli):
    Path("players.py").write_text(
        "def perfect(seen, info):\n    assert info['action_mask'][0] and isinstance(seen, int)\n"
        "    return (seen - 1) % 4 or 1\n\ndef grab(seen):\n    return 3\n\ndef zero(seen):\n    return 0"
    )
    Path("nim.toml").write_text(f"[game]\nid = '{outside('Nim')}'\nworkers = 0")
    perfect, grab = json.loads(
        cli("match", "nim.toml", "players.py:perfect", "players.py:grab", "--json").stdout
    )["players"]
    assert perfect["score"] > 0.8
    assert list(grab["forfeits"]) == ["chose the illegal action 3"]
    assert "not an action in Discrete(3, start=1)" in cli("match", "nim.toml", "players.py:zero").stderr


def test_the_same_match_over_and_over_counts_once(cli):
    Path("players.py").write_text("def walk(seen):\n    return 0\n\ndef jump(seen):\n    return 1")
    Path("cliff.toml").write_text(f"[game]\nid = '{outside('Cliff')}'\nworkers = 0")
    done = cli("match", "cliff.toml", "players.py:walk", "players.py:jump", "--matches", 40, "--json")
    walk = json.loads(done.stdout)["players"][0]
    assert (walk["wins"], walk["low"] < 0.5, "same match" in done.stderr) == (40, True, True)


def test_different_matches_that_end_alike_all_count(cli):
    Path("players.py").write_text("def best(seen):\n    return 2")
    Path("game.toml").write_text(f"[game]\nid = '{outside('Monologue')}'\nworkers = 0\noutcome = 'survival'")
    assert "same match" in cli("match", "game.toml", "players.py:best").stderr
    Path("players.py").write_text("import random\ndef worst(seen):\n    return random.choice([1, 3])")
    assert "same match" not in cli("match", "game.toml", "players.py:worst").stderr


@pytest.mark.slow
def test_resuming_starts_unfinished_matches_again_and_keeps_the_rest():
    before = train_toy(outside("Nim"), 1000)
    policies = policy_digests(Path("run"))
    with pytest.raises(arena.InputError, match="Name it again"):
        arena.train(resume="run", steps=3000)
    after = arena.train(resume="run", game=outside("Nim"), steps=3000)
    assert after.steps >= 3000
    assert {player.name for player in before.players} < {player.name for player in after.players}
    assert policies.items() < policy_digests(Path("run")).items()


def test_text_is_replayed_and_a_game_that_cannot_draw_says_why(cli):
    train_toy(outside("Nim"), 200)
    (first,) = replays()[0].frame(0)
    assert (type(first), first.lines()[0].endswith(" to move"), "\x1b" in first.lines()[0]) == (
        Printout,
        True,
        False,
    )
    assert {action for tick in replays()[0].footage.actions for action in tick} <= {None, 1, 2, 3}
    assert cli("watch", "run", "--export", "nim.gif").returncode == 0
    with opened(outside("Cliff")) as spec:
        assert "no pictures: its metadata lists neither" in spec.describe()[-1]


def test_an_env_registered_in_a_script_reaches_the_workers():
    class Local(outside_toys.Patience):
        pass

    gymnasium.register("Local-v3", entry_point=Local)
    with closing(open_game("gym:Local", arrangement=Arrangement(workers=1))) as spec:
        assert spec.id == "gym:Local-v3"


@pytest.mark.infers_teams
@pytest.mark.parametrize(
    ("game", "resolved", "teams", "roles", "options"),
    [
        ("classic/tictactoe", "classic/tictactoe-v3", [0, 1], 1, {}),
        ("classic/leduc_holdem-v4", None, [0, 1], 1, {}),
        ("classic/rps_v2", "classic/rps-v2", [0, 1], 1, {"max_cycles": 3}),
        ("classic/hanabi-v5", None, [0, 0], 1, {}),
        ("mpe/simple_tag-v4", None, [0, 0, 0, 1], 2, {"max_cycles": 8, "continuous_actions": True}),
        ("butterfly/knights_archers_zombies-v11", None, [0] * 4, 1, {"max_cycles": 120}),
        ("butterfly/cooperative_pong-v6", None, None, 1, {"max_cycles": 6}),
        ("gym:FrozenLake", "gym:FrozenLake-v1", [0], 1, {}),
    ],
)
@pytest.mark.slow
def test_a_real_game_of_each_shape_trains_is_rated_and_is_filmed(game, resolved, teams, roles, options):
    keys = {"run__matches": 4, "rating__matches": 1, "rating__finalists": 0}
    keys |= {} if teams else {"game__teams": {"both": ["*"]}}  # so short a match always pays the same
    ladder = train_toy(game, 60, options=options, **keys)
    assert tomllib.loads(Path("run/league.toml").read_text())["game"]["id"] == (resolved or game)
    assert len(ladder.champions) == roles
    assert all(player.matches for player in ladder.players)
    replay = replays()[0]
    assert teams in (None, [player.team for player in replay.header.players])
    for (shown,) in (replay.frame(0), replay.frame(replay.header.ticks)):
        assert np.ptp(shown.image()) > 0 if isinstance(shown, Frame) else shown.lines()


@pytest.mark.slow
def test_pixels_that_need_rendering_are_not_black_and_closing_leaves_pygame_running():
    import pygame

    pygame.font.init()
    with opened("butterfly/cooperative_pong-v6", {"max_cycles": 6}, teams={"both": ["*"]}) as spec:
        play = RandomPlay(make_simulator(spec, 1, CPU))
        play.step()
        (pictures,) = next(play.observations())[3]
        assert (pictures.dtype, pictures.flatten(1).any(1).all()) == (torch.uint8, True)
    assert pygame.font.get_init()
