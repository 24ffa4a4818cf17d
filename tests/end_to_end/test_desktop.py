"""The real windows, on a virtual X display, with real key presses. A window's title says what it shows."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import needs_programs, wait_for

import arena
from arena.matches.replay import Replay

pytestmark = needs_programs("Xvfb", "xdotool")


@pytest.fixture(scope="module")
def desktop():
    # By default a server resets whenever its last client leaves, and turns away any that comes meanwhile.
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", "1400x900x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}", "SDL_VIDEODRIVER": "x11"}
        server.terminate()


class App:
    def __init__(self, desktop, process):
        self._desktop, self.process = desktop, process

    def xdotool(self, *words):
        return subprocess.run(
            ["xdotool", *map(str, words)], env=self._desktop, capture_output=True, text=True
        ).stdout

    def shows(self, words):
        def found():
            assert self.process.poll() is None
            return words in self.xdotool("search", "--onlyvisible", "--class", ".", "getwindowname")

        wait_for(found, 60)

    def quits_on(self, key):
        self.xdotool("key", key)
        assert self.process.wait(60) == 0


@contextmanager
def opened(desktop, first_title, *words):
    with subprocess.Popen([sys.executable, "-m", "arena", *map(str, words)], env=desktop) as process:
        try:
            app = App(desktop, process)
            app.shows(first_title)
            app.xdotool("search", "--onlyvisible", "--class", ".", "windowfocus", "--sync")
            yield app
        finally:
            process.kill()


def played():
    (path,) = Path("replays/played").iterdir()
    return Replay.load(path)


def test_open_the_list_play_pause_seek_and_quit(desktop):
    with opened(desktop, "playing", "watch", "--game", "tron") as app:
        for keys, title in [
            (["space"], "paused at"),
            (["Home", "Right", "Right"], "paused at tick 2"),
            (["s", "Down"], "match 2 of 4, paused at tick 0"),
            (["End", "Home", "Right", "h", "Escape"], "paused at tick 1"),
            (["space"], "playing"),
        ]:
            app.xdotool("key", *keys)
            app.shows(title)
        app.quits_on("q")


@pytest.mark.slow
def test_steer_a_tron_cycle_through_a_match(desktop):
    rows = ["#########", "## ######", "## ######", "## 1#####", "#########", "#2      #", "#########"]
    Path("bend.txt").write_text("\n".join(["9 7", *rows]))
    words = ["play", "tron", "bot:hugger", "--option", "map=bend.txt", "--speed", 0.25]
    with opened(desktop, "Press a key", *words) as app:
        app.xdotool("key", "Left", "keydown", "Up")  # a tap a tick, and then the key that is held
        app.shows("bot:hugger wins")
        app.xdotool("keyup", "Up")
        app.quits_on("Escape")
    assert [actions[0] for actions in played().footage.actions][1:] == [1, 0, 0]


@pytest.mark.slow
def test_steer_a_pong_paddle_through_a_match(desktop):
    with opened(desktop, "Press a key", "play", "pong", "bot:predictor", "--speed", 3, "--seed", 0) as app:
        app.xdotool("keydown", "Down", "sleep", 1, "keydown", "Up", "keyup", "Down")
        app.shows("Enter plays again")
        app.xdotool("keyup", "Up")
        app.quits_on("Escape")
    replay, env = played(), arena.make("pong")
    assert (replay.footage.actions[0][0], replay.footage.actions[-1][0]) == (2, 1)
    env.reset(seed=replay.header.seed)
    heights = [
        env.step({"left": left, "right": right})[0]["left"]["observation"][0]
        for left, right in replay.footage.actions
    ]
    assert heights[0] > 0 > heights[-1]
