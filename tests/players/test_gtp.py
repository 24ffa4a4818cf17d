"""Outside GTP engines as players, and our players as GTP engines."""

import shlex
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SUPPORT, search_toy, wait_for

import arena
from arena.engine.commands import Commands
from arena.engine.session import answers
from arena.forms.source import PlayOptions
from arena.players import gtp
from arena.sim.catalogue import open_game

GAME = f"{SUPPORT}/gtp_toys.py:spoken"


def fake(*misdeed):
    return "cmd:" + shlex.join([sys.executable, "-S", str(SUPPORT / "fake_engine.py"), *misdeed])


def first_free(seen):
    return int(seen["action_mask"].argmax())


def heard():
    return [line.split(" ", 1) for line in Path("heard").read_text().splitlines()]


def processes():
    return {int(pid) for pid, _ in heard()}


def alive():
    states = [Path(f"/proc/{pid}/stat") for pid in processes()]
    return [state for state in states if state.exists() and state.read_text().split()[2] != "Z"]


@pytest.mark.parametrize("opening", [0, 3])
def test_one_process_plays_a_whole_series_as_the_same_player_in_python_does(opening):
    by_gtp, by_python = (
        arena.match(GAME, [player, "bot:random"], matches=12, opening=opening).players[0]
        for player in (fake(), first_free)
    )
    assert (by_gtp.wins, by_gtp.draws, by_gtp.forfeits) == (by_python.wins, by_python.draws, {})
    assert [command for _, command in heard()[:3]] == ["boardsize 3", "clear_board", "komi 0.5"]
    assert (len(processes()), alive()) == (1, [])


@pytest.mark.parametrize(
    ("misdeed", "reason", "started"),
    [
        (("genmove", "= Resign"), "resigned", 1),
        (("genmove", "= a1"), "answered with the illegal move 'a1'", 1),
        (("genmove", "= z9\x1b"), r"answered 'z9\x1b', which is no move", 1),
        (("play", "? illegal move"), "refused 'play ", 1),
        (("genmove", "die"), r"ended before the match did, saying 'out of \x1b[31mideas'", 2),
        (("genmove", "hang"), "passed its time limit of 0.3 s", 2),
    ],
)
def test_an_engine_that_gives_up_or_fails_loses_with_the_reason(misdeed, reason, started):
    with pytest.warns(UserWarning, match="forfeited"):
        seconds = 0.3 if "hang" in misdeed else 20
        result = arena.match(GAME, [fake(*misdeed), first_free], matches=2, move_time=seconds).players[0]
    assert (result.losses, sum(result.forfeits.values())) == (2, 2)
    assert all(each.startswith(reason) for each in result.forfeits)
    assert (len(processes()), alive()) == (started, [])


def test_an_engine_that_cannot_play_the_board_is_an_error_and_no_forfeit():
    with pytest.raises(arena.InputError, match="it refused 'boardsize 3', saying 'unacceptable size'"):
        arena.match(GAME, [fake("boardsize", "? unacceptable size"), "bot:random"])
    assert alive() == []


def test_names_that_gtp_cannot_carry_are_refused():
    with pytest.raises(arena.InputError, match="a different word for each action"):
        arena.match(GAME, [fake()], options={"last_name": "A1"})


def test_a_swap_goes_by_either_of_its_names():
    env = arena.make(GAME, api="aec", last_name="swap")
    env.reset()
    env.step(8)
    assert arena.load(fake("play black swap\n", "? invalid")).choose(env, "nought") == 0
    assert [command for _, command in heard()[3:5]] == ["play black swap", "play black swap-pieces"]


