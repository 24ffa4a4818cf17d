"""What a person is shown of a game with secrets, and how they pick among long names."""

from pathlib import Path

import numpy as np
import pygame
import pytest
import torch
from helpers import EXAMPLES, card_toy, example

from arena.draw.picture import pixels
from arena.forms.source import PlayOptions
from arena.matches.replay import Replay
from arena.play.party import Choice, Party
from arena.play.window import PlayWindow
from arena.sim.catalogue import open_game

GUESS, KUHN = card_toy("guess"), f"{EXAMPLES}/poker.py:kuhn"


def window_on(game, options, rival="bot:random", seats=(), seed=0, face_up=False):
    play_options = PlayOptions(torch.Generator().manual_seed(0))
    party = Party(
        open_game(game, options), max(len(seats), 1), seats, {}, play_options, seed, 1, Path("kept"), face_up
    )
    return PlayWindow(party, None, [Choice(rival, rival)])


def settle(window):
    for _ in range(3):
        window.advance(1)
    window.draw()
    return pixels(window.screen.surface)


def press(window, text):
    for letter in text:
        code = {"\n": (pygame.K_RETURN, pygame.KSCAN_RETURN), " ": (pygame.K_SPACE, pygame.KSCAN_SPACE)}
        key, scancode = code.get(letter, (ord(letter.lower()), 0))
        window.handle(pygame.Event(pygame.KEYDOWN, key=key, scancode=scancode, unicode=letter))
        settle(window)


def click(window, button):
    window.handle(pygame.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=button.center))
    settle(window)


def screens_by_deal(game, options, rival, seat, **others):
    """Each own card's screens, by the rival's card: before anyone moves, and at its turn."""
    found, window = {}, window_on(game, options, rival, [seat], **others)
    own = [each.name for each in window.table.sim.spec.seats].index(seat)
    for number in range(1, 60):
        cards = window.table.sim.record(0).card
        if (deal := (cards[own], cards[1 - own])) not in found and deal[0] == 0:
            window.draw()
            found[deal] = [pixels(window.screen.surface), settle(window)]
        window._party.played.append(number)  # the next match has the next seed
        window._begin()
    assert len(found) > 1
    return list(found.values())


@pytest.mark.parametrize(
    ("game", "options", "rival", "seat"),
    [
        (KUHN, {}, "bot:bettor", "player_1"),
        (GUESS, {"drawing": "by seat"}, "bot:random", "north"),
        (GUESS, {}, "bot:random", "north"),
        (GUESS, {}, "blind.py:act", "south"),
        (GUESS, {"declared": False}, "blind.py:act", "south"),
        (GUESS, {"drawing": "none"}, "blind.py:act", "south"),
    ],
)
@pytest.mark.slow
def test_no_pixel_depends_on_the_rivals_card(game, options, rival, seat):
    Path("blind.py").write_text("def act(observation): return 4")
    first, *others = screens_by_deal(game, options, rival, seat)
    assert all(np.array_equal(first, other) for other in others)


def test_face_up_it_does():
    first, other, *_ = screens_by_deal(GUESS, {}, "bot:random", "north", face_up=True)
    assert not np.array_equal(first, other)


@pytest.mark.slow
def test_no_pixel_depends_on_a_move_that_was_not_shown():
    def screen(secret, move):
        Path("plays.py").write_text(f"def act(observation): return {move}")
        return settle(window_on(GUESS, {"secret": secret, "drawing": "none"}, "plays.py:act", ["south"]))

    assert np.array_equal(screen("move", 1), screen("move", 2))
    assert not np.array_equal(screen("nothing", 1), screen("nothing", 2))


def test_a_drawing_for_spectators_keeps_the_persons_own_card():
    table = window_on(GUESS, {}, seats=["south"]).table
    assert [shape.text for shape in table.shown if hasattr(shape, "text")] == [
        str(table.sim.record(0).card[1])
    ]


