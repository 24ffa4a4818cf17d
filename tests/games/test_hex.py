import random

import hex as hex_example
import numpy as np
import pyspiel
import pytest
from helpers import PlainMatch, example

from arena.game import SEAT_COLOURS, Circle
from arena.sim.catalogue import open_game
from arena.sim.compiled.single import SingleMatch


def after(moves, size=3):
    match = PlainMatch(hex_example.rules(hex_example.HexOptions(size=size)))
    match.play(*moves.split())
    return match


@pytest.mark.parametrize(
    ("moves", "outcome"),
    [
        ("a1 b1 a2 b2 a3", [1, 0]),
        ("c1 a1 a3 b1 b2", [1, 0]),  # along the short diagonal, joined in the middle
        ("a1 a2 b1 b2 c1 c2", [0, 1]),  # blue's row joins only orange's edges
        ("a1 b1 b2 a2 c3", [0, 0]),  # cells on the long diagonal do not touch
        ("a1 a2 a3", [0, 0]),  # nor does the board wrap round
    ],
)
def test_a_chain_between_a_seats_own_edges_wins(moves, outcome):
    record = after(moves).record
    assert (record.outcome.tolist(), record.over) == (outcome, any(outcome))


def test_each_seat_sees_its_own_stones_and_direction():
    match = after("b1 a2")
    blue, orange = (
        [np.flatnonzero(match.observe(seat)[..., plane]).tolist() for plane in range(3)] for seat in range(2)
    )
    assert blue == [[1], [3], []]
    assert orange == [[3], [1], list(range(9))]


def test_a_stone_is_drawn_and_marked_where_it_was_clicked():
    match = after("a1", size=19)
    empty = after("a1", size=19)
    for name in ("s1", "b1", "a2", "j10", "a19", "s19"):
        colour = SEAT_COLOURS[match.mover]
        match.play(name)
        *others, mark = match.rules.drawing.shapes(match.record)
        assert Circle(mark.x, mark.y, 0.37, colour) in others
        for across, down in ((0, 0), (-0.37, -0.37), (0.37, 0.37)):
            assert empty.clicked(mark.x + across, mark.y + down) == [name]


@pytest.mark.slow
def test_random_games_agree_with_openspiel():
    match, chooser = SingleMatch(open_game(example("hex", "game")), []), random.Random(0)
    fields = match.fields
    for seed in range(200):
        match.restart(seed)
        state = pyspiel.load_game("hex", {"board_size": 7}).new_initial_state()
        while not state.is_terminal():
            mover = state.current_player()
            assert fields["acting"][mover] and not fields["over"]
            assert np.flatnonzero(fields["legal"][mover]).tolist() == state.legal_actions()
            fields["action"][mover] = action = chooser.choice(state.legal_actions())
            match.step()
            state.apply_action(action)
        assert fields["over"] and fields["reward"].tolist() == state.returns()
