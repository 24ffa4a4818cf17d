"""Mixed strategies, best responses and comparisons, on games whose equilibria are known."""

import json
import runpy
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, MultiDiscrete
from helpers import EXAMPLES, example, policy_digests, toy, train_toy

import arena
from arena.config.plan import plan_league
from arena.exact.best_response import best_responses
from arena.exact.strategies import of_bot, of_policy
from arena.exact.tree import walk
from arena.league.compare import Recipe, Spread, winner
from arena.nn.distributions import Categorical, Gaussian
from arena.nn.policy import Policy
from arena.runs.policies import find_policies
from arena.sim.actions import Actions
from arena.sim.catalogue import open_game

RPS, KUHN = example("rock_paper_scissors"), f"{EXAMPLES}/poker.py:kuhn"
EQUILIBRIUM = np.array([0.25, 0.5, 0.25])
QUICK = {"run__matches": 256, "run__ticks": 2, "main__network__hidden": [8], "rating__bots": []}


def champion_of(ladder):
    return next(player for player in ladder.players if player.name == ladder.champions["player"])


def test_a_game_with_secrets_gets_a_magnet_says_so_and_crowns_its_safest_snapshot(cli):
    small = ["--set=run.matches=256", "--set=learners.main.snapshot.every=4000", "--set=rating.matches=2"]
    said = cli("league", "--game", KUHN, "--steps", "12k", "--out", "run", *small).stdout
    assert "rivals hide things" in said and "worked out exactly" in said and "exploitability" in said
    ladder, learner = (
        arena.ladder("run"),
        tomllib.loads(Path("run/league.toml").read_text())["learners"]["main"],
    )
    assert (learner["opponents"], learner["settings"]["magnet"] > 0) == ({"self": 1}, True)
    figures = [player.exploitability for player in ladder.players if player.kind == "snapshot"]
    assert champion_of(ladder).exploitability == min(figures) < max(figures)
    assert arena.exploit(KUHN, "run", exact=True).exploitability == pytest.approx(min(figures))
    assert cli("report", "run").returncode == 0
    assert "<h2>Exploitability</h2>" in Path("run/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("game", "keys"),
    [
        (toy("nim"), {}),
        ("tron", {}),
        (KUHN, {"run.equilibrium": False}),
        (KUHN, {"learners.main.opponents": {"psro": 1}}),
    ],
)
def test_other_leagues_keep_the_usual_defaults(game, keys):
    config = plan_league(None, {"game.id": game, **keys}).config
    assert (config.learners["main"].settings.magnet, config.rating.champion) == (0, "tested")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "steps", "most"), [(KUHN, "8M", 0.03), (RPS, "12M", 0.03), (example("goofspiel"), "8M", 0.2)]
)
def test_the_defaults_come_near_an_equilibrium(game, steps, most):
    assert (
        champion_of(arena.train(game=game, steps=steps, overrides={"run.processes": 1})).exploitability < most
    )


def test_an_export_mixes_as_its_policy_does_from_a_seed(cli):
    train_toy(KUHN, 2000)
    assert cli("export", "run", "--python", "bot.py").returncode == 0
    bot, seen = runpy.run_path("bot.py"), {"observation": np.eye(14)[0], "action_mask": np.array([0, 1, 1])}
    chances = arena.load("run").probabilities(seen)
    assert bot["probabilities"](seen) == pytest.approx(chances, abs=1e-5)

    def draws(player):
        return [player.act(seen) for _ in range(1000)]

    assert np.bincount(draws(bot["Player"](7))) / 1000 == pytest.approx(chances, abs=0.05)
    bot["reset"](7)
    assert draws(bot["player"]) == draws(bot["Player"](7)) != draws(bot["Player"](8))
    assert {bot["act"](seen, greedy=True) for _ in range(20)} == {chances.argmax()}


