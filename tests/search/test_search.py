"""Search, on games whose answers are known."""

from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import search_toys
import torch
from helpers import EXAMPLES, SMALL, example, outside, search_toy, started, toy, train_toy
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

import arena
from arena.config.plan import plan_league
from arena.forms.source import PlayOptions
from arena.forms.table import resolve_player
from arena.learn.actors.searching import SearchActor
from arena.matches.replay import Replay
from arena.search.budget import Budget
from arena.search.forest import Forest
from arena.search.guides import RolloutGuide
from arena.sim.catalogue import open_game


def player(text, spec, seed=0):
    return resolve_player(text, spec, spec.roles[0], PlayOptions(torch.Generator().manual_seed(seed)))


def moves(searcher, sim, rows):
    searcher.act(sim, rows, sim.acting.flatten())
    return sim.actions[sim.acting][:, 0].tolist()


def grown(spec, simulations, sim=None):
    """The first match's tree, and its nodes."""
    forest = Forest(spec, RolloutGuide("random"), Budget(simulations), 1, training=False)
    (tree,) = forest.search((sim or started(spec, 1)[0]).words(np.arange(1)), np.zeros(1), np.ones(1))
    return tree, forest.nodes[0]


@cache
def noughts_value(board):
    """For the mover, whose marks are 1. The other side has just moved."""
    if any(all(board[cell] == -1 for cell in line) for line in search_toys.LINES):
        return -1
    return max((-noughts_value(after(board, cell)) for cell in range(9) if not board[cell]), default=0)


def after(board, cell):
    return tuple(-1 if place == cell else -mark for place, mark in enumerate(board))


def noughts_mistakes(text, matches):
    """In the positions of random play, as a share of them."""
    spec = open_game(search_toy("noughts"))
    (sim, rows), searcher, wrong = started(spec, matches), player(text, spec), []
    while not sim.over.all():
        acting = sim.acting.flatten()
        boards = list(map(tuple, sim.observe("marks-v1", rows, acting)[0][acting].flatten(1).tolist()))
        played = zip(boards, moves(searcher, sim, rows), strict=True)
        wrong += [-noughts_value(after(board, cell)) != noughts_value(board) for board, cell in played]
        sim.submit(rows, acting, sim.bot_actions("random", rows, acting))
        sim.step()
    return np.mean(wrong)


def test_tic_tac_toe_is_played_perfectly():
    assert noughts_mistakes("search:3000:bot:random", 40) == 0
    assert noughts_mistakes("search:3:bot:random", 40) > 0.1


@pytest.mark.parametrize(("value", "most_mistakes"), [(0, 0.04), (4, 0.1)])  # no return is as high as 4
def test_a_search_overrules_a_policy_that_is_sure_of_the_wrong_moves(value, most_mistakes):
    with closing(plan_league(None, {"game.id": search_toy("noughts")})) as plan:
        policy = plan.policies["main"]
    policy.network.head.bias.data[:] = torch.tensor([*range(0, 270, 30), value])
    policy.network.head.set_value_scale(0, 1)
    policy.save(Path("sure.safetensors"))
    assert noughts_mistakes("search:1:sure.safetensors", 40) > 0.2
    assert noughts_mistakes("search:10000:sure.safetensors", 40) < most_mistakes


@pytest.mark.slow
def test_search_training_learns_a_board_from_its_outcomes_and_its_snapshots_search(cli):
    ladder = train_toy(
        search_toy("noughts"), 25_000, main__algorithm="alphazero", main__settings__minibatch=128
    )
    assert noughts_mistakes("search:1:run:main-0", 100) > 0.2
    assert noughts_mistakes("search:1:run:latest", 100) < 0.06
    assert noughts_mistakes("run:latest", 100) < 0.01
    assert {each.kind: each.simulations for each in ladder.players} == {"snapshot": 64, "bot": None}
    assert "main's snapshots were rated with 64 simulations a move" in cli("ladder", "run").stdout


def tree_values(tables, node, by_outcome):
    """Each legal action's value by seat, by backward induction."""

    def reached(action):
        child = 3 * node + 1 + action
        if child >= search_toys.FIRST_LEAF:
            return np.sign(tables["placed"][child]) if by_outcome else tables["paid"][child]
        best = max(tree_values(tables, child, by_outcome).values(), key=lambda v: v[tables["mover"][child]])
        return tables["paid"][child] + best

    slip = tables["slippery"][node] / search_toys.SLIPS
    legal = np.flatnonzero(tables["allowed"][node])
    return {action: (1 - slip) * reached(action) + slip * reached((action + 1) % 3) for action in legal}


