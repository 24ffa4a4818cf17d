"""OpenSpiel's games."""

from pathlib import Path

import numpy as np
import pytest
from helpers import opened, train_toy

import arena
from arena.matches.replay import Replay
from arena.sim.information import why_play_must_mix


@pytest.mark.parametrize(
    ("name", "options", "teams", "kind", "mixes"),
    [
        ("tic_tac_toe", {}, [0, 1], "has_winners", False),
        ("kuhn_poker", {"players": 3}, [0, 1, 2], "has_stakes", True),
        ("matrix_rps", {}, [0, 1], "has_winners", True),
        ("matrix_pd", {}, [0, 1], "general_sum", False),
        ("tiny_hanabi", {}, [0, 0], "cooperative", False),
        pytest.param("euchre", {}, [0, 1, 0, 1], "has_stakes", True, marks=pytest.mark.slow),
    ],
)
def test_sides_and_stakes_are_the_games_own(name, options, teams, kind, mixes):
    with opened(f"spiel:{name}", options) as spec:
        assert (spec.teams, getattr(spec, kind), bool(why_play_must_mix(spec))) == (teams, True, mixes)


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("kuhn", {}, "Did you mean 'kuhn_poker'"),
        ("kuhn_poker", {"player": 3}, "Did you mean 'players'"),
        ("kuhn_poker", {"players": 1}, "cannot load it"),
        ("mfg_crowd_modelling", {}, "mean-field"),
        ("misere", {}, "no default form"),
        ("crossword", {}, "has none"),
    ],
)
def test_what_cannot_be_played_is_refused_with_the_reason(name, options, reason):
    with pytest.raises(arena.InputError, match=reason):
        opened(f"spiel:{name}", options)


@pytest.mark.slow
def test_kuhn_trains_is_judged_exactly_resumes_and_is_filmed_by_seat_with_its_moves_names():
    train_toy("spiel:kuhn_poker", 1000)
    ladder = arena.train(resume="run", steps=2000)
    (champion,) = (player for player in ladder.players if player.name == ladder.champions["player"])
    assert champion.exploitability == pytest.approx(
        arena.exploit("spiel:kuhn_poker", "run", exact=True).exploitability
    )
    replay = Replay.load(max(Path("run/replays").iterdir()))
    assert {name for *_, opinion in replay.footage.opinions for name, _ in opinion.chances} == {"Pass", "Bet"}
    cards = replay.frame(0)[0].text.split()
    assert [replay.seen_by(seat).frame(0)[0].text for seat in replay.viewers] == cards
    assert np.sum(replay.footage.rewards) == 0
