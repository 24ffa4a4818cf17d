"""What is worked out about hidden information, and moves in parts."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from helpers import EXAMPLES, card_toy, example, opened, outside, toy

import arena
from arena.game import Game, Move, Rules, Seat, View
from arena.matches.replay import Replay
from arena.sim.catalogue import open_game
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.information import has_secrets, public_moves, why_play_must_mix


@pytest.mark.parametrize(
    ("options", "secret", "public"),
    [
        ({}, True, True),
        ({"declared": False}, True, True),
        ({"declared": False, "cards": 10**6}, True, True),
        ({"secret": "move"}, True, False),
        ({"secret": "nothing"}, False, True),
        ({"secret": "nothing", "cards": 10**6}, False, True),
    ],
)
@pytest.mark.slow
def test_hidden_cards_and_hidden_moves_are_found_with_or_without_a_declaration(options, secret, public):
    spec = open_game(card_toy("guess"), options)
    assert (has_secrets(spec), bool(why_play_must_mix(spec))) == (secret, secret)
    assert set(public_moves(spec)) == {public}


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        (example("rock_paper_scissors"), "at the same time"),
        (f"{EXAMPLES}/poker.py:kuhn", "hide"),
        (toy("nim"), None),
    ],
)
def test_why_play_must_mix(game, reason):
    found = why_play_must_mix(open_game(game))
    assert reason in found if reason else found is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "mixes"),
    [
        ("classic/leduc_holdem-v4", True),
        ("classic/texas_holdem-v4", True),
        ("classic/rps-v2", True),
        ("classic/connect_four-v3", False),
        ("classic/tictactoe-v3", False),
        (outside("Nim"), False),  # its start is random, and each seat first sees it at another time
    ],
)
def test_an_outside_env_is_judged_from_play(game, mixes):
    with opened(game) as spec:
        assert bool(why_play_must_mix(spec)) == mixes


def test_a_moves_parts_are_one_action_whose_later_choices_depend_on_the_earlier():
    with closing(arena.make(example("liars_dice"), faces=3, api="aec")) as env:
        names = open_game(example("liars_dice"), {"faces": 3}).seats[0].action_names

        def legal():
            return [names[action] for action in np.flatnonzero(env.last()[0]["action_mask"])]

        env.reset(seed=0)
        assert legal() == [f"claim {count} × {face}" for count in (1, 2) for face in (1, 2, 3)]
        env.step(np.ravel_multi_index((0, 2, 1), (2, 3, 4)))
        assert legal() == ["claim 2 × 2", "claim 2 × 3", "liar"]
    arena.match(example("liars_dice"), ["bot:honest"], options={"faces": 3}, matches=1, record="kept")
    first, *_, last = Replay.load(next(Path("kept").iterdir())).footage.actions
    assert (names[first[0]][:9], {names[action] for action in last if action}) == ("claim 1 ×", {"liar"})


def test_a_move_that_cannot_work_is_refused():
    def marks_legal(match):
        match.legal[0, 0] = True

    with pytest.raises(arena.InputError, match="list of names"):
        Move(card=3)
    with pytest.raises(arena.InputError, match="limit is 65,536"):
        Move(start=range(300), end=range(300))
    view = View(Box(0, 1, (1,)), lambda match, seat, out: None)
    rules = Rules(
        seats=[Seat("a", Move(card=["x"]))], fields={}, start=marks_legal, step=marks_legal, views={"v": view}
    )
    with pytest.raises(arena.InputError, match="legal_move"):
        CompiledSpec(Game(name="wrong", rules=lambda options: rules), {})


@pytest.mark.slow
def test_a_face_down_move_that_is_dealt_again_leaves_no_trace_in_the_action():
    def nothing(match):
        pass

    def resample(match, seat):
        match.move[1 - seat, 0] = 2

    move, view = Move(card=list("abc"), say=list("xy")), View(Box(0, 1, (1,)), lambda match, seat, out: None)
    rules = Rules(
        seats=[Seat(name, move) for name in "ab"],
        fields={},
        start=nothing,
        step=nothing,
        resample=resample,
        views={"v": view},
    )
    with closing(
        make_simulator(CompiledSpec(Game(name="down", rules=lambda options: rules), {}), 1, CPU)
    ) as sim:
        rows = torch.arange(2)
        sim.restart(torch.tensor([True]), torch.tensor([0]))
        sim.submit(rows, rows >= 0, torch.tensor([[3], [1]]))
        sim.step()
        sim.resample(0, torch.tensor([0]))
        assert sim.record(0).action.tolist() == [3, 5]
