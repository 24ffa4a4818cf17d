import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import EXAMPLES, example, toy, train_toy, wait_for

import arena
from arena.forms import table
from arena.forms.source import PlayerSource
from arena.matches.replay import Replay
from arena.players import program
from arena.players.function import FunctionPlayer


def test_scores_add_up_and_come_in_the_order_given(match):
    weak, strong = match("tron", "bot:hugger", "bot:flood", "--matches", 101)
    assert (weak["name"], strong["name"]) == ("bot:hugger", "bot:flood")
    assert (weak["wins"], weak["draws"], weak["losses"]) == (
        strong["losses"],
        strong["draws"],
        strong["wins"],
    )
    assert weak["wins"] + weak["draws"] + weak["losses"] == 101
    assert strong["score"] == pytest.approx((strong["wins"] + strong["draws"] / 2) / 101)
    assert strong["mean_return"] == pytest.approx(2 * strong["score"] - 1)
    assert strong["low"] < strong["score"] < strong["high"]
    assert strong["metrics"]["survived"] > weak["metrics"]["survived"]


def test_swapping_seats_cancels_the_luck_of_the_start(match):
    assert [player["score"] for player in match(toy("nim"), "bot:perfect", "bot:perfect")] == [0.5, 0.5]


@pytest.mark.slow
def test_one_player_alone_fills_every_seat_and_has_no_score(match):
    (alone,) = match(toy("quiz"), "bot:cheat")
    assert (alone["score"], alone["wins"], alone["mean_return"]) == (None, 0, 1.5)


def test_the_interval_of_a_return_counts_each_seed_once(match):
    (player,) = match(toy("gift"), "bot:random", "--matches", 400)
    # Each seat gives with chance a half, so a match's mean return is 0, 1 or 2, with a variance of a half.
    assert player["return_high"] - player["return_low"] == pytest.approx(
        2 * 1.96 * (0.5 / 400) ** 0.5, rel=0.1
    )
    assert player["return_low"] < player["mean_return"] < player["return_high"]


def test_a_seed_fixes_a_series(match, finished_run):
    first, again, other = (match("tron", finished_run, "bot:random", "--seed", seed) for seed in (1, 1, 2))
    assert first == again != other


def test_a_policy_is_the_same_by_every_name_and_in_both_interfaces(match, cli, finished_run, tmp_path):
    champion = json.loads(cli("ladder", finished_run, "--json").stdout)["champions"]["player"]
    (tmp_path / "loaded.py").write_text(
        f"import arena\nagent = arena.load({str(finished_run)!r})\n"
        "def act(seen):\n    print('noise')\n    return agent.act(seen, greedy=True)",
        encoding="utf-8",
    )
    names = [finished_run, f"{finished_run}:{champion}", f"{finished_run}:main", "loaded.py:act"]
    names.append(finished_run / "policies" / f"{champion}.safetensors")
    rivals = [match("tron", name, "bot:random", "--greedy", "--matches", 40)[1] for name in names]
    assert all(rival == rivals[0] for rival in rivals)


def test_a_policy_plays_under_other_options_but_not_in_other_games(match, cli, finished_run):
    options = ["--option", "size=8", "--option", "players=4", "--option", "obstacles=0.15"]
    assert match("tron", finished_run, "bot:hugger", *options)[1]["score"] > 0.5
    assert "plays tron-v1, not nim-v1" in cli("match", toy("nim"), finished_run).stderr


def test_a_loaded_policy_samples_by_its_seed_and_checks_what_it_is_shown(finished_run):
    seen = arena.make("tron").reset(seed=0)[0]["player_0"]
    agents = [arena.load(finished_run, seed=seed) for seed in (0, 0, 1)]
    first, again, other = ([agent.act(seen) for _ in range(400)] for agent in agents)
    assert first == again != other
    assert np.bincount(first, minlength=4) / 400 == pytest.approx(agents[0].probabilities(seen), abs=0.08)
    with pytest.raises(arena.InputError, match="view='territory-v1'"):
        agents[0].act(arena.make("tron", view="local-v1").reset()[0]["player_0"])


@pytest.mark.parametrize(
    ("body", "complaint"), [("return 9", "returned 9"), ("return 1 / 0", "mine.py, line 2")]
)
def test_a_broken_function_is_named(cli, tmp_path, body, complaint):
    (tmp_path / "mine.py").write_text(f"def act(seen):\n    {body}")
    done = cli("match", "tron", "mine.py:act")
    assert (done.returncode, complaint in done.stderr) == (2, True)


def test_a_function_that_ignores_the_mask_forfeits(match, tmp_path):
    (tmp_path / "greedy.py").write_text("def act(seen): return 2")
    assert match(toy("nim"), "greedy.py:act", "bot:perfect")[0]["forfeits"]["chose the illegal action 2"] > 0


def command(path):
    return "cmd:" + shlex.join([sys.executable, str(path)])


