"""Whether the Elo is real: champions, the ladder's diagnosis, and tournaments."""

import csv
import json
import sqlite3
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from helpers import EXAMPLES, SMALL, example, toy, train_toy
from scipy.special import expit

import arena
from arena.config.schema import LeagueConfig
from arena.evaluation.diagnosis import NO_PROGRESS, diagnose
from arena.league.checkpoint import Checkpoint
from arena.league.progress import Progress
from arena.league.rating_budget import RatingBudget
from arena.rating.evidence import Evidence
from arena.runs.folder import Run
from arena.runs.ladder import ladder_of
from arena.runs.ledger import Facts, Ledger, Member

RPS = example("rock_paper_scissors")


def pool(chances, seed=0, titles=(), restarting=(), matches=64):
    """One learner's snapshots, which all meet. `chances[a][b]` is a's against b."""
    first, second = np.repeat(list(combinations(range(len(chances)), 2)), matches, axis=0).T
    score = np.random.default_rng(seed).random(len(first)) < np.array(chances)[first, second]
    members = [Member(f"main-{n}", "player", "snapshot", "main", n, n) for n in range(len(chances))]
    evidence, played = (
        Evidence(first, second, score * 1.0, np.arange(len(first))),
        dict.fromkeys(range(len(chances)), matches * (len(chances) - 1)),
    )
    return Ledger(members, evidence, played, list(titles), Facts(restarting=list(restarting)), ["player"] * 2)


def improving(strengths):
    return expit(np.subtract.outer(strengths, strengths))


def diagnosed(ledger):
    return diagnose(ledger, ladder_of(ledger))


@pytest.mark.parametrize("spread", [0, 0.3, 3])
@pytest.mark.slow
def test_transitive_players_raise_no_flag_in_95_trials_of_100(spread):
    chances = improving(np.linspace(0, spread, 10))
    findings = [diagnosed(pool(chances, seed)).findings for seed in range(100)]
    assert sum(all(line.startswith(NO_PROGRESS) for line in own) for own in findings) >= 95
    assert (sum(map(bool, findings)) > 80) == (spread == 0)


@pytest.mark.parametrize("matches", [0, 2])
def test_too_few_matches_are_no_sign_of_anything(matches):
    ledger = pool(improving(np.array([0, 3.0])), matches=matches)
    (finding,) = diagnosed(replace(ledger, played=ledger.played if matches else {})).findings
    assert finding.startswith("Too few matches were rated")


