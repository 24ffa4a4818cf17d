"""The code that plays is the code that was named, and it cannot end or hang a command unnoticed."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from helpers import SMALL_FLAGS, toy, wait_for

import arena

NIM = toy("nim")
GOOD = "def choose(seen): return max(int(seen['observation'].argmax()) % 4, 1) - 1"
POOR = "def choose(seen): return min(int(seen['observation'].argmax()) % 4, 1) * 0"  # just as long
IMPORTS = {
    "at the top": "import moves\ndef act(seen): return moves.choose(seen)",
    "in the function": "def act(seen):\n    from moves import choose\n    return choose(seen)",
    "relative": "from .moves import choose as act",
    "by importlib": "import importlib\nact = importlib.import_module('moves').choose",
    "by importlib, in the function": (
        "import functools, importlib\nload = functools.cache(importlib.import_module)\n"
        "def act(seen): return load('moves').choose(seen)"
    ),
    "from a folder of its own": (
        "import os, sys\nsys.path.append(os.path.join(os.path.dirname(__file__), 'lib'))\n"
        "from tactics import choose as act"
    ),
}


def write_player(folder, source, helper):
    Path(folder, "lib").mkdir(parents=True, exist_ok=True)
    for name, text in {"bot.py": source, "moves.py": helper, "lib/tactics.py": helper}.items():
        Path(folder, name).write_text(text)
    return f"{folder}/bot.py:act"


def score(player, rival):
    return arena.match(NIM, [player, rival], matches=40).players[0].score


@pytest.mark.parametrize("way", IMPORTS)
@pytest.mark.slow
def test_each_player_gets_its_own_folders_helper_as_it_is_now(way):
    good, poor = write_player("good", IMPORTS[way], GOOD), write_player("poor", IMPORTS[way], POOR)
    lead = score("bot:perfect", lambda seen: 0)
    assert (score(good, poor), score(poor, good)) == pytest.approx((lead, 1 - lead))
    assert lead > 0.7
    write_player("poor", IMPORTS[way], GOOD)
    assert score(good, poor) == 0.5


def test_the_callers_module_of_that_name_neither_plays_nor_is_replaced(monkeypatch):
    write_player("callers", "", POOR)
    monkeypatch.syspath_prepend("callers")
    monkeypatch.delitem(sys.modules, "moves", raising=False)
    callers = __import__("moves")
    assert score(write_player("good", IMPORTS["at the top"], GOOD), lambda seen: 0) > 0.7
    assert sys.modules.pop("moves") is callers


@pytest.mark.parametrize("edited", ["moves", "tactics"])
def test_a_helper_that_the_caller_imported_before_an_edit_is_not_stale(edited, monkeypatch):
    player = write_player("mine", IMPORTS["at the top"], "from tactics import choose")
    Path("mine/tactics.py").write_text(POOR)
    monkeypatch.syspath_prepend("mine")
    for name in ("moves", "tactics"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    callers = __import__("moves")
    Path(f"mine/{edited}.py").write_text(GOOD)
    assert score(player, lambda seen: 0) > 0.7
    assert sys.modules.pop("moves") is callers and sys.modules.pop("tactics")


def test_two_seats_do_not_share_what_a_helper_remembers():
    helper = (
        "owners = set()\ndef choose(owner):\n    owners.add(owner)\n    assert len(owners) == 1\n    return 0"
    )
    player = write_player(
        "one", "import moves\nme = object()\ndef act(seen): return moves.choose(me)", helper
    )
    assert arena.match(NIM, [player], matches=2).matches == 2


@pytest.mark.parametrize("form", ["{}/rules.py:game", "rules:game"])
def test_each_game_gets_its_own_folders_helper_as_it_is_now(form, monkeypatch, tmp_path):
    source = (
        "import prizes, toys\n"
        "def step(match):\n    match.reward[0], match.over = prizes.PRIZE, True\n"
        "game = toys.game('prize', seats=toys.pair(2)[:1], fields={}, start=toys.patience_start, step=step,\n"
        "    views={'blank-v1': toys.View(toys.floats(1), toys.doors_blank)})"
    )
    for folder, prize in [(tmp_path / "a", 1), (tmp_path / "b", 2), (tmp_path / "a", 3)]:
        folder.mkdir(exist_ok=True)
        monkeypatch.chdir(folder)
        Path("rules.py").write_text(source)
        Path("prizes.py").write_text(f"PRIZE = {prize}")
        assert arena.match(form.format(folder), ["bot:random"], matches=1).players[0].mean_return == prize


def test_threads_each_play_their_own_function():
    def returns(action):
        return (
            arena.match(toy("lock"), [lambda seen: action], matches=1, options={"digits": 1})
            .players[0]
            .mean_return
        )

    assert [returns(0), returns(1)] == [1, 0]
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as threads:
            assert list(threads.map(returns, [0, 1] * 30)) == [1, 0] * 30
    finally:
        sys.setswitchinterval(usual)


@pytest.mark.parametrize(
    "source",
    [
        "import sys\ndef act(seen): sys.exit()",
        "import sys\nsys.exit(0)",
        "import sys\nclass act:\n    def __init__(self): sys.exit()\n    def act(self, seen): ...",
    ],
)
@pytest.mark.parametrize("command", ["match", "league"])
def test_a_player_that_exits_is_an_error_that_names_it(cli, source, command):
    Path("quits.py").write_text(source)
    words = {
        "match": [NIM, "quits.py:act", "bot:random"],
        "league": ["--steps", 500, *SMALL_FLAGS, "--set", 'rating.bots=["quits.py:act"]'],
    }
    done = cli(command, *words[command])
    assert (done.returncode, "quits.py" in done.stderr) == (2, True)


def test_a_callback_that_exits_is_an_error_that_names_it(cli):
    Path("quits.py").write_text(
        "import arena, sys\nclass Quit(arena.Callback):\n    def on_update(self, status): sys.exit()"
    )
    done = cli("league", "--steps", 500, *SMALL_FLAGS, "--set", 'run.callbacks=["quits.py:Quit"]')
    assert (done.returncode, 'quits.py", line 3' in done.stderr) == (2, True)


def spin():
    deadline = time.monotonic() + 20  # so that a failure is no hang
    while time.monotonic() < deadline:
        pass


def sleep_through_everything():
    for _ in range(20):
        try:  # noqa: SIM105
            time.sleep(1)
        except BaseException:
            pass


@pytest.mark.parametrize(
    ("hang", "in_a_thread"),
    [
        (spin, False),
        (spin, True),
        (lambda: threading.Event().wait(20), False),
        (sleep_through_everything, False),
    ],
)
def test_a_player_that_hangs_is_an_error_that_names_it(hang, in_a_thread):
    moves, finished = [], []

    def stuck(seen):
        if moves:
            hang()
            finished.append(True)
        moves.append(0)
        return 0

    def play():
        arena.match(NIM, [stuck, "bot:random"], matches=2, move_time=0.05)

    with (
        pytest.raises(arena.InputError, match=r"stuck took more than 0\.05 s"),
        ThreadPoolExecutor(1) as threads,
    ):
        threads.submit(play).result() if in_a_thread else play()
    assert not finished


def test_a_slow_player_cannot_hold_a_league_past_its_budget(monkeypatch):
    now, moves = [0.0], []

    def slow(seen):
        now[0] += 1
        moves.append(0)
        return 0

    monkeypatch.setattr("arena.players.function.keeps_no_state", lambda found: True)
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    keys = {"learners.main.opponents": {slow: 1}, "run.matches": 256, "run.processes": 1}
    assert arena.train(game=NIM, out="run", time=10, overrides=keys).seconds <= 10 * 1.2 + 10
    assert moves


STUCK = {
    "a program": ["match", "tron", f"cmd:{sys.executable} stuck.py", "bot:random", "--move-time", "600"],
    "a rank": [
        *("league", *SMALL_FLAGS, "--set", "run.processes=2", "--set", "run.move_time=600"),
        *("--set", 'rating.bots=["stuck.py:act"]'),
    ],
}


@pytest.mark.parametrize("who", STUCK)
@pytest.mark.slow
def test_nothing_outlives_a_killed_command(who):
    Path("stuck.py").write_text(
        "import os, pathlib, time\n"
        "def act(seen):\n    pathlib.Path(f'{os.getpid()}.stuck').touch()\n    time.sleep(60)\n"
        "if __name__ == '__main__': act(None)"
    )
    with subprocess.Popen([sys.executable, "-m", "arena", *STUCK[who]], stdout=subprocess.DEVNULL) as command:
        try:
            wait_for(lambda: {path.stem for path in Path().glob("*.stuck")} - {str(command.pid)})
            children = psutil.Process(command.pid).children(recursive=True)
        finally:
            command.kill()

    def alive():
        return [child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]

    wait_for(lambda: not alive(), seconds=20)
