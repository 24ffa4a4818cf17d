"""Mixed strategies, best responses and comparisons, on games whose equilibria are known."""

import json
from pathlib import Path

import numpy as np
import poker
import pyspiel
import pytest
import torch
from exploitability import VARIANTS, exploitability, mean_winnings, winnings
from gymnasium.spaces import Box, MultiDiscrete
from helpers import EXAMPLES, bots_play, example, policy_digests, toy, train_toy
from open_spiel.python import policy as their_policy
from open_spiel.python.algorithms.exploitability import exploitability as their_exploitability

import arena
from arena.league.compare import Recipe, Spread, winner
from arena.nn.distributions import Categorical, Gaussian
from arena.runs.policies import find_policies
from arena.sim.actions import Actions
from arena.sim.catalogue import open_game

RPS, KUHN = example("rock_paper_scissors"), f"{EXAMPLES}/poker.py:kuhn"
EQUILIBRIUM = np.array([0.25, 0.5, 0.25])
QUICK = {"run__matches": 256, "run__ticks": 2, "main__network__hidden": [8], "rating__bots": []}


def uniform(seen):
    return seen["action_mask"] / seen["action_mask"].sum()


def always_betting(seen):
    return np.eye(3)[poker.RAISE if seen["action_mask"][poker.RAISE] else poker.CALL]


def arbitrary(seen):
    weights = (
        np.random.default_rng(np.flatnonzero(seen["observation"]).tolist()).random(3) * seen["action_mask"]
    )
    return weights / weights.sum()


def in_open_spiel(name, policy):
    game, variant = pyspiel.load_game(f"{name}_poker"), VARIANTS[name]

    def chances(state):
        history, seat, legal = state.full_history(), state.current_player(), state.legal_actions()
        seen, stage, turn, owing = np.zeros(6 + 8 * len(variant.bets)), 0, 0, False
        seen[history[seat].action // variant.suits] = 1
        for move in history[2:]:
            if move.player == pyspiel.PlayerId.CHANCE:
                seen[3 + move.action // 2], stage, turn = 1, 1, 0
            else:
                owing = move.action == (1 if name == "kuhn" else poker.RAISE)
                seen[6 + 2 * (4 * stage + turn) + owing], turn = 1, turn + 1
        # Kuhn's pass and bet are a fold and a call when a bet is owed.
        ours = [action + (not owing) for action in legal] if name == "kuhn" else legal
        mask = np.isin(range(3), ours).astype(np.int8)
        return dict(zip(legal, policy({"observation": seen, "action_mask": mask})[ours], strict=True))

    return their_exploitability(game, their_policy.tabular_policy_from_callable(game, chances))


@pytest.mark.parametrize(("name", "of_uniform"), [("kuhn", 0.458), ("leduc", 2.374)])
def test_exploitability_equals_open_spiels(name, of_uniform):
    assert exploitability(VARIANTS[name], uniform) == pytest.approx(of_uniform, abs=5e-4)
    assert exploitability(VARIANTS[name], arbitrary) == pytest.approx(
        in_open_spiel(name, arbitrary), abs=1e-9
    )


def test_compiled_leduc_pays_what_the_tree_says():
    results = bots_play(open_game(f"{EXAMPLES}/poker.py:leduc"), ["bettor", "random"], 20_000)

    assert results.returns[:, 0].mean() == pytest.approx(
        winnings(poker.LEDUC, 0, always_betting, uniform), abs=0.15
    )
    assert not results.returns.sum(1).any()


def moves(player):
    return sum(
        weight * arena.load(file.path).probabilities(np.ones(1)) for file, weight in find_policies(player)
    )


@pytest.mark.slow
def test_plain_self_play_circles_and_the_magnet_settles():
    def distances(name, **settings):
        settings |= {"entropy": 0.0, "learning_rate": 0.01}
        keys = {"main__opponents": {"self": 1}, "main__settings": settings, "main__snapshot__every": 30_000}
        train_toy(RPS, 300_000, name, rating__share=0, **keys, **QUICK)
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
    assert torch.allclose(choices.divergence(given[0], choices, given[1]), expected.mean())

    narrow, wide = (Gaussian(Actions(Box(-1, 1, (5,)))).requires_grad_(False) for _ in range(2))
    wide.log_spread += 1
    normals = kinds.Normal(own.T, narrow.log_spread.exp()), kinds.Normal(other.T, wide.log_spread.exp())
    assert torch.allclose(narrow.divergence(own, wide, other), kinds.kl_divergence(*normals).sum(1).mean())


@pytest.mark.parametrize(("bot", "policy"), [("random", uniform), ("bettor", always_betting)])
@pytest.mark.slow
def test_a_best_response_gains_nine_tenths_of_what_is_possible(cli, bot, policy):
    small = ["--set=run.matches=256", "--set=run.ticks=4", "--set=learners.main.network.hidden=[32]"]
    found = json.loads(cli("exploit", KUHN, f"bot:{bot}", "--steps=60k", "--json", *small).stdout)
    response = arena.load(found["policies"]["player"])

    def as_judged(seen):
        return np.eye(3)[response.act(seen, greedy=True)] if found["greedy"] else response.probabilities(seen)

    exact = mean_winnings(poker.KUHN, as_judged, policy)
    assert exact >= 0.9 * mean_winnings(poker.KUHN, None, policy)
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
