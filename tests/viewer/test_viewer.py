import json
import shutil
import sys
from pathlib import Path

import av
import numpy as np
import pygame
import pytest
from helpers import DATA, SMALL, files_under, newest, outside, toy, train_toy
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import arena
from arena.draw.motion import Motion
from arena.draw.picture import Painter, paint, pixels
from arena.game import Circle, Line, Rect, Text
from arena.matches.replay import Replay
from arena.runs.folder import Run
from arena.viewer.library import find_replays
from arena.viewer.listing import CHIPS, ROW_HEIGHT, TITLE_HEIGHT
from arena.viewer.playback import Live, Playback
from arena.viewer.summary import upset, verdict
from arena.viewer.thoughts import Thoughts
from arena.viewer.window import Window

RED, BLUE = "#ff0000", "#0000ff"
PLACES = st.floats(-3, 23)
SHAPES = st.one_of(
    st.builds(Circle, PLACES, PLACES, st.floats(0, 4), st.just(RED)),
    st.builds(Line, PLACES, PLACES, PLACES, PLACES, st.floats(0, 3), st.just(BLUE)),
    st.builds(Rect, PLACES, PLACES, st.floats(0, 9), st.floats(0, 9), st.just("#00ff00")),
    st.builds(Text, PLACES, PLACES, st.just("Ag"), st.floats(1, 5), st.just("#ffffff")),
)


@given(st.lists(SHAPES, max_size=3), st.lists(st.lists(SHAPES, max_size=4), min_size=2, max_size=4))
def test_a_picture_does_not_depend_on_those_painted_before(steady, frames):
    painter = Painter((20, 15), (101, 90))
    for frame in frames:
        assert (
            pixels(painter.paint(steady + frame)) == pixels(paint(steady + frame, (20, 15), (101, 90)))
        ).all()


def test_between_ticks_shapes_glide_trails_grow_and_jumps_stay_jumps():
    queue, trail = [Circle(x, 0, 0.5, RED) for x in (1, 2, 3)], Line(0, 5, 1, 5, 0.2, BLUE)
    before = [trail, *queue[:2], Circle(0, 9, 1, BLUE)]
    after = [trail, Line(1, 5, 2, 5, 0.2, BLUE), *queue[1:], Circle(19, 9, 1, BLUE)]
    assert Motion(before, after, (20, 10)).at(0) == before
    assert Motion(before, after, (20, 10)).at(0.5) == [
        trail,
        Line(1, 5, 1.5, 5, 0.2, BLUE),
        Circle(1.5, 0, 0.5, RED),
        Circle(2.5, 0, 0.5, RED),
        Circle(19, 9, 1, BLUE),
    ]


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
    entries = find_replays(Path("kept é")).entries()
    assert len(entries) == 6
    assert verdict(entries[0].header) == "bot:flood wins"
    assert "random" in cli("watch", "kept é", "--export", "clips/match.GIF").stdout
    assert Image.open("clips/match.GIF").n_frames == entries[0].header.ticks + 1


def test_a_runs_replays_carry_ratings(finished_run):
    for entry in find_replays(finished_run).entries():
        assert all(player.elo is not None for player in entry.header.players)


def test_a_game_with_no_drawing_still_records_its_turns(cli):
    cli("match", toy("nim"), "bot:perfect", "--matches", 1, "--record", "kept")
    replay = Replay.load(next(Path("kept").iterdir()))
    assert all(actions.count(None) == 1 for actions in replay.footage.actions)
    assert cli("watch", "kept", "--export", "end.png").returncode == 0


@pytest.mark.parametrize("words", [["watch", "replays"], ["play", "tron", "bot:hugger"]])
def test_with_no_display_the_message_points_to_export(cli, monkeypatch, words):
    monkeypatch.delenv("SDL_VIDEODRIVER")
    monkeypatch.setattr(pygame.display, "init", lambda: None)
    monkeypatch.setattr(pygame.display, "get_driver", lambda: "offscreen")
    done = cli(*words)
    assert (done.returncode, "--export" in done.stderr) == (2, True)


def test_a_video_plays_in_real_time_and_moves_between_ticks(cli, monkeypatch):
    replay = DATA / "replay-format-3.replay"
    assert cli("watch", replay, "--export", "match.mp4").returncode == 0
    with av.open("match.mp4") as video:
        frames = [frame.to_ndarray(format="gray").astype(int) for frame in video.decode(video=0)]
    assert len(frames) / 30 == pytest.approx(Replay.load(replay).header.ticks / 10 + 2.6, abs=0.1)
    assert all(abs(frames[number] - frames[number + 1]).max() > 60 for number in range(19, 28))
    monkeypatch.setitem(sys.modules, "av", None)
    assert "`video` extra" in cli("watch", replay, "--export", "other.mp4").stderr


