import io
import json
import shutil
import sqlite3
import tomllib
from collections import Counter
from pathlib import Path

import pytest
import torch
from helpers import SMALL, SMALL_FLAGS, policy_digests
from rich.console import Console
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import arena
from arena.config.load import read_toml, ready_leagues
from arena.config.plan import plan_league
from arena.config.schema import LeagueConfig
from arena.league.callbacks import Status
from arena.league.display import Display
from arena.nn.policy import Policy
from arena.runs.folder import Run
from arena.runs.ladder import read_ladder


@pytest.mark.parametrize("name", ready_leagues())
def test_ready_leagues_train_by_self_play_alone(name):
    learners = LeagueConfig.parse(read_toml(ready_leagues()[name]), name).learners.values()
    assert not [
        opponent for learner in learners for opponent in learner.opponents if opponent.startswith("bot:")
    ]


def test_a_first_run_says_where_it_runs_and_what_to_type_next(cli):
    done = cli("league", "--steps", "5k", *SMALL_FLAGS)
    assert done.stdout.startswith("Simulating and learning on the CPU")
    assert "95% interval" in done.stdout
    assert "\x1b" not in done.stdout
    suggested = [
        line.split()[1:] for line in done.stdout.partition("Next:")[2].splitlines() if "arena " in line
    ]
    assert [words[0] for words in suggested] == [
        "watch",
        "play",
        "export",
        "report",
        "ladder",
        "match",
        "league",
    ]
    assert "samples" not in cli(*suggested[0], "--export", "end.png").stdout
    suggested[3].append("--no-play")  # which would compile for a while, as the export would
    assert [cli(*words).returncode for words in suggested[3:]] == [0, 0, 0, 0]

    second = json.loads(cli("league", "--steps", "1", "--json", *SMALL_FLAGS).stdout)
    assert Path(second["run"]) == Path("runs/tron-2")


def test_the_ladder_has_the_promised_fields(cli, finished_run):
    ladder = json.loads(cli("ladder", finished_run, "--json").stdout)
    players = {player["name"]: player for player in ladder["players"]}
    assert 12_000 <= ladder["steps"] < 12_000 + 64 * 2 * 8
    assert ladder["seconds"] > 0
    assert ladder["cycles"] == []
    assert players["bot:random"]["elo"] == 0
    best = max((players[f"main-{n}"] for n in range(4)), key=lambda player: player["elo"])
    assert ladder["champions"]["player"] in (best["name"], "main-3")  # the newest, unless clearly behind
    hugger = players["bot:hugger"]
    far_below = max(player["elo"] for player in players.values() if player["high"] < hugger["low"])
    assert 0 < far_below <= players[hugger["clearly_above"]]["elo"] < hugger["elo"]
    assert ladder["players"][-1]["clearly_above"] is None
    for player in players.values():
        assert player["low"] < player["elo"] < player["high"]
        assert player["matches"] > 0
        assert (player["role"], player["kind"]) == ("player", "bot" if ":" in player["name"] else "snapshot")


def test_rating_matches_come_in_seat_swapped_pairs(finished_run):
    query = "SELECT seed, group_concat(player) FROM matches JOIN seats ON match = id GROUP BY id"
    played = Counter(sqlite3.connect(finished_run / "results.sqlite").execute(query))
    assert set(played.values()) == {1}
    assert set(played) == {(seed, ",".join(players.split(",")[::-1])) for seed, players in played}


def test_tensorboard_gets_the_curves_and_the_settings(finished_run):
    tags = EventAccumulator(str(finished_run / "tensorboard")).Reload().Tags()
    curves = ["policy_loss", "value_loss", "entropy", "kl", "return", "match_length", "learning_rate"]
    assert {*(f"main/{curve}" for curve in curves), "elo/main", "speed/steps_per_second"} <= set(
        tags["scalars"]
    )
    assert tags["tensors"] == ["settings/text_summary"]


