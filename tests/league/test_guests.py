"""Any PLAYER in a league: as an opponent, a rated yardstick and a target."""

import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import psutil
import pytest
import tomli_w
from helpers import EXAMPLES, SMALL, Listener, files_under, newest, nim_accuracy, perfect_nim, toy, train_toy

import arena
from arena.config.keys import put
from arena.config.plan import plan_league

NIM = toy("nim")
MINE = """
import os
import numpy as np

def perfect(observation):
    return np.maximum(observation["observation"].argmax(-1) % 4, 1) - 1

def batched(observations):
    print(os.getpid(), len(observations["observation"]), file=open("calls", "a"), flush=True)
    return perfect(observations)

batched.batched = True

class Careful:
    stones = 12

    def act(self, observation):
        assert observation["observation"].argmax() < self.stones, "it has seen another match"
        self.stones = observation["observation"].argmax()
        return perfect(observation)
"""


@pytest.fixture(autouse=True)
def players_of_ones_own():
    Path("mine.py").write_text(MINE)


def guests(ladder):
    return {player.name: player for player in ladder.players if player.kind == "guest"}


def test_a_learner_that_meets_only_a_class_learns_its_game_and_rates_it():
    ladder = train_toy(NIM, 20_000, main__opponents={"mine.py:Careful": 1}, rating__matches=20)
    assert nim_accuracy(newest()) > 0.9
    assert guests(ladder)["mine.py:Careful"].low > 0


@pytest.mark.slow
def test_a_batched_model_plays_on_every_rank_and_resumes_only_when_it_is_named_again():
    opponents = {"self": 3, "mine.py:batched": 1}
    train_toy(NIM, 2000, main__opponents=opponents, run__processes=2)
    calls = [line.split() for line in Path("calls").read_text().splitlines()]
    assert len({process for process, _ in calls}) == 2
    assert max(int(rows) for _, rows in calls) > 4

    Path("mine.py").rename("moved.py")
    Path("mine.py").write_text("raise SystemExit('a stored run ran its code')")
    before = files_under("run")
    with pytest.raises(arena.InputError, match=r"--code mine\.py:batched"):
        arena.train(resume="run", game=NIM, steps=4000)
    assert arena.ladder("run").players and files_under("run") == before
    ladder = arena.train(
        resume="run", game=NIM, steps=4000, code="moved.py:batched", overrides={"run.processes": 1}
    )
    assert ladder.steps >= 4000 and list(guests(ladder)) == ["mine.py:batched"]


def test_one_name_cannot_stand_for_two_stored_players():
    Path("other.py").write_text(MINE)
    train_toy(NIM, 1, rating__bots=["mine.py:perfect", "other.py:perfect"])
    with pytest.raises(arena.InputError, match=r"--code other\.py:perfect"):
        arena.train(resume="run", game=NIM, code="mine.py:perfect")


@pytest.mark.parametrize(
    "key", ["rating.bots", "run.stop_at", "learners.main.imitate", "learners.main.opponents"]
)
def test_a_stored_run_starts_no_program_that_it_names(key, finished_run):
    shutil.copytree(finished_run, "run")
    program, league = "cmd:touch started", tomllib.loads(Path("run/league.toml").read_text())
    values = {
        "bots": [program],
        "stop_at": {"against": program, "score": 1},
        "opponents": {f"policy:{program}": 1},
    }
    put(league, key.split("."), values.get(key.rpartition(".")[2], program))
    Path("run/league.toml").write_text(tomli_w.dumps(league))
    with pytest.raises(arena.InputError, match="runs no code"):
        arena.train(resume="run")
    assert not Path("started").exists()


@pytest.mark.slow
def test_searches_and_onnx_files_are_copied_into_the_pool(cli):
    train_toy(NIM, 1, out="old")
    cli("export", "old", "--onnx", "old.onnx")
    opponents = {"search:8:old": 1, "old.onnx": 1, "search:8:bot:random": 1}
    train_toy(NIM, 500, main__opponents=opponents)
    shutil.rmtree("old")
    Path("old.onnx").unlink()
    ladder = arena.train(resume="run", game=NIM, steps=1500)
    assert guests(ladder).keys() == {"search:8:old", "policy:old.onnx", "search:8:bot:random"}


def test_a_function_from_python_is_a_target():
    def always_one(observation):
        return 0

    target = {"against": always_one, "score": 0.8, "matches": 40}
    ladder = train_toy(NIM, 100_000, run__stop_at=target, main__snapshot={"every": 2000})
    assert ladder.steps < 100_000 and "score against always_one" in ladder.reached.marks


def test_two_functions_of_one_name_stay_apart():
    ladder = train_toy(
        NIM, 1, rating__bots=[lambda seen: 0, lambda seen: perfect_nim(seen)], rating__matches=60
    )
    assert guests(ladder)["lambda_2"].elo > guests(ladder)["lambda"].high


def test_a_program_gets_its_share_of_fewer_matches_says_when_it_forfeits_and_is_ended():
    program = "cmd:" + shlex.join([sys.executable, "-S", str(EXAMPLES / "tron_program.py")])
    assert plan_league("tron", {"learners.main.opponents": {"self": 1, program: 1}}).config.run.matches == 32
    with pytest.raises(arena.InputError, match="a process or a copy"):
        plan_league("tron", {"learners.main.opponents": {program: 1}, "run.matches": 4096})

    news, before = [], set(psutil.Process().children())
    keys = {
        "learners.main.opponents": {program: 1, "cmd:true": 1},
        "run.matches": 4,
        "run.ticks": 2,
        "run.move_time": 20,
    }
    keys |= {"rating.matches": 1, "rating.bots": [], "rating.finalists": 0, "rating.rivals": 0}
    arena.train(
        "tron",
        steps=1,
        overrides=SMALL | keys,
        callbacks=[Listener(on_update=lambda status: news.extend(status.news))],
    )
    assert news == ["cmd:true has forfeited a match: it ended before the match did."]
    assert set(psutil.Process().children()) <= before


def test_paths_in_a_league_file_start_at_its_folder():
    Path("folder").mkdir()
    Path("mine.py").rename("folder/mine.py")
    train_toy(NIM, 1, out="folder/old")
    Path("folder/league.toml").write_text(f"""
        game.id = '{NIM}'
        rating.bots = ["perfect", "./old", "search:4:old:main-0"]
        run.stop_at = {{ against = "mine.py:Careful", score = 0.5 }}
        learners.main = {{ imitate = "old", opponents = {{ "mine.py:perfect" = 1 }} }}
    """)
    assert plan_league("folder/league.toml", {}).config.outside_players() == [
        "folder/mine.py:perfect",
        "folder/old",
        "search:4:folder/old:main-0",
        "folder/mine.py:Careful",
    ]


@pytest.mark.parametrize(
    ("name", "line"), [("model.zip", "PPO.load('model.zip')"), ("model.pt", "torch.load('model.pt'")]
)
def test_another_librarys_file_is_refused_with_the_lines_that_wrap_it(cli, name, line):
    Path(name).write_bytes(b"PK")
    for done in (cli("match", NIM, name), cli("league", "--game", NIM, "--set", f'rating.bots=["{name}"]')):
        assert (done.returncode, line in done.stderr, "def act(observation)" in done.stderr) == (
            2,
            True,
            True,
        )
