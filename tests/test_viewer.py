import shutil
from pathlib import Path

import numpy as np
import pygame
import pytest
from helpers import toy
from PIL import Image

from arena.draw.picture import paint, pixels
from arena.game import Circle, Line, Rect, Text
from arena.matches.replay import Replay
from arena.viewer.library import find_replays
from arena.viewer.scene import verdict
from arena.viewer.window import ROW_HEIGHT, TITLE_HEIGHT, Window


def test_each_shape_lands_where_it_says_from_back_to_front():
    shapes = [
        Rect(0, 0, 20, 10, "#000080"),
        Circle(3, 3, 2, "#ff0000"),
        Line(8, 1, 16, 9, 1, "#00ff00"),
        Text(17, 2, "W\0", 4, "#ffffff"),
        Circle(1e30, 0, 1e9, "#000080"),
    ]
    picture = pixels(paint(shapes[-1:] + shapes[:-1], (20, 10), (200, 200))).astype(int)
    assert picture.shape == (100, 200, 3)
    for (row, column), colour in {
        (30, 30): (255, 0, 0),
        (50, 120): (0, 255, 0),
        (80, 30): (0, 0, 128),
    }.items():
        assert picture[row, column] == pytest.approx(colour, abs=4)
    assert (picture[:40, 150:] > 240).all(-1).any()


def test_with_no_replays_the_samples_are_shown_and_said_to_be(cli):
    done = cli("watch", "replays", "--export", "end.png")
    assert "these are the samples" in done.stdout
    assert len(np.unique(np.asarray(Image.open("end.png")).reshape(-1, 3), axis=0)) > 100
    assert not Path("replays").exists()


def test_recording_adds_to_a_folder_and_the_newest_match_is_exported_whole(cli):
    for rival in ("bot:hugger", "bot:hugger", "bot:random"):
        cli("match", "tron", "bot:flood", rival, "--matches", 2, "--record", "kept é")
    entries = find_replays(Path("kept é")).entries
    assert len(entries) == 6
    assert verdict(entries[0].header) == "bot:flood wins"
    assert "random" in cli("watch", "kept é", "--export", "clips/match.GIF").stdout
    assert Image.open("clips/match.GIF").n_frames == entries[0].header.ticks + 1


def test_a_runs_replays_carry_ratings(finished_run):
    for entry in find_replays(finished_run).entries:
        assert all(player.elo is not None for player in entry.header.players)


def test_a_game_with_no_drawing_still_records_its_turns(cli):
    cli("match", toy("nim"), "bot:perfect", "--matches", 1, "--record", "kept")
    replay = Replay.load(next(Path("kept").iterdir()))
    assert all(actions.count(None) == 1 for actions in replay.footage.actions)
    assert cli("watch", "kept", "--export", "end.png").returncode == 0


def test_with_no_display_the_message_points_to_export(cli, monkeypatch):
    monkeypatch.delenv("SDL_VIDEODRIVER")
    monkeypatch.setattr(pygame.display, "init", lambda: None)
    monkeypatch.setattr(pygame.display, "get_driver", lambda: "offscreen")
    done = cli("watch", "replays")
    assert (done.returncode, "--export" in done.stderr) == (2, True)


@pytest.fixture
def window():
    Path("kept").mkdir()
    for entry in find_replays(Path("replays")).entries:
        shutil.copy(entry.path, "kept")
    Path("kept/junk.replay").write_text("junk")
    shown = Window(find_replays(Path("kept")))
    yield shown
    shown.screen.close()


def send(window, kind, **details):
    window.handle(pygame.Event(kind, details))
    window.draw()


def press(window, key, typed=""):
    send(window, pygame.KEYDOWN, key=key, unicode=typed)


def test_keys_pause_step_seek_and_change_speed(window):
    playback = window.playback
    playback.advance(0.5)
    assert playback.tick == 5
    press(window, pygame.K_EQUALS, "+")
    playback.advance(0.5)
    assert playback.tick == 15
    press(window, pygame.K_SPACE)
    playback.advance(1)
    paused = pixels(window.screen.surface)
    press(window, pygame.K_LEFT)
    assert playback.tick == 14
    assert (pixels(window.screen.surface) != paused).any()
    press(window, pygame.K_RIGHT)
    assert (pixels(window.screen.surface) == paused).all()
    press(window, pygame.K_5, "5")
    assert playback.tick == playback.ticks // 2
    press(window, pygame.K_END)
    press(window, pygame.K_RIGHT)
    assert playback.tick == playback.ticks


def test_the_mouse_picks_a_match_and_drags_the_timeline(window):
    playback, bar = window.playback, window.timeline()
    send(window, pygame.MOUSEBUTTONDOWN, button=1, pos=(50, TITLE_HEIGHT + ROW_HEIGHT + 5))
    assert playback.selected == 1
    send(window, pygame.MOUSEBUTTONDOWN, button=1, pos=bar.center)
    assert playback.tick == pytest.approx(playback.ticks / 2, abs=1)
    send(window, pygame.MOUSEMOTION, pos=(5000, 0))
    send(window, pygame.MOUSEBUTTONUP, button=1, pos=(5000, 0))
    send(window, pygame.MOUSEMOTION, pos=bar.center)
    assert playback.tick == playback.ticks


def test_a_damaged_replay_is_marked_and_play_moves_on(window):
    playback = window.playback
    press(window, pygame.K_UP)
    assert playback.replay is None
    assert "junk.replay is damaged" in playback.entries[playback.selected].fault
    playback.advance(3)
    assert (playback.selected, playback.replay is None) == (0, False)


def test_q_ends_the_loop(window):
    pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_q, unicode="q"))
    window.run()
    assert not pygame.display.get_init()
