"""Search where rivals hide things."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import EXAMPLES, card_toy, started
from torch import nn

import arena
from arena.forms.source import PlayOptions
from arena.forms.table import resolve_player
from arena.matches.replay import Replay
from arena.nn.policy import Policy
from arena.search.beliefs import Beliefs
from arena.search.playouts import Playouts
from arena.sim.catalogue import open_game

GUESS, KUHN = card_toy("guess"), f"{EXAMPLES}/poker.py:kuhn"


def saved(game, weights, bias, options=None):
    layer = nn.Linear(*weights.T.shape)
    layer.weight.data, layer.bias.data = torch.tensor(weights).float(), torch.tensor(bias).float()
    arena.save(nn.Sequential(layer), "policy.safetensors", game, options=options)
    return "policy.safetensors"


def teller():
    """It names its own card, of 0, 1 and 2, nearly always."""
    weights, bias = np.zeros((25, 3)), np.full(25, -50.0)
    weights[:3, 0], bias[:3] = 10 * np.arange(3), -5 * np.arange(3) ** 2
    return saved(GUESS, weights, bias)


def after_the_first_move(spec, said):
    sim, rows = started(spec, 12)
    sim.submit(rows, sim.acting.flatten(), torch.full((len(rows), 1), said))
    sim.step()
    return sim


def test_deals_are_weighed_by_the_rivals_play_and_never_by_its_card():
    spec = open_game(GUESS)
    playouts = Playouts(spec, {"player": Policy.load(Path(teller()))})
    sim, rows = after_the_first_move(spec, 2), 2 * np.arange(12) + 1
    words = Beliefs(playouts, 300).deals(sim, rows, np.random.default_rng(0)).copy()
    deals = spec.records(words).reshape(12, 300)
    truth = spec.records(sim.words(np.arange(12)))["card"]
    assert len(set(truth[:, 0])) == 3
    assert ((deals["card"][..., 0] == 2).mean(1) > 0.9).all()
    assert (deals["card"][..., 1] == truth[:, 1:]).all()


def test_it_leans_towards_what_the_rivals_play_suggests():
    spec = open_game(GUESS)
    weights, bias = np.zeros((25, 3)), np.full(25, -50.0)
    weights[:3, 0], bias[:3] = np.arange(3), -(np.arange(3) ** 2) / 2
    player = resolve_player(
        f"search:300:{saved(GUESS, weights, bias)}", spec, "player", PlayOptions(torch.Generator())
    )
    low, high = (
        player.chances(after_the_first_move(spec, said), 2 * np.arange(12) + 1, np.random.default_rng(0))
        for said in (0, 2)
    )
    assert (low[:, 0] > high[:, 0]).all() and (low[:, 2] < high[:, 2]).all()


def kuhn_equilibrium():
    """The first seat never bets. A third of the time, the second bluffs a jack, and a queen calls."""
    hidden, third = nn.Linear(14, 12), np.log(0.5)
    table = {  # by the place of the last action seen: fold, call and bet, for each card
        None: [(0, 0, -20)] * 3,
        6: [(0, 0, third), (0, 0, -20), (0, -20, 0)],
        7: [(0, -20, 0), (0, third, 0), (-20, 0, 0)],
        9: [(0, -20, 0), (0, third, 0), (-20, 0, 0)],
    }
    weights, bias, logits = np.zeros((12, 14)), np.zeros(12), []
    for number, (last, by_card) in enumerate(table.items()):
        for card in range(3):
            unit = 3 * number + card
            weights[unit, card], weights[unit, 6 if last is None else last + 1 :] = 1, -2
            if last:
                weights[unit, last], bias[unit] = 1, -1
            logits.append(by_card[card])
    head = nn.Linear(12, 3)
    for layer, values in ((hidden, (weights, bias)), (head, (np.transpose(logits), np.zeros(3)))):
        layer.weight.data, layer.bias.data = (torch.tensor(each).float().contiguous() for each in values)
    arena.save(nn.Sequential(hidden, nn.ReLU(), head), "nash.safetensors", KUHN)
    return "nash.safetensors"


def test_an_equilibrium_stays_one_under_search():
    path = kuhn_equilibrium()
    assert arena.exploit(KUHN, path, exact=True).exploitability < 1e-6
    assert arena.exploit(KUHN, path, exact=True, greedy=True).exploitability > 0.1
    played = arena.match(KUHN, [f"search:200:{path}", "bot:bettor"], matches=3000, dataset="hands.npz")
    rows = np.load("hands.npz")
    facing = (rows["player"] == 0) & (rows["observation"][:, 1] == 1) & (rows["observation"][:, 9] == 1)
    assert 0.24 < (rows["action"][facing] == 1).mean() < 0.45  # a queen still calls a third of the time
    assert played.players[0].mean_return > 0


def test_it_beats_the_policy_that_it_starts_from():
    path = saved(KUHN, np.zeros((3, 14)), np.zeros(3))
    assert arena.match(KUHN, [f"search:60:{path}", path], matches=1000).players[0].return_low > 0.05


def test_a_timed_search_shows_its_thoughts():
    path = saved(KUHN, np.zeros((3, 14)), np.zeros(3))
    arena.match(KUHN, [f"search:2ms:{path}"], matches=1, record="kept")
    opinion = Replay.load(next(Path("kept").iterdir())).footage.opinions[0][2]
    assert [name for name, _ in opinion.chances] == ["check or call", "bet or raise"]
    assert opinion.search.simulations >= 100


def test_alphazero_is_refused_with_the_algorithm_to_use():
    with pytest.raises(arena.InputError, match=r'give its hand away\. Use "ppo"'):
        arena.train(game=KUHN, steps=1, overrides={"learners.main.algorithm": "alphazero"})