def test_a_replay_holds_what_the_policy_thought(cli, finished_run):
    cli("match", "tron", finished_run, "bot:hugger", "--matches", 1, "--record", "kept")
    replay, policy = Replay.load(next(Path("kept").iterdir())), arena.load(finished_run)
    env = arena.make("tron")
    seen, _ = env.reset(seed=replay.header.seed)
    assert [own[:2] for own in replay.footage.opinions] == [(tick, 0) for tick in range(replay.header.ticks)]
    for actions, (*_, opinion) in zip(replay.footage.actions, replay.footage.opinions, strict=True):
        chances = zip(
            ("straight", "right", "back", "left"), policy.probabilities(seen["player_0"]), strict=True
        )
        assert dict(opinion.chances) == pytest.approx({name: own for name, own in chances if own}, abs=1e-3)
        seen = env.step(dict(zip(env.agents, actions, strict=True)))[0]
    assert Thoughts(replay).latest(1) == [replay.footage.opinions[1]]
    for name, flags in {"plain.png": [], "wide.png": ["--thoughts"]}.items():
        cli("watch", "kept", "--export", name, *flags)
    assert Image.open("wide.png").width > Image.open("plain.png").width


@pytest.mark.parametrize(
    "keys",
    [
        {"main__critic": "shared", "main__settings__scale_returns": False},
        {"main__critic": "separate"},
        {"main__algorithm": "dqn", "main__settings__warm_up": 100},
    ],
)
@pytest.mark.slow
def test_a_value_is_in_the_games_own_units_whatever_learned_it(cli, keys):
    train_toy(
        outside("Wage"),
        6000,
        main__settings__learning_rate=[0.02, 0.002],
        main__settings__minibatch=64,
        **keys,
    )
    cli("match", outside("Wage"), newest(), "--matches", 1, "--record", "kept")
    ((*_, opinion),) = Replay.load(next(Path("kept").iterdir())).footage.opinions
    assert opinion.value == pytest.approx(7, abs=0.7)


def test_an_untrained_policy_claims_no_value(cli):
    cli("match", "tron", f"{DATA}/run-format-3:main-0", "--matches", 1, "--record", "kept")
    opinions = [own for *_, own in Replay.load(next(Path("kept").iterdir())).footage.opinions]
    assert {(own.value, bool(own.chances)) for own in opinions} == {(None, True)}


def test_generations_play_one_start(cli, finished_run, monkeypatch):
    shown = []
    monkeypatch.setattr(
        Window, "run", lambda window: shown.extend(own.load() for own in window.playback.staged)
    )
    before = files_under(finished_run)
    assert cli("watch", finished_run, "--generations").returncode == 0
    assert [own.header.players[0].name for own in shown] == [f"main-{n}" for n in range(len(shown))]
    assert len(shown) >= 4
    assert all(own.frame(0) == shown[0].frame(0) for own in shown)
    assert files_under(finished_run) == before


def test_tensorboard_gets_a_clip_of_the_champion(finished_run):
    logs = EventAccumulator(str(finished_run / "tensorboard")).Reload()
    Path("clip.gif").write_bytes(logs.Images("champion")[-1].encoded_image_string)
    assert Image.open("clip.gif").n_frames > 1


def test_a_runs_replays_keep_to_their_budget_and_those_of_earlier_formats_stay(finished_run):
    whole = sum(path.stat().st_size for path in finished_run.glob("replays/*"))
    arena.train("tron", out="run", steps=12_000, overrides=SMALL | {"run.replay_megabytes": whole / 2e6})
    kept, all_of_them = (sorted(own.glob("replays/*")) for own in (Path("run"), finished_run))
    assert 0 < sum(path.stat().st_size for path in kept) <= whole / 2
    assert [path.name for path in kept] == [path.name for path in all_of_them[-len(kept) :]]


def test_flags_filter_and_sort(cli):
    def first(*flags):
        return Replay.load(
            Path(json.loads(cli("watch", "--export", "a.png", "--json", *flags).stdout)["replay"])
        ).header

    headers = [entry.header for entry in find_replays(Path("replays")).everything]
    assert first("--sort", "length").ticks == max(own.ticks for own in headers)
    assert first("--game", "pong").game == "pong-v1"
    assert "bot:search" in [player.name for player in first("--player", "SEARCH").players]
    assert "Its games are" in cli("watch", "--export", "a.png", "--game", "go").stderr