def test_an_export_with_nothing_to_hide_plays_its_likeliest_move(cli):
    train_toy(toy("nim"), 500)
    assert cli("export", "run", "--python", "bot.py", "--game", toy("nim")).returncode == 0
    bot = runpy.run_path("bot.py")
    assert len({bot["move"](bot["example_position"]()) for _ in range(30)}) == 1


def moves(player):
    return sum(
        weight * arena.load(file.path).probabilities(np.ones(1)) for file, weight in find_policies(player)
    )


@pytest.mark.slow
def test_plain_self_play_circles_and_the_magnet_settles():
    def distances(name, **settings):
        settings |= {"entropy": 0.0, "learning_rate": 0.01}
        keys = {"main__opponents": {"self": 1}, "main__settings": settings, "main__snapshot__every": 30_000}
        train_toy(RPS, 300_000, name, rating__share=0, run__equilibrium=False, **keys, **QUICK)
        return [abs(moves(f"{name}:main-{number}") - EQUILIBRIUM).max() for number in range(6, 11)]

    assert np.mean(distances("plain")) > 0.2
    assert np.mean(distances("magnet", magnet=1.0, magnet_every=25)) < 0.05


@pytest.mark.slow
def test_psros_mixture_is_the_equilibrium_and_plays_as_one(cli):
    keys = {"main__opponents": {"psro": 1}, "main__snapshot": {"every": 15_000, "then": "reset"}}
    train_toy(RPS, 120_000, main__settings={"learning_rate": 0.05}, rating__matches=1000, **keys, **QUICK)
    assert moves("run:nash") == pytest.approx(EQUILIBRIUM, abs=0.05)
    assert abs(moves("run:main-1") - EQUILIBRIUM).max() > 0.5
    for bot in ("rock", "paper", "scissors"):
        played = json.loads(cli("match", RPS, "run:nash", f"bot:{bot}", "--matches", 2000, "--json").stdout)
        assert played["players"][0]["mean_return"] == pytest.approx(0, abs=0.15)
    with pytest.raises(arena.InputError, match="not one policy"):
        arena.load("run:nash").act({})


def test_divergences_agree_with_torchs():
    own, other = torch.randn(2, 5, 7, generator=torch.Generator().manual_seed(0))
    choices, legal = Categorical(Actions(MultiDiscrete([2, 3]))), torch.ones(7, 5, dtype=torch.bool)
    legal[:, 4] = False
    kinds = torch.distributions
    expected = sum(
        kinds.kl_divergence(kinds.Categorical(logits=own[part].T), kinds.Categorical(logits=other[part].T))
        for part in (slice(0, 2), slice(2, 4))
    )
    given = [choices.parameters_from(outputs, legal) for outputs in (own, other)]
    assert torch.allclose(choices.divergence(given[0], choices, given[1]), expected)

    narrow, wide = (Gaussian(Actions(Box(-1, 1, (5,)))).requires_grad_(False) for _ in range(2))
    wide.log_spread += 1
    normals = kinds.Normal(own.T, narrow.log_spread.exp()), kinds.Normal(other.T, wide.log_spread.exp())
    assert torch.allclose(narrow.divergence(own, wide, other), kinds.kl_divergence(*normals).sum(1))


@pytest.mark.parametrize("bot", ["random", "bettor"])
@pytest.mark.slow
def test_a_best_response_gains_nine_tenths_of_what_is_possible(cli, bot):
    small = ["--set=run.matches=256", "--set=run.ticks=4", "--set=learners.main.network.hidden=[32]"]
    found = json.loads(cli("exploit", KUHN, f"bot:{bot}", "--steps=60k", "--json", *small).stdout)
    tree, response = walk(open_game(KUHN), [["hand-v1"]] * 2), Policy.load(Path(found["policies"]["player"]))
    own, theirs = (
        [[(each(seat), 1)] for seat in range(2)]
        for each in (
            lambda seat: of_policy(tree, seat, response, found["greedy"]),
            lambda seat: of_bot(seat, bot),
        )
    )
    first, second = best_responses(tree, [own[0], theirs[1]]), best_responses(tree, [theirs[0], own[1]])
    exact = (first.own[0] + second.own[1]) / 2
    assert exact >= 0.9 * (first.best[0] + second.best[1]) / 2
    assert (found["payoff"], found["low"] < exact < found["high"]) == ("return", True)
    assert cli("watch", found["replays"], "--export", "hand.png").returncode == 0