def script(body):
    """A program that notes its process number, and a child's, before it misbehaves."""
    Path("my bot.py").write_text(
        "import os, subprocess, sys, time\n"
        "child = subprocess.Popen(['sleep', '600'], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)\n"
        "print(os.getpid(), child.pid, file=open('pids', 'a'), flush=True)\n"
        "def read(): return [input() for _ in range(int(input().split()[1]))]\n" + body
    )
    return command("my bot.py")


def running(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and status.read_text().split()[2] != "Z"


def test_the_example_program_plays_whole_matches(match):
    example, _ = match(
        "tron", command(EXAMPLES / "tron_program.py"), "bot:hugger", "--matches", 4, "--move-time", 20
    )
    assert example["forfeits"] == {}
    assert example["metrics"]["survived"] > 20


def test_the_example_function_beats_random(match):
    assert match("tron", f"{EXAMPLES}/tron_function.py:act", "bot:random")[0]["score"] > 0.95


@pytest.mark.parametrize(("answer", "step"), [(1, (-1, 0)), (2, (0, 1)), (3, (1, 0)), (4, (0, -1))])
def test_answers_are_compass_directions_and_one_process_plays_a_match(match, answer, step):
    body = f"""
while True:
    rows = read()
    print(divmod(''.join(rows).index('1'), len(rows[0])), file=open('heads', 'a'), flush=True)
    print({answer}, end='\\r\\n', flush=True)
"""
    match("tron", script(body), "bot:hugger", "--matches", 1, "--seed", 3, "--move-time", 20)
    heads = np.array([eval(line) for line in Path("heads").read_text().splitlines()])
    assert len(heads) > 1
    assert (np.diff(heads, axis=0) == step).all()
    assert len(Path("pids").read_text().splitlines()) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")
@pytest.mark.parametrize(
    ("body", "reason", "seconds"),
    [
        ("sys.exit('out of ideas')", "ended before the match did, saying 'out of ideas'", 20),
        ("time.sleep(600)", "passed its time limit", 0.1),
        ("read(); print('north', flush=True); read()", "answered 'north'", 20),
        ("sys.stdout.write('1' * 10**7)", "answered '111", 20),
        ("sys.stderr.write('x' * 10**7)\nread(); print(5, flush=True); read()", "answered '5'", 20),
    ],
)
@pytest.mark.slow
def test_a_faulty_program_loses_is_reported_and_leaves_nothing_running(
    cli, monkeypatch, body, reason, seconds
):
    monkeypatch.setattr(program, "START_UP_SECONDS", 1)
    flags = ["--matches", 2, "--seed", 3, "--move-time", seconds, "--record", "kept", "--json"]
    done = cli("match", "tron", script(body), "bot:hugger", *flags)
    assert json.loads(done.stdout)["players"][0]["losses"] == 2
    assert f"forfeited 2 of 2 matches: it {reason}" in done.stderr
    assert Replay.load(min(Path("kept").iterdir())).header.players[0].forfeited
    pids = Path("pids").read_text().split()
    assert len(pids) == 4
    wait_for(lambda: not any(map(running, pids)), seconds=10)


def test_a_program_that_turns_back_crashes_like_any_other_and_so_can_draw(match):
    there_and_back = script("for move in '24': read(); print(move, flush=True)\nread()")
    players = match("tron", there_and_back, there_and_back, "--matches", 1, "--seed", 3, "--move-time", 20)
    assert [(each["draws"], each["forfeits"], each["metrics"]) for each in players] == [
        (1, {}, {"survived": 1})
    ] * 2


def test_a_programs_path_may_have_spaces(match, tmp_path):
    path = tmp_path / "mon bot é"
    path.write_text(f"#!{sys.executable}\n" + (EXAMPLES / "tron_program.py").read_text())
    path.chmod(0o755)
    assert match("tron", f"cmd:{path}", "bot:random", "--matches", 2, "--move-time", 20)[0]["forfeits"] == {}


@pytest.mark.parametrize(("game", "bot"), [("pong", "bot:tracker"), ("explore", "bot:frontier")])
def test_a_pretrained_policy_beats_a_bot(match, game, bot):
    assert match(game, f"pretrained:{game}", bot, "--matches", 40)[0]["low"] > 0.5


class Always(PlayerSource):
    """`always:N` plays that action."""

    usage, kind = "always:N", "function"

    @classmethod
    def parse(cls, text, parse_inner):
        return cls(text) if text.startswith("always:") else None

    def player(self, spec, role, options):
        def always(observation):
            return int(self.text.removeprefix("always:"))

        return FunctionPlayer(spec, role, self.text, always, 1, lambda: always)


def test_a_new_form_of_player_is_one_class_and_one_line_in_the_table(monkeypatch):
    monkeypatch.setattr(table, "FORMS", [Always, *table.FORMS])
    game = example("rock_paper_scissors")
    assert arena.match(game, ["always:1", "bot:rock"], matches=4).players[0].wins == 4
    ladder = train_toy(game, 500, main__opponents={"always:2": 1})
    assert [player.kind for player in ladder.players if player.name == "always:2"] == ["guest"]
    with pytest.raises(arena.InputError, match="A player is always:N, bot:NAME"):
        arena.match(game, ["nobody"])