def test_two_people_change_places_behind_a_blank_screen():
    window = window_on(GUESS, {"drawing": "by seat"}, seats=["north", "south"])
    settle(window)
    press(window, "guard\n")
    assert (window.table.shown, "south alone" in window._state(window.table)) == ([], True)
    press(window, "x")
    assert window.table.shown == window.table.sim.shapes(0, 1)


@pytest.mark.parametrize(
    ("typed", "played"), [("Guard +3 King\n", 10), ("guard\n", 24), ("Guard +2 Baron again ", 17)]
)
@pytest.mark.slow
def test_a_name_with_spaces_is_typed_whole(typed, played):
    window = window_on(GUESS, {})
    settle(window)
    press(window, typed[:-1])
    assert window.table.sim.ticks == 0
    press(window, typed[-1])
    assert window.table.sim.record(0).said == played + 1


def test_the_mouse_reaches_every_move_under_its_whole_name():
    window = window_on(GUESS, {})
    settle(window)
    (picker,), reached = window.table.people, {}
    while len(reached) < len(picker.offered):
        assert not reached.keys() & dict(picker.menu.buttons).keys()
        reached |= dict(picker.menu.buttons)
        click(window, picker.menu.arrows[1][1])
    widths = {picker.offered[place].name: button.width for place, button in reached.items()}
    assert widths["Guard"] < widths["Guard +1 King"] < widths["Guard +1 Princess again"]
    click(window, picker.menu.arrows[0][1])
    click(window, dict(picker.menu.buttons)[24])
    assert window.table.sim.record(0).said == 25


def test_a_move_in_parts_offers_what_the_earlier_parts_allow():
    Path("opener.py").write_text("def act(observation): return 6")  # claim 1 × 2
    window = window_on(example("liars_dice"), {"faces": 3}, "opener.py:act", ["player_1"])
    settle(window)
    (picker,) = window.table.people
    assert [offer.name for offer in picker.offered] == ["claim", "liar"]
    press(window, "c\n")
    assert [offer.name for offer in picker.offered] == ["1 ×", "2 ×"]
    press(window, "1\n")  # only one face is higher, so it is filled in
    assert window.table.moves(1)[:2] == ["player_0: claim 1 × 2", "player_1: claim 1 × 3"]


def test_a_replay_shows_any_seat_or_all(cli):
    assert cli("match", KUHN, "bot:bettor", "--matches", 1, "--record", "kept").returncode == 0
    replay = Replay.load(next(Path("kept").iterdir()))
    faces = [
        [shape.x for shape in replay.seen_by(seat).frame(0) if getattr(shape, "text", "0") in "JQK"]
        for seat in (None, *replay.viewers)
    ]
    assert faces == [[2, 10], [2], [10]]
    assert cli("watch", "kept", "--seat", "player_1", "--export", "hand.gif").returncode == 0
    assert (
        "Did you mean 'player_1'" in cli("watch", "kept", "--seat", "player1", "--export", "hand.gif").stderr
    )


def test_a_hint_is_for_the_person_at_the_screen_alone():
    window = window_on(GUESS, {"drawing": "by seat"}, seats=["north", "south"])
    settle(window)
    press(window, "guard")
    window.handle(
        pygame.Event(pygame.KEYDOWN, key=pygame.K_RETURN, scancode=pygame.KSCAN_RETURN, unicode="\r")
    )
    window.advance(0)  # north has moved, and still has the screen
    window.handle(pygame.Event(pygame.KEYDOWN, key=pygame.K_TAB, scancode=pygame.KSCAN_TAB, unicode="\t"))
    assert (window.table.viewer, int(window.table.sim.ticks), window._hint) == (0, 1, None)


@pytest.mark.slow
def test_partners_who_hide_things_are_not_shown_face_up():
    table = window_on(card_toy("guess"), {"declared": False, "partners": True}).table
    assert "Your observation" in table.shown[0].text
