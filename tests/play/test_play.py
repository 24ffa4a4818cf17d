"""People in seats. test_desktop.py presses real keys in a real window."""

import shutil
from pathlib import Path

import numpy as np
import pygame
import pytest
from helpers import example, files_under, outside, toy

from arena.matches.replay import Replay
from arena.play.pad import ARROWS, Pad
from arena.play.window import PlayWindow

KEYS = {
    name: (getattr(pygame, f"K_{name}"), getattr(pygame, f"KSCAN_{name.upper()}"))
    for name in ("UP", "DOWN", "LEFT", "RIGHT", "RETURN", "ESCAPE", "BACKSPACE", "TAB", *"wspade1234")
}


def key(kind, name):
    return pygame.Event(kind, key=KEYS[name][0], scancode=KEYS[name][1], unicode=name * (len(name) == 1))


def tap(window, *names):
    for name in names:
        window.handle(key(pygame.KEYDOWN, name))
        window.handle(key(pygame.KEYUP, name))
        window.advance(0)
        window.draw()


def finish(window, each_tick=lambda: None):
    while not window.table.recording.over:
        each_tick()
        window.advance(1)
    window.draw()


@pytest.fixture
def play(cli, monkeypatch):
    """Runs `arena play` with a function of the window in place of the person, and returns the replays."""

    def run(person, *words):
        monkeypatch.setattr(PlayWindow, "run", person)
        done = cli("play", *words, "--seed", 0)
        assert done.returncode == 0, done.stderr
        return [Replay.load(path) for path in sorted(Path("replays/played").iterdir())]

    return run


def test_brief_taps_are_played_in_turn_and_then_the_key_that_is_held():
    pad = Pad(ARROWS)
    for kind, name in ((pygame.KEYDOWN, "UP"), (pygame.KEYDOWN, "LEFT"), (pygame.KEYUP, "LEFT")):
        pad.handle(key(kind, name))
    assert [pad.key() for _ in range(4)] == ["up", "left", "up", "up"]
    pad.handle(pygame.Event(pygame.WINDOWFOCUSLOST))
    assert pad.key() is None


def test_a_rival_is_chosen_from_the_ladder_and_the_run_is_left_as_it_was(play, finished_run):
    def person(window):
        tap(window, *["UP"] * 9, "RETURN", "UP")
        finish(window)
        window.advance(1)
        tap(window, "RETURN", "UP")
        finish(window)
        tap(window, "ESCAPE", "ESCAPE")
        assert not window.open

    before = files_under(finished_run)
    first, second = play(person, finished_run, "--seat", "player_1")
    assert [(own.name, own.elo is None) for own in first.header.players] == [
        ("bot:hugger", False),
        ("you", True),
    ]
    assert first.header.seed != second.header.seed
    assert files_under(finished_run) == before


def test_two_people_share_the_keyboard_and_can_pause(play):
    def people(window):
        window.advance(1)
        assert window.table.sim.ticks == 0
        for name in ("w", "DOWN"):
            window.handle(key(pygame.KEYDOWN, name))
        window.advance(1)
        tap(window, "p")
        paused_at = int(window.table.sim.ticks)
        window.advance(1)
        assert window.table.sim.ticks == paused_at
        tap(window, "p")
        finish(window)

    (replay,) = play(people, "pong", "--people", 2)
    assert {tuple(actions) for actions in replay.footage.actions} == {(1, 2)}


@pytest.mark.slow
def test_a_match_of_explore_waits_for_its_person(play):
    def person(window):
        tap(window, "RETURN", "RETURN")
        for _ in range(5):
            window.advance(1)
        assert window.table.sim.ticks == 1
        window.handle(key(pygame.KEYDOWN, "RETURN"))
        finish(window)

    (replay,) = play(person, "explore")
    assert [own.name for own in replay.header.players] == ["you", *["pretrained:explore"] * 3]
    assert {actions[0] for actions in replay.footage.actions} == {0}