def has_close_call(tables):
    """A rival who is nearly indifferent may go either way, at any cost to the others."""
    choices = (
        sorted(value[tables["mover"][node]] for value in tree_values(tables, node, False).values())
        for node in range(1, search_toys.FIRST_LEAF)
    )
    return any(len(values) > 1 and values[-1] - values[-2] < 4 for values in choices)


@pytest.mark.parametrize(
    ("game", "kind"), [("paid_tree", "rewards"), ("paid_tree", "alone"), ("won_tree", "teams")]
)
@settings(max_examples=8, phases=[Phase.generate])
@given(seed=st.integers(0, 1000))
@pytest.mark.slow
def test_extra_turns_passes_masks_teams_chance_and_rewards_agree_with_backward_induction(game, kind, seed):
    options = {"seed": seed, "kind": kind}
    tables = search_toys.tree_tables(search_toys.TreeOptions(**options))
    assume(kind != "rewards" or not has_close_call(tables))
    tree, _ = grown(open_game(search_toy(game), options), 100_000)
    values, mover = tree_values(tables, 0, kind == "teams"), tables["mover"][0]
    best, noise = max(value[mover] for value in values.values()), 0.01 if kind == "teams" else 1.5
    assert values[tree["action"][mover]][mover] == pytest.approx(best, abs=noise)
    assert tree["value"][mover] == pytest.approx(best, abs=noise)


@pytest.mark.slow
def test_simultaneous_moves_are_mixed_as_the_equilibrium_says():
    spec = open_game(example("rock_paper_scissors"))
    assert grown(spec, 1000)[0]["policy"] == pytest.approx(np.array([[0.25, 0.5, 0.25]] * 2), abs=0.02)
    played = moves(player("search:300:bot:random", spec), *started(spec, 500))
    assert np.bincount(played) / len(played) == pytest.approx([0.25, 0.5, 0.25], abs=0.05)


@pytest.mark.parametrize(("coin", "called"), [("thrown later", 0.5), ("hidden", 0.5), ("shown", 1)])
@pytest.mark.slow
def test_it_calls_only_a_coin_that_it_may_see(match, coin, called):
    (caller,) = match(
        search_toy("coin"), "search:60:bot:random", "--option", f"coin='{coin}'", "--matches", 1000
    )
    assert caller["mean_return"] == pytest.approx(called, abs=0.05)


def test_the_match_is_left_as_it_was_and_a_seed_fixes_the_search(tron):
    sim, rows = started(tron, 20)
    before = sim.words(np.arange(20))
    first, again, other = (moves(player("search:30:bot:random", tron, seed), sim, rows) for seed in (0, 0, 1))
    assert first == again != other
    assert (sim.words(np.arange(20)) == before).all()


def test_a_simulation_adds_at_most_two_nodes_and_all_are_backed_up(tron):
    tree, nodes = grown(tron, 100_000)
    assert tree["simulations"] == 100_000 == nodes[0]["tries"][0].sum()
    assert tree["size"] <= len(nodes) == 200_001
    assert not nodes[: tree["size"]]["pending"].any()


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_any_policy_can_guide_it(match, algorithm):
    train_toy(toy("nim"), 1000, main__algorithm=algorithm)
    perfect = match(toy("nim"), "bot:perfect", "bot:perfect", "--matches", 100)[0]["score"]
    assert match(toy("nim"), "search:2000:run", "bot:perfect", "--matches", 100)[0]["score"] == perfect
    assert match(toy("nim"), "run", "bot:perfect", "--matches", 100)[0]["score"] < perfect