def test_a_seed_fixes_the_run_and_leaves_torchs_own_generator_alone(finished_run, tmp_path):
    before = torch.get_rng_state()
    for seed in (0, 1):
        arena.train("tron", out=str(seed), steps=12_000, seed=seed, overrides=SMALL)
    assert policy_digests(tmp_path / "0") == policy_digests(finished_run)
    assert set(policy_digests(tmp_path / "1").values()).isdisjoint(policy_digests(finished_run).values())
    assert torch.equal(torch.get_rng_state(), before)


def test_duellists_learn_apart(tmp_path):
    small = {key: value for key, value in SMALL.items() if not key.startswith("learners")}
    ladder = arena.train("tron-duel", out="duel", steps=4000, overrides=small)
    assert {player.learner for player in ladder.players} == {"hero", "adversary", None}
    names = [f"{learner}-{number}" for learner in ("hero", "adversary") for number in (0, 1)]
    heads = [
        Policy.load(tmp_path / f"duel/policies/{name}.safetensors").network.head.weight for name in names
    ]
    assert len({head.numpy().tobytes() for head in heads}) == 4
    assert sum(player.steps or 0 for player in ladder.players) == ladder.steps


def test_four_players_train_and_are_rated():
    options = {"size": 8, "players": 4, "obstacles": 0.15}
    ladder = arena.train("tron", out="four", steps=3000, options=options, overrides=SMALL)
    assert ladder.players[0].name == "bot:hugger"


def test_a_time_budget_replaces_a_files_steps_and_the_reverse(tmp_path):
    (tmp_path / "mine.toml").write_text("[run]\nsteps = 1000")
    budget = plan_league("mine.toml", {"run.time": "1h30m"}).config.run
    assert (budget.steps, budget.time) == (None, 5400)
    budget = plan_league("tron", {"run.steps": "1.5M"}).config.run
    assert (budget.steps, budget.time) == (1_500_000, None)
    assert arena.train("tron", out="timed", time=0.5, overrides=SMALL).seconds >= 0.5


@pytest.mark.slow
def test_a_windows_league_file_finds_its_map_and_the_run_outlives_both(tmp_path):
    folder = tmp_path / "mes ligues é"
    folder.mkdir()
    (folder / "map.txt").write_bytes(b"7 3\r\n#######\r\n#1   2#\r\n#######\r\n")
    (folder / "ligue.toml").write_bytes('\ufeff[game]\r\noptions = { map = "map.txt" } # é\r\n'.encode())
    arena.train(folder / "ligue.toml", steps=500, overrides=SMALL)
    shutil.rmtree(folder)
    shutil.move("runs/ligue-1", "moved")
    assert arena.train(resume="moved", steps=2000).steps >= 2000
    assert "#1   2#" in tomllib.loads(Path("moved/league.toml").read_text())["game"]["options"]["map"]


@pytest.mark.parametrize("name", ["[red]x", "../<script>", "=1+1 é"])
def test_a_learners_name_stays_text(cli, tmp_path, name):
    (tmp_path / "named.toml").write_text(f'[learners."{name}"]', encoding="utf-8")
    small = {key: value for key, value in SMALL.items() if not key.startswith("learners")}
    arena.train("named.toml", out="run", steps=1, overrides=small)
    assert f" {name}-1 " in cli("ladder", "run").stdout
    assert len(policy_digests(tmp_path / "run")) == 2
    assert arena.load(f"run:{name}-1").view == "territory-v1"


@pytest.mark.parametrize("terminal", [True, False])
def test_the_display_shows_progress_time_left_speed_and_the_leader(finished_run, terminal):
    ladder = read_ladder(Run(finished_run).database)
    out = Console(
        file=io.StringIO(), width=80, force_terminal=terminal, force_interactive=terminal, _environ={}
    )
    display = Display(out, shows_returns=False)
    for seconds in (0, 15):
        display.on_update(
            Status(
                "run",
                2000 * seconds,
                seconds,
                seconds / 60,
                ladder,
                {},
                {"act": seconds / 3, "learn": seconds},
            )
        )
    display.close()
    shown = out.file.getvalue()
    assert "25%  0:45 left  30,000 steps  2,000 steps/s" in shown
    assert ladder.champions["player"] in shown
    assert "act 25%  learn 75%" in shown
    assert ("\x1b" in shown) == terminal
