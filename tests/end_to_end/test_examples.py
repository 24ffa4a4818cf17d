"""The worked examples."""

import ast
import re

import nbformat
import numpy as np
import pettingzoo
import pytest
from helpers import EXAMPLES, bots_play, example, started
from hypothesis import given
from hypothesis import strategies as st
from nbclient import NotebookClient
from pettingzoo.test import parallel_api_test

import arena
from arena.sim.catalogue import open_game


@pytest.mark.parametrize(
    ("name", "most_lines"),
    [("snake", 150), ("connect_four", 150), ("auxiliary_loss", 30), ("awr", 100), ("tracker", 30)],
)
def test_they_use_the_public_api_alone(name, most_lines):
    source = (EXAMPLES / f"{name}.py").read_text(encoding="utf-8")
    imported = {node.module for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom)}
    assert set(re.findall(r"\barena\.(\w+)", source)) <= {*arena.__all__, "game"}
    assert {module for module in imported if module.startswith("arena")} <= {"arena", "arena.game"}
    assert len(source.splitlines()) <= most_lines
    assert not re.search(r"self\._\w", source)


@pytest.mark.parametrize("name", ["snake", "connect_four"])
@pytest.mark.slow
def test_the_games_pass_pettingzoos_own_test(name):
    parallel_api_test(arena.make(example(name)))


def test_connect_four_agrees_with_pettingzoos():
    ours, theirs = (
        arena.make(example("connect_four"), api="aec"),
        pettingzoo.make("aec", "classic/connect_four-v3"),
    )
    endings = set()
    for seed in range(400):
        random = np.random.default_rng(seed)
        ours.reset(seed=seed), theirs.reset(seed=seed)
        while not any(theirs.terminations.values()):
            assert (ours.agent_selection, any(ours.terminations.values())) == (theirs.agent_selection, False)
            seen = theirs.last()[0]
            np.testing.assert_equal(ours.last()[0], seen)
            action = int(random.choice(np.flatnonzero(seen["action_mask"])))
            ours.step(action), theirs.step(action)
        assert (ours.rewards, ours.terminations) == (theirs.rewards, theirs.terminations)
        endings.add(theirs.rewards["player_0"])
    assert endings == {-1, 0, 1}


@pytest.mark.parametrize(
    ("moves", "answer"), [([0, 6, 0, 6, 0], 0), ([0, 6, 0, 6, 0, 6], 0), ([0, 6, 1, 6, 0, 6], 6)]
)
def test_the_tactician_wins_if_it_can_and_else_blocks(moves, answer):
    sim, rows = started(open_game(example("connect_four")), 20)
    for move in moves:
        sim.actions.fill_(move)
        sim.step()
    acting = sim.acting.take(rows)
    assert sim.bot_actions("tactician", rows, acting)[acting].unique().tolist() == [answer]


@pytest.fixture(scope="module")
def snake():
    return arena.make(example("snake"))


@given(seed=st.integers(0, 2**40), turns=st.lists(st.integers(0, 2), min_size=3, max_size=120))
def test_each_living_snake_is_one_unbroken_body(snake, seed, turns):
    snake.reset(seed=seed)
    for tick in range(len(turns) // 3):
        snake.step({agent: turns[3 * tick + int(agent[-1])] for agent in snake.agents})
        match = snake._match.record()
        for seat in (int(agent[-1]) for agent in snake.agents):
            cells = np.argwhere((match.owner == seat) & (match.life > 0))
            body = cells[np.argsort(match.life[tuple(cells.T)])]
            assert len(body) <= match.length[seat]
            assert body[-1].tolist() == match.head[seat, ::-1].tolist()
            assert (abs(np.diff(body, axis=0)).sum(1) == 1).all()
        if not snake.agents:
            break
        assert match.life[match.food[1], match.food[0]] == 0


def test_the_hungry_snake_outlives_random_ones():
    results = bots_play(open_game(example("snake")), ["hungry", "random", "random"], 100)
    assert (results.outcomes.argmax(1) == 0).mean() > 0.8
    assert results.metrics[:, 0].mean() > 3


@pytest.mark.slow
def test_the_tutorial_notebook_trains_rates_plots_and_shows_a_match():
    notebook = nbformat.read(EXAMPLES / "tutorial.ipynb", as_version=4)
    for cell in notebook.cells:
        cell.source = cell.source.replace("5_000_000", "8000").replace(
            '"rating": {', '"run": {"matches": 64}, "rating": {"matches": 2, '
        )
    NotebookClient(notebook, timeout=300).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    pages = "".join(each.get("text/html", "") for each in shown)
    assert "<td>greedy_for_room</td>" in pages and "<td>champion</td>" in pages and "<iframe" in pages
    assert any("image/png" in each for each in shown)


@pytest.mark.slow
def test_stable_baselines_trains_on_one_seat_and_is_rated():
    import outside_ppo

    players = {player.name: player for player in outside_ppo.main(steps=30_000, matches=20).players}
    assert players["stable_baselines"].elo > players["bot:random"].high


@pytest.mark.slow
def test_optuna_prunes_a_trial_that_does_not_learn(monkeypatch):
    import optuna
    import tune

    monkeypatch.setattr(tune, "RIVAL", "bot:random")
    study = optuna.create_study(direction="maximize", pruner=optuna.pruners.MedianPruner(1, 1))
    for rate in (1e-2, 1e-5):
        study.enqueue_trial({"learning_rate": rate, "entropy": 0.01})
    study.optimize(lambda trial: tune.objective(trial, 12_000, {"run.matches": 64}), 2)
    assert [trial.state.name for trial in study.trials] == ["COMPLETE", "PRUNED"]