def test_groups_that_never_met_are_named_and_none_is_clear_of_another():
    ledger = pool(improving(np.array([0, 5.0, 0, 0])))
    met = (ledger.evidence.first // 2) == (ledger.evidence.second // 2)
    ledger = replace(ledger, evidence=Evidence(*(column[met] for column in ledger.evidence[:4])))
    assert any("(main-0, main-1), (main-2, main-3)" in line for line in diagnosed(ledger).findings)
    assert {player.clearly_above for player in ladder_of(ledger).players} == {"main-0", None}


def test_a_snapshot_that_loses_to_an_earlier_one_has_forgotten():
    chances = improving(np.arange(5.0))
    chances[1, 4] = 0.8
    found = diagnosed(pool(chances))
    assert [(lapse.later, lapse.earlier) for lapse in found.forgetting] == [("main-4", "main-1")]
    assert any("main-4 has forgotten something" in line for line in found.findings)
    assert not diagnosed(pool(chances, restarting=["main"])).forgetting


def test_the_title_stays_with_its_holder_whoever_is_rated_highest():
    chances = improving(np.arange(3.0))
    assert ladder_of(pool(chances)).champions == {"player": "main-2"}
    assert ladder_of(pool(chances, titles=[0, 1])).champions == {"player": "main-1"}


def test_a_league_promotes_those_that_pass_the_test_and_no_others():
    keys = {"rating__share": 1, "rating__matches": 16, "main__snapshot__every": 4000}
    learning = train_toy(toy("nim"), 12_000, "learning", main__settings__minibatch=128, **keys)
    assert learning.champions["player"] != "main-0"
    frozen = train_toy(toy("nim"), 12_000, "frozen", main__settings__learning_rate=0, **keys)
    assert frozen.champions["player"] == "main-0"
    assert sqlite3.connect("frozen/results.sqlite").execute("SELECT count(*) FROM titles").fetchone()[0] >= 3
    newest = train_toy(toy("nim"), 4000, "newest", main__settings__learning_rate=0, rating__champion="newest")
    assert newest.champions["player"] == "main-1"


@pytest.mark.slow
def test_rating_keeps_to_its_share_of_the_ticks():
    def share(allowed):
        keys = {"rating__share": allowed, "rating__matches": 16, "main__snapshot__every": 6000}
        train_toy(toy("nim"), 30_000, str(allowed), **keys)
        progress = Checkpoint.load(Run(Path(str(allowed)))).progress
        return progress.rating_ticks / (progress.rating_ticks + progress.rollouts * 64 * 8)

    assert 0.04 < share(0.1) <= 0.1 < share(1)


@pytest.mark.parametrize(
    ("spent", "in_rounds", "in_the_final"), [(4, True, True), (7, False, True), (9, False, False)]
)
def test_with_a_time_budget_the_share_is_of_the_clock(spent, in_rounds, in_the_final):
    budget = RatingBudget(LeagueConfig(), Progress(None, 600, rating_seconds=spent), lambda: 100)
    assert (budget.remains(), budget.remains(in_the_final=True)) == (in_rounds, in_the_final)


def tournament(cli, *words):
    done = cli("tournament", *words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_three_bots_in_a_ring_are_flagged_and_get_the_equilibriums_weights(cli):
    bots = ["bot:rock", "bot:paper", "bot:scissors"]
    found = tournament(cli, RPS, *bots)
    assert found["cycles"] == [["bot:rock", "bot:scissors", "bot:paper"]]
    weights = {player["name"]: player["nash_weight"] for player in found["players"]}
    assert weights == pytest.approx(dict(zip(bots, [0.25, 0.5, 0.25], strict=True)), abs=1e-4)
    assert [player["nash_average"] for player in found["players"]] == pytest.approx([0] * 3, abs=1e-4)
    assert (
        "misleads here: bot:rock beats bot:scissors beats bot:paper beats bot:rock"
        in cli("tournament", RPS, *bots).stdout
    )
    assert train_toy(RPS, 100, rating__matches=32).cycles == found["cycles"]


def test_any_players_share_a_ladder(cli, finished_run):
    function, policy = f"{EXAMPLES}/tron_function.py:act", f"{finished_run}:main-0"
    found = tournament(cli, "tron", policy, "bot:random", function, "bot:hugger", "--matches", 20)
    assert [player["name"] for player in found["players"]][:2] == [function, "bot:hugger"]
    assert {player["kind"] for player in found["players"]} == {"policy", "bot", "function"}
    assert [player["matches"] for player in found["players"]] == [60] * 4
    assert len(found["head_to_head"]) == 12


@pytest.mark.parametrize("players", [3, 4])
@pytest.mark.slow
def test_a_free_for_all_is_rated_from_its_finishing_order(cli, players):
    options = ["--option=size=8", "--option=players=4", "--option=obstacles=0.15"]
    options = options if players == 4 else ["--option=players=3", "--option=size=33"]
    found = tournament(cli, "tron", "bot:random", "bot:hugger", "--matches", 40, *options)
    assert (found["players"][0]["clearly_above"], found["seat_advantage"]) == ("bot:random", {})


def test_the_first_movers_advantage_is_named(cli):
    Path("other.py").write_text(
        "import random\nrandom.seed(0)\n"
        "def act(seen): return random.choice(seen['action_mask'].nonzero()[0].tolist())"
    )
    found = tournament(cli, example("connect_four"), "bot:random", "other.py:act", "--matches", 2000)
    assert -80 < found["seat_advantage"]["player_1"] < -15  # random play gives the first mover 0.556
    assert "player_0 is worth" in found["findings"][-1]


def test_unequal_roles_are_each_rated_and_a_one_role_policy_plays_its_own(cli):
    train_toy(toy("doors"), 20_000, rating__matches=16)
    found = tournament(cli, toy("doors"), "run", "bot:random", "run:hider-0", "--matches", 400)
    elo = {(player["name"], player["role"]): player["elo"] for player in found["players"]}
    assert elo.keys() == {
        ("run:hider-0", "hider"),
        *((name, role) for name in ("run", "bot:random") for role in ("hider", "seeker")),
    }
    assert elo["run", "hider"] > 200 > abs(elo["run:hider-0", "hider"])
    # At random, a hider wins 1/5 · 3/4 of its matches.
    assert found["seat_advantage"]["seeker_0"] == pytest.approx(400 * np.log10(0.85 / 0.15), abs=60)


@pytest.mark.parametrize(("players", "complaint"), [(["bot:flood"], "2 to"), (["bot:flood"] * 2, "twice")])
def test_a_tournament_needs_different_players(cli, players, complaint):
    done = cli("tournament", "tron", *players)
    assert (done.returncode, complaint in done.stderr) == (2, True)


def test_the_csv_holds_the_ladder_and_the_table_and_runs_no_name(cli):
    Path("named.toml").write_text('[learners."=1+1, é"]', encoding="utf-8")
    small = {key: value for key, value in SMALL.items() if not key.startswith("learners")}
    arena.train("named.toml", out="run", steps=1, overrides=small)
    found = json.loads(cli("ladder", "run", "--csv", "ladder.csv", "--json").stdout)
    rows = list(csv.DictReader(Path("ladder.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [float(row["elo"]) for row in rows] == [player["elo"] for player in found["players"]]
    assert {row["name"] for row in rows} == {"bot:random", "bot:hugger", "'=1+1, é-0", "'=1+1, é-1"}
    assert float(rows[0]["v bot:random"]) > 0.5