@pytest.mark.slow
def test_a_driver_who_holds_up_takes_the_shortest_way(play):
    def person(window):
        window.handle(key(pygame.KEYDOWN, "UP"))
        finish(window)

    (replay,) = play(person, "rail", "bot:shortest")
    driven = {actions[0] for actions in replay.footage.actions}
    assert 2 in driven
    assert 4 not in driven


def test_the_picker_offers_only_legal_moves_by_key_by_typing_and_by_click(play):
    def person(window):
        (picker,), offers = window.table.people, []

        def move():
            if not picker.offered:
                return
            offers.append(picker.offered)
            window.draw()
            if len(offers) == 1:
                tap(window, "3", "RIGHT", "RETURN")
            else:
                window.handle(
                    pygame.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=picker._targets[0][1].center)
                )

        finish(window, move)
        assert [len(own) for own in offers] == [9, 7, 5, 3, 1][: len(offers)]

    (replay,) = play(person, "classic/tictactoe-v3", "bot:random")
    assert replay.footage.actions[0] == [4, None]
    assert not any(own.forfeited for own in replay.header.players)


@pytest.mark.slow
def test_a_move_is_typed_by_name_or_clicked_on_the_board_and_can_be_taken_back(play):
    def until_asked(window):
        while not window.table.awaited:
            window.advance(1)
        window.draw()

    def person(window):
        until_asked(window)
        tap(window, "a", "4", "RETURN")  # which is not legal
        assert window.table.sim.ticks == 0
        tap(window, "e", "4", "RETURN")
        until_asked(window)
        assert (window.table.sim.ticks, window.table.sim.record(0).board[3, 4]) in [(2, 1), (2, 2)]
        tap(window, "BACKSPACE")
        assert np.count_nonzero(window.table.sim.record(0).board) == 4
        board = window._scene.board
        c2 = board.left + board.width * 3 / 7, board.top + board.height * 2 / 7
        window.handle(pygame.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=c2))
        finish(window, lambda: tap(window, "RETURN") if not window.table.recording.over else None)

    (replay,) = play(person, example("othello"), "bot:random")
    assert replay.footage.actions[0] == [8, None]
    assert len(replay.footage.frames) == replay.header.ticks + 1 <= 33


def test_a_rivals_strength_is_picked_and_a_hint_finds_the_winning_move(play):
    def person(window):
        tap(window, "RIGHT", "RETURN")
        stones = []

        def follow_the_hint():
            if window.table.awaited:
                stones.append(int(window.table.sim.record(0).stones))
                tap(window, "TAB")
                assert window._state(window.table) == f"Hint: {stones[-1] % 4 - 1}"
                tap(window, "RETURN")

        finish(window, follow_the_hint)
        assert stones[0] > 1

    (replay,) = play(person, toy("nim"))
    assert [(each.name, each.outcome) for each in replay.header.players] == [
        ("you", 1),
        ("search:1ms:bot:perfect", 0),
    ]
    assert {seat for _, seat, _ in replay.footage.opinions} <= {1}


@pytest.mark.slow
def test_tron_offers_its_pretrained_rival_first(play):
    def person(window):
        tap(window, "RETURN", "UP")
        finish(window)

    assert play(person, "tron")[0].header.players[1].name == "pretrained:tron"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["gym:Pendulum-v1"], "continuous actions and declares no keys"),
        (["tron", "--seat", "player1"], "Did you mean 'player_1'"),
        ([outside("Wage"), "--people", 2], "seats are"),
        ([toy("nim"), "bot:nobody"], "unknown bot"),
    ],
)
@pytest.mark.slow
def test_what_cannot_be_played_is_refused(cli, words, message):
    done = cli("play", *words)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("words", [["play", "run"], ["watch", "run", "--generations"]])
def test_code_that_a_run_names_is_not_run(cli, finished_run, words):
    league = Path(shutil.copytree(finished_run, "run"), "league.toml")
    league.write_text(league.read_text().replace('"tron-v1"', f"'{example('snake')}'"))
    assert "Name it again: --game" in cli(*words).stderr
