import random

import numpy as np
import pytest
from backgammon import BAR, CHECKERS, OFF, RULES, greedy, hint, offer
from backgammon_reference import compare
from helpers import PlainMatch, example

from arena.sim.catalogue import open_game


def position(white, red, dice):
    """White is to move. Each side's points are its own, and its other checkers are borne off."""
    match = PlainMatch(RULES)
    board = match.record.board
    board[:] = 0
    for seat, points in enumerate((white, red)):
        board[seat, list(points)] = list(points.values())
        board[seat, OFF] = CHECKERS - sum(points.values())
    match.record.dice[:] = [*dice, 0, 0][:4]
    offer(match.record, 0)
    return match


def held(*points):
    """Red's pairs on those of white's points."""
    return {BAR - point: 2 for point in points}


@pytest.mark.parametrize(
    ("white", "red", "dice", "moves"),
    [
        pytest.param({BAR: 1, 8: 2}, held(19), (6, 2), {"bar/23"}, id="the bar comes first"),
        pytest.param({24: 1, 8: 1}, held(23, 7, 17), (6, 1), {"8/2"}, id="both dice if it can"),
        pytest.param({24: 1}, held(13), (5, 6), {"24/18"}, id="or else the larger"),
        pytest.param({24: 1}, held(13, 18), (5, 6), {"24/19"}, id="or else the smaller"),
        pytest.param({7: 1, 2: 1}, held(24), (2, 1), {"7/5", "7/6", "2/1"}, id="none off until all are home"),
        pytest.param({4: 1, 2: 2}, held(24), (6, 2), {"4/off with 6", "4/2", "2/off"}, id="a higher die"),
        pytest.param({6: 1, 2: 1}, held(1), (5, 3), {"6/3"}, id="a higher die is for the rearmost"),
    ],
)
def test_legal_moves(white, red, dice, moves):
    assert set(position(white, red, dice).legal()) == moves


def test_a_blot_is_hit_and_a_double_is_four_moves():
    match = position({13: 2}, {BAR - 10: 1, 6: 2}, (3, 3, 3, 3))
    match.play("13/10", "13/10", "10/7")
    assert (match.mover, match.record.board[1, BAR], match.record.board[1, BAR - 10]) == (0, 1, 0)
    match.play("10/7")
    assert match.mover == 1 and all(name.startswith("bar/") for name in match.legal())


def test_a_seat_that_is_shut_out_is_skipped():
    match = position({13: 1} | dict.fromkeys(range(1, 7), 2), {BAR: 1}, (2, 1))
    draws = match.record.draws
    match.play("13/11", "11/10")
    assert (match.mover, match.record.draws) == (0, draws + 4)


@pytest.mark.parametrize(
    ("red", "points"),
    [({BAR: 1, 6: 13}, 1), ({18: 1, 6: 14}, 2), ({19: 1, 6: 14}, 3), ({BAR: 1, 6: 14}, 3)],
)
def test_gammons_and_backgammons_count_more(red, points):
    match = position({1: 1}, red, (2, 1))
    match.play("1/off with 2")
    assert match.record.over
    assert match.record.outcome.tolist() == match.record.reward.tolist() == [points, -points]


def test_the_higher_die_opens_and_never_with_a_double():
    matches = [PlainMatch(RULES, seed) for seed in range(40)]
    for match in matches:
        white, red, *others = match.record.dice
        assert white != red and others == [0, 0] and match.mover == (red > white)
    assert {match.mover for match in matches} == {0, 1}


def test_each_seat_sees_the_board_from_its_own_side():
    match = position({BAR: 1, 2: 6}, {1: 2}, (4, 4, 4, 4))
    match.play("bar/21")
    white, red = match.observe(0), match.observe(1)
    assert white[4:8].tolist() == [1, 1, 1, 1.5] and white[80:84].tolist() == [1, 0, 0, 0]
    assert white[96:102] == pytest.approx([0, 8 / 15, 1, 1, 0, 0])
    assert white[196:].tolist() == [0, 0, 0, 1.5, 0, 0, 1]
    assert red.tolist() == [*white[98:196], *white[:98], *white[196:202], 0]


def test_the_bot_hits():
    match = position({13: 3, 8: 3}, {BAR - 4: 1, 6: 5}, (4, 1))
    assert greedy(match.record, 0) == match.legal()["8/4"]


def test_a_click_on_a_moves_hint_plays_that_move_alone():
    match, chooser, clicked = PlainMatch(RULES, seed=5), random.Random(0), set()
    while not match.record.over:
        for name, action in match.legal().items():
            badge, _ = hint(match.record, match.mover, action)
            assert match.clicked(badge.x, badge.y) == [name]
            clicked.update(name.split("/"))
        match.play(chooser.choice(list(match.legal())))
    assert {"bar", "off"} <= clicked


@pytest.mark.slow
def test_random_games_reach_the_positions_that_openspiels_do():
    counts = np.array(list(compare(open_game(example("backgammon")), range(5))))
    assert counts.min() == 0 and counts.max() > 100  # rolls with no move, and doubles
