"""Rules in ordinary Python compile, and give what Python gives."""

import json
import re
import runpy
from types import SimpleNamespace

import natural_rules
import numpy as np
import pytest
import torch
from helpers import SUPPORT, newest, started
from numba.core.runtime import _nrt_python as runtime

import arena
from arena.accel import sharing
from arena.config.plan import plan_league
from arena.errors import RulesFailed
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU, trace

QUICK = ("a_list", "generators")


def in_python(construct, board):
    fields = {
        name: np.zeros((), np.dtype([("it", kind)]))["it"] for name, kind in natural_rules.FIELDS.items()
    }
    match = Record(
        **{name: each.astype(np.int64) if each.dtype.kind == "i" else each for name, each in fields.items()},
        tick=0,
    )
    match.board = board
    return construct(match)


class Record(SimpleNamespace):
    def __setattr__(self, name, value):
        getattr(self, name)[...] = value


def play(construct, matches=64):
    sim, _ = started(CompiledSpec(natural_rules.game_of(construct), {}), matches)
    return sim


@pytest.mark.parametrize(
    "construct",
    [
        pytest.param(each, marks=[] if each.__name__ in QUICK else pytest.mark.slow)
        for each in natural_rules.CONSTRUCTS
    ],
)
def test_it_gives_what_python_gives_and_frees_all_that_it_allocates(construct):
    sim = play(construct)
    sim.step()
    found = sim.own_fields()
    assert found["found"].tolist() == [in_python(construct, board) for board in found["board"]]
    assert len(set(found["found"])) > 1

    runtime.memsys_enable_stats()
    held = runtime.memsys_get_stats_alloc() - runtime.memsys_get_stats_free()
    sim.restart(sim.over.clone(), sim.seeds + 64)
    sim.step()
    assert runtime.memsys_get_stats_alloc() - runtime.memsys_get_stats_free() == held


@pytest.mark.parametrize("construct", ["past_a_list", "past_an_array_of_indices", "a_mask_of_another_shape"])
@pytest.mark.slow
def test_their_indices_are_checked(construct):
    with pytest.raises(RulesFailed, match=f"(?s)in {construct}.*# a bad index"):
        play(getattr(natural_rules, construct)).step()


@pytest.mark.parametrize(
    ("construct", "message"),
    [
        ("bottomless", "a recursion does not end"),
        ("failing_message", "the corner holds 3, and 0.00 {of} …"),
    ],
)
@pytest.mark.slow
def test_what_they_raise_reaches_the_user(construct, message):
    with pytest.raises(RulesFailed, match=re.escape(message)):
        play(getattr(natural_rules, construct)).step()


@pytest.mark.slow
def test_a_failure_inside_numpy_or_a_container_names_the_games_line():
    sim = play(natural_rules.other_failures, matches=1)
    causes = "a missing key", "the wrong shape", "an empty sequence", "needs a float", "used None"
    for case, cause in enumerate(causes):
        words = sim.words(np.arange(1))
        words.reshape(-1).view(sim.spec.dtype)["line"] = case
        sim.take_words(words)
        with pytest.raises(RulesFailed, match=f"(?s){cause}.*natural_rules.py.*# {cause}"):
            sim.step()


@pytest.mark.slow
def test_costly_rules_train_on_fewer_matches_at_once():
    cheap, costly = (
        plan_league(None, {"game.id": f"{SUPPORT}/natural_rules.py:{name}"}).config
        for name in ("cheap", "costly")
    )
    assert cheap.run.matches == 4096 >= 16 * costly.run.matches
    assert costly.learners["main"].settings.minibatch <= 512


@pytest.mark.slow
def test_one_check_names_every_line_that_does_not_compile_and_its_mend(cli):
    source = SUPPORT / "mistaken_rules.py"
    marked = {
        number: line.rpartition("  # ")[2]
        for number, line in enumerate(source.read_text().splitlines(), 1)
        if "  # " in line
    }
    faults = json.loads(cli("check", f"{source}:game", "--json").stdout)["faults"]
    causes = {int(re.search(r'", line (\d+)', fault)[1]): fault.partition("\n")[0] for fault in faults}
    assert causes.keys() == marked.keys(), faults
    assert {causes[line]: words for line, words in marked.items() if words not in causes[line]} == {}
    assert not re.search("(?i)numba|nopython|int64|__inner", "".join(causes.values()))


def test_threads_play_what_one_does(tron, monkeypatch):
    def trace_with(threads):
        monkeypatch.setattr(tron, "threads", threads)
        return trace(
            tron, CPU, ["random"], matches=7, ticks=12, views=[tron.view("player")], with_state=False
        )

    monkeypatch.setattr(sharing, "SECONDS_A_THREAD", 1e-12)
    pool, ranges = sharing._threads(), []
    monkeypatch.setattr(
        pool, "submit", lambda *given, usual=pool.submit: ranges.append(given[2:]) or usual(*given)
    )
    torch.testing.assert_close(trace_with(3), trace_with(1), rtol=0, atol=0)
    assert set(ranges) == {(3, 5), (5, 7)}


IN_PARTS = f"{SUPPORT}/natural_rules.py:in_parts"


@pytest.mark.slow
def test_a_view_of_several_parts_is_checked_and_reaches_an_env(cli):
    assert json.loads(cli("check", IN_PARTS, "--json", "--no-cuda").stdout)["faults"] == []
    env = arena.make(IN_PARTS)
    env.reset(seed=0)
    seen = env.step({"first": 1, "second": 0})[0]["second"]
    assert env.observation_space("second").contains(seen)
    expected = {"board": [[0, 1], [0, 0]], "numbers": [1 / 16], "ends": 0, "marks": [False, True]}
    for parts in (seen["observation"], env.state()):
        assert {key: part.tolist() for key, part in parts.items()} == expected
    batch, _ = arena.make_vec(IN_PARTS, num_envs=3).reset(seed=0)
    assert batch["observation"]["board"].shape == (3, 2, 2, 2)


@pytest.mark.parametrize("algorithm", ["ppo", "alphazero"])
@pytest.mark.slow
def test_a_view_of_several_parts_trains_searches_and_exports(cli, algorithm):
    keys = {
        "learners.main.algorithm": algorithm,
        "learners.main.settings.minibatch": 128,
        "run.matches": 64,
        "run.ticks": 8,
    }
    arena.train(game=IN_PARTS, out="run", steps=6000, device="cpu", overrides=keys)
    assert arena.match(IN_PARTS, [f"search:8:{newest()}", "bot:random"], matches=100).players[0].score > 0.6
    assert cli("export", newest(), "--python", "bot.py", "--game", IN_PARTS).returncode == 0
    bot = runpy.run_path("bot.py")
    position = bot["example_position"]()
    position["board"][0, 0], position["tick"], position["legal"][1, 0] = 1, 1, 0
    assert bot["move"](position, 1, greedy=True) == 1
    if algorithm == "ppo":
        assert (
            json.loads(cli("exploit", IN_PARTS, newest(), "--exact", "--json").stdout)["exploitability"] < 0.3
        )