def test_a_few_processes_serve_many_matches_at_once(monkeypatch):
    monkeypatch.setattr(gtp, "MOST_PROCESSES", 2)
    boards = []
    for opponent in (fake(), first_free):
        with closing(arena.make_vec(GAME, 6, opponent=opponent)) as envs:
            seen, random = envs.reset(seed=0)[0], np.random.default_rng(0)
            for _ in range(6):
                seen = envs.step((random.random((6, 9)) * seen["action_mask"]).argmax(1))[0]
                boards.append(seen["observation"].tolist())
    assert boards[:6] == boards[6:]
    assert (len(processes()), alive()) == (2, [])


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")
def test_ctrl_c_leaves_no_engine_behind():
    words = [sys.executable, "-m", "arena", "match", GAME, fake("genmove", "hang"), "--move-time", "600"]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as command:
        try:
            wait_for(lambda: Path("heard").exists() and "genmove" in Path("heard").read_text())
            assert alive()
        finally:
            command.send_signal(signal.SIGINT)
    assert alive() == []


def talk(*lines, game=GAME, player="bot:random"):
    options = PlayOptions(torch.Generator())
    with closing(Commands(lambda changes: open_game(game, changes), player, options, 0)) as commands:
        said = list(answers(commands, lines))
    assert all(answer.index("\n\n") == len(answer) - 2 for answer in said)
    return [answer.strip() for answer in said]


def test_lines_are_read_and_answered_as_the_protocol_has_it():
    dialogue = {
        "7\tprotocol_version # a comment\r\n": "=7 2",
        "na\x00me": "= Arena",
        "known_command undo": "= true",
        "known_command kgs-chat": "= false",
        "8 fly": "?8 unknown command",
        "9": "?9 unknown command",
        "play black": "? syntax error",
        "play green a1": "? syntax error",
        "komi nan": "? syntax error",
        "time_settings 300 0 0": "=",
        "time_left b 10 0": "=",
        "undo": "? cannot undo",
        "showboard": "? cannot show the board",
        "quit": "=",
    }
    assert talk("", "# nothing", *dialogue, "name") == list(dialogue.values())


def test_a_match_is_played_taken_back_and_scored():
    dialogue = [
        ("play B B2", "="),
        ("play w b2", "? illegal move"),
        ("play b a1", "? illegal move"),
        ("genmove b", "? it is not black's turn"),
        ("genmove w", "= a1"),
        ("undo", "="),
        ("play white a1", "="),
        ("genmove b", "= b1"),
        ("komi 6", "="),
        ("final_score", "? cannot score"),
        ("genmove w", "= c1"),
        ("play b b3", "="),
        ("final_score", "= B+1"),
        ("genmove w", "= resign"),
        ("clear_board", "="),
        ("genmove b", "= a1"),
    ]
    assert talk(*(line for line, _ in dialogue), player=fake()) == [answer for _, answer in dialogue]
    assert "komi 6" in [command for _, command in heard()]
    assert alive() == []


def test_boardsize_finds_the_option_that_gives_it_or_is_refused():
    lines = "boardsize 4 4", "genmove b", "boardsize 6", "boardsize 4 5", "genmove w"
    assert talk(*lines, player=fake()) == ["=", "= a1", "? unacceptable size", "? unacceptable size", "= b1"]
    assert {command for _, command in heard() if "boardsize" in command} == {"boardsize 4"}


def test_a_player_that_fails_is_an_error_on_one_line_and_the_engine_goes_on():
    Path("mine.py").write_text("def act(seen): raise ValueError('one\\n\\ntwo')")
    failure, name = talk("genmove b", "name", player="mine.py:act")
    assert (failure.startswith("? mine.py:act raised"), name) == (True, "= Arena")


def test_a_game_without_the_protocol_is_refused():
    with pytest.raises(arena.InputError, match="does not speak GTP"):
        talk(game=search_toy("noughts"))


@pytest.mark.slow
def test_the_command_writes_nothing_but_gtp_to_standard_output():
    Path("loud.py").write_text(
        "import os\nprint('loading')\ndef act(seen):\n    os.write(1, b'thinking')\n    return 4"
    )
    done = subprocess.run(
        [sys.executable, "-m", "arena", "engine", GAME, "loud.py:act", "--option", "lines=4"],
        input=b"1 genmove b\n\xff\ngenmove w\n",
        capture_output=True,
    )
    assert (done.returncode, done.stdout) == (0, b"=1 b2\n\n? unknown command\n\n= resign\n\n")
    assert b"thinking" in done.stderr and b"illegal action 4" in done.stderr