def test_a_replay_keeps_visits_values_and_the_expected_line(cli, tmp_path):
    cli(
        "match",
        search_toy("noughts"),
        "search:5000:bot:random",
        "bot:random",
        "--matches",
        1,
        "--record",
        "kept",
    )
    replay = Replay.load(next((tmp_path / "kept").iterdir()))
    for tick, seat, opinion in replay.footage.opinions:
        assert opinion.search.line[0] == [(seat, str(replay.footage.actions[tick][seat]))]
        assert 0 < sum(opinion.search.visits) <= opinion.search.simulations <= 5000
    assert (opinion.search.proven, opinion.value > 0.99, max(filter(None, opinion.search.values)) > 0.99) == (
        True,
    ) * 3
    assert cli("watch", "kept", "--export", "match.gif", "--thoughts").returncode == 0


@pytest.mark.slow
def test_the_pretrained_tron_beats_the_best_bot_and_can_be_given_a_time(match):
    champion, _ = match("tron", "search:32:pretrained:tron", "bot:search", "--matches", 100)
    assert champion["wins"] > 2 * champion["losses"] + 4
    assert match("tron", "search:2ms:pretrained:tron", "bot:random", "--matches", 2)[0]["losses"] == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([toy("relay"), "search:9:bot:random"], "add perfect_information=True"),
        ([outside("Wage"), "search:9:bot:random"], "is an outside env"),
        (["pong", "search:9:bot:random", "--option", "continuous=true"], "has continuous actions"),
        (["tron", "search:100001:bot:random"], "from 1 to 100,000 simulations"),
        (["tron", f"search:{'9' * 5000}:bot:random"], "from 1 to 100,000 simulations"),
        (["tron", "search:0:bot:random"], "from 1 to 100,000 simulations"),
        (["tron", "search:61s:bot:random"], "from 1ms to 60s"),
        (["tron", "search:bot:random"], "a number of simulations or a time"),
        (["tron", "search:600"], "needs a budget and a guide"),
        (["tron", "search:9:bot:hugge"], "Did you mean 'hugger'"),
        (["tron", f"search:9:{EXAMPLES}/tron_function.py:act"], "cannot guide a search"),
        (["tron", "pretrained:chess"], "unknown pretrained game"),
    ],
)
def test_what_cannot_be_searched_is_refused_with_the_reason(cli, words, message):
    done = cli("match", *words)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_a_recurrent_policy_is_refused_as_a_guide_and_as_a_learner(cli):
    train_toy(toy("nim"), 100, main__network__memory=True)
    assert "cannot guide a search" in cli("match", toy("nim"), "search:9:run").stderr
    recurrent = ["--set", "learners.main.algorithm=alphazero", "--set", "learners.main.network.memory=true"]
    assert "cannot guide a search" in cli("league", "--game", toy("nim"), *recurrent).stderr


@pytest.mark.slow
def test_search_training_learns_for_idle_seats_on_two_ranks_and_resumes():
    options = {"seed": 3, "kind": "rewards"}
    keys = {"main__algorithm": "alphazero", "main__settings__minibatch": 128, "main__network__hidden": [32]}
    train_toy(search_toy("paid_tree"), 8000, options=options, run__processes=2, **keys)
    resumed = arena.train(
        resume="run", game=search_toy("paid_tree"), steps=10_000, overrides={"run.processes": 1}
    )
    assert resumed.steps >= 10_000
    spec = open_game(search_toy("paid_tree"), options)
    values, mover = tree_values(spec.rules.tables, 0, False), spec.rules.tables["mover"][0]
    assert moves(player("search:1:run:latest", spec), *started(spec, 1)) == [
        max(values, key=lambda a: values[a][mover])
    ]


def test_reanalysis_replaces_stored_policies_with_the_searchs_own(monkeypatch):
    usual, found = SearchActor.reanalyse, []

    def spoiling(actor, positions, count):
        policies, legal = (positions.stored[name][: len(positions)] for name in ("policy", "legal"))
        policies.fill_(-1)
        usual(actor, positions, count)
        searched = policies[:, 0] >= 0
        found.append((count, policies[searched].clone(), legal[searched].clone()))
        policies.clamp_(min=0)

    monkeypatch.setattr(SearchActor, "reanalyse", spoiling)
    keys = {"learners.main.algorithm": "alphazero", "learners.main.settings.reanalysis": 0.5}
    arena.train(
        game=example("connect_four"), out="run", steps=600, overrides=SMALL | keys | {"rating.bots": []}
    )
    count, policies, legal = found[-1]
    assert count / 2 < len(policies) <= count
    assert torch.allclose((policies * legal).sum(1), torch.ones(1))