@pytest.mark.parametrize(
    ("game", "player"), [(toy("nim"), "bot:perfect"), (example("rock_paper_scissors"), "bot:random")]
)
def test_a_response_that_does_worse_than_no_training_has_failed(cli, game, player):
    done = cli("exploit", game, player, "--steps", 1, "--matches", 200, "--set", "run.matches=16")
    failed = player == "bot:perfect"
    assert ("response failed" in done.stderr, "lower bound" in done.stdout) == (failed, not failed)


def test_a_policy_of_one_role_is_exploited_from_the_others(cli):
    train_toy(toy("doors"), 1)
    done = cli("exploit", toy("doors"), "run:hider-0", "--steps=20k", "--set=run.matches=64", "--json")
    found = json.loads(done.stdout)
    assert (list(found["policies"]), found["payoff"]) == (["seeker"], "score")
    assert found["low"] > 0.9


@pytest.mark.slow
def test_an_outside_game_is_exploited_and_one_with_no_rival_is_refused(cli):
    Path("game.toml").write_text("[game]\nid = 'classic/tictactoe-v3'\nworkers = 0\n[run]\nmatches = 8")
    assert "lower bound" in cli("exploit", "game.toml", "bot:random", "--steps=100").stdout
    done = cli("exploit", "explore", "bot:random")
    assert (done.returncode, "one side" in done.stderr) == (2, True)
    assert [path.name for path in Path("runs").iterdir()] == ["exploit-1"]


@pytest.mark.slow
def test_compare_finds_the_recipe_that_learns_and_goes_on_from_its_folder(cli):
    for name, rate in (("learns", 0.01), ("idles", 0)):
        settings = f"[learners.main.settings]\nlearning_rate = {rate}\nminibatch = 128"
        Path(f"{name}.toml").write_text(f"[game]\nid = '{toy('nim')}'\n[run]\nmatches = 64\n{settings}")
    words = ["compare", "learns.toml", "idles.toml", "--seeds=2", "--steps=16k", "--out=both"]
    words += ["--set=learners.main.network.hidden=[16]"]
    found = json.loads(cli(*words, "--json").stdout)
    learns, idles = found["leagues"]
    assert found["winner"] == "learns"
    assert learns["cross_play"]["mean"] == pytest.approx(1 - idles["cross_play"]["mean"])
    assert learns["best_response"]["mean"] < idles["best_response"]["mean"] - 0.1
    assert len(set(learns["cross_play"]["by_seed"])) == 2

    before = policy_digests(Path("both/learns-seed-1"))
    assert "learns leads by more than the spread" in cli(*words, "--jobs=2").stdout
    assert policy_digests(Path("both/learns-seed-1")) == before


@pytest.mark.parametrize(("runner_up", "expected"), [([0.5, 0.52], "a"), ([0.4, 0.62], None), ([0.5], None)])
def test_a_winner_must_lead_by_more_than_either_spread(runner_up, expected):
    scores = {"a": [0.59, 0.61], "b": runner_up, "c": [0.1, 0.2]}
    assert winner([Recipe(name, [], Spread.of(own), None, 0, 0) for name, own in scores.items()]) == expected


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["tron", "tron-psro"], "budget"),
        (["tron", "--steps=1"], "two leagues"),
        (["tron", "pong", "--steps=1"], "one game"),
    ],
)
def test_a_comparison_that_cannot_be_fair_is_refused(cli, words, complaint):
    done = cli("compare", *words)
    assert (done.returncode, complaint in done.stderr, Path("runs").exists()) == (2, True, False)