def test_an_upset_is_a_win_from_below():
    header = Replay.load(DATA / "replay-format-3.replay").header

    def rated(*seats):
        players = [
            own.model_copy(update={"elo": elo, "outcome": outcome})
            for own, (elo, outcome) in zip(header.players, seats, strict=True)
        ]
        return upset(header.model_copy(update={"players": players}))

    assert [rated((100, 9), (350, 8)), rated((100, 8), (350, 9)), rated((100, 8), (350, 8))] == [
        250,
        -250,
        None,
    ]


@pytest.fixture
def window():
    Path("kept").mkdir()
    for entry in find_replays(Path("replays")).entries():
        shutil.copy(entry.path, "kept")
    Path("kept/junk.replay").write_text("junk")
    shown = Window(Playback(find_replays(Path("kept"))))
    yield shown
    shown.screen.close()


def send(window, kind, **details):
    window.handle(pygame.Event(kind, details))
    window.draw()


def press(window, key, typed=""):
    send(window, pygame.KEYDOWN, key=key, unicode=typed)


def test_a_key_that_was_let_go_during_a_slow_frame_counts_once(window):
    for kind in [pygame.KEYDOWN] * 3 + [pygame.KEYUP, pygame.KEYDOWN, pygame.KEYUP]:
        pygame.event.post(pygame.Event(kind, key=pygame.K_DOWN, unicode=""))
    window.frame(0)
    assert window.playback.selected == 2


def test_keys_pause_step_seek_and_change_speed(window):
    playback = window.playback
    playback.library.game = "tron"
    playback.relist()
    playback.advance(0.5)
    assert playback.tick == 5
    press(window, pygame.K_EQUALS, "+")
    playback.advance(0.5)
    assert playback.tick == 15
    press(window, pygame.K_SPACE)
    playback.advance(1)
    stage = window.screen.surface.subsurface(window.stage())
    window.draw()
    paused = pixels(stage)
    press(window, pygame.K_LEFT)
    assert playback.tick == 14
    assert (pixels(stage) != paused).any()
    press(window, pygame.K_RIGHT)
    assert (pixels(stage) == paused).all()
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
    assert playback.stage is None
    assert "junk.replay is damaged" in playback.entries[playback.selected].fault
    playback.advance(3)
    assert (playback.selected, playback.stage is None) == (0, False)


def test_q_ends_the_loop(window):
    pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_q, unicode="q"))
    window.run()
    assert not pygame.display.get_init()


def test_the_list_is_filtered_by_a_click_and_by_typing(window):
    playback, everything = window.playback, len(window.playback.entries)
    send(window, pygame.MOUSEBUTTONDOWN, button=1, pos=CHIPS["game"].center)
    assert {entry.header.game for entry in playback.entries} == {"explore-v1"}
    for letter in "/q[":
        press(window, 0, letter)
    assert (playback.entries, window.open) == ([], True)
    press(window, pygame.K_ESCAPE)
    for _ in playback.library.games():
        press(window, pygame.K_g, "g")
    assert len(playback.entries) == everything


def test_a_click_on_the_wall_opens_that_match(window):
    playback = window.playback
    press(window, pygame.K_w, "w")
    assert playback.staged == playback.entries[:-1]
    tile = playback.stage.tiles(window.stage().size)[2].move(window.stage().topleft)
    send(window, pygame.MOUSEBUTTONDOWN, button=1, pos=tile.center)
    assert playback.staged == [playback.entries[2]]


@pytest.mark.parametrize("size", [(1, 1), (420, 200), (1900, 500)])
def test_it_draws_at_any_size(window, size):
    pygame.display.set_mode(size)
    for letter in "thwl":
        press(window, 0, letter)
    assert pixels(window.screen.surface).shape[:2] == size[::-1]


def test_a_live_window_takes_up_new_matches_while_the_run_is_locked(finished_run, window, monkeypatch):
    monkeypatch.setattr("arena.viewer.playback.SECONDS_A_LOOK", 0)
    run = Run(Path(shutil.copytree(finished_run, "run", ignore=shutil.ignore_patterns("*.replay"))))
    playback, live = Playback(type(window.playback.library)([]), live=True), Live(run)
    with run.sole_writer():
        live.follow(playback)
        assert playback.stage is None
        first, *_, last = sorted(finished_run.glob("replays/*"))
        for path in (first, last):
            shutil.copy(path, run.replays)
            live.follow(playback)
            assert playback.staged[0].path.name == first.name
    playback.advance(1000)
    playback.advance(3)
    assert playback.staged[0].path.name == last.name
    assert f"{run.database.progress()[0]:,} steps" in live.title
