"""The simulator and the runner, on games of every shape."""

import numpy as np
import pytest
import torch
import toys
from gymnasium.spaces import Box, Discrete
from helpers import bots_play, started, toy
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import arena
from arena.game import Seat, View, random_below
from arena.matches.runner import Runner
from arena.matches.seating import on_shared_seeds, rotations
from arena.players.player import Bot
from arena.sim.catalogue import open_game
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator


def test_turns_alternate_and_masks_are_obeyed():
    sim, rows = started(open_game(toy("nim")), 200)
    assert 70 < sim.acting[:, 0].sum() < 130
    while not sim.over.all():
        movers, stones = sim.acting.clone(), sim.metrics["stones"][:, 0].clone()
        assert torch.equal(movers.sum(1), (~sim.over).long())
        assert torch.equal(sim.legal(rows)[::2], torch.arange(3) < stones[:, None])
        sim.submit(rows, movers.flatten(), sim.bot_actions("random", rows, movers.flatten()))
        sim.step()
        assert not (sim.acting & movers).any()
    assert not sim.metrics["stones"].any()
    assert not sim.returns.sum(1).any()


def test_the_runner_plays_turns_to_their_known_result():
    spec = open_game(toy("nim"))
    sim, _ = started(spec, 100)
    mover, winnable = sim.acting.int().argmax(1), sim.metrics["stones"][:, 0] % 4 != 0
    winners = bots_play(spec, ["perfect", "perfect"], 100).outcomes.argmax(1)
    assert winners.tolist() == torch.where(winnable, mover, 1 - mover).tolist()


def test_roles_have_their_own_views_and_actions():
    spec = open_game(toy("doors"))
    sim, rows = started(spec, 4)
    assert (spec.roles, spec.teams) == (["hider", "seeker"], [0, 1, 1])
    assert sim.legal(rows).sum(1).tolist() == [5, 2, 2] * 4
    (hints,) = sim.observe("hint-v1", rows, rows % 3 > 0)
    assert (hints.shape, hints.dtype) == ((12, 2, 2), torch.int8)
    assert hints.sum((1, 2)).tolist() == [0, 1, 1] * 4
    duels = bots_play(spec, ["random"] * 3, 10).duels(spec.teams)
    assert set(zip(duels.player, duels.rival, strict=True)) == {(0, 1), (0, 2), (1, 0), (2, 0)}


def test_seats_enter_late_and_leave_early():
    sim, _ = started(open_game(toy("relay")), 1)
    history = []
    while not sim.over.all():
        sim.actions.fill_(1)
        history.append(sim.acting[0].int().tolist())
        sim.step()
    assert history == [[1, 0], [1, 0], [1, 1], [0, 1], [0, 1], [0, 1]]
    assert sim.returns.tolist() == sim.outcomes.tolist() == [[3, 4]]


def test_tables_reach_the_rules_and_the_bots():
    results = bots_play(open_game(toy("quiz")), ["cheat", "cheat"], 300)
    assert (results.returns == [1, 2]).all()
    assert results.metrics.max() > 39_000


def test_a_time_out_is_not_an_ending():
    sim, _ = started(open_game(toy("patience")), 2)
    sim.actions[:, 0, 0] = torch.tensor([0, 1])
    sim.step()
    assert sim.over.tolist() == [True, True]
    assert sim.timed_out.tolist() == [True, False]
    assert sim.done[:, 0].tolist() == [False, True]
    sim.step()
    assert (sim.ticks.tolist(), sim.rewards.sum(), sim.returns[:, 0].tolist()) == ([1, 1], 0, [1, 3])


def test_resigning_puts_the_whole_team_last():
    sim, _ = started(open_game(toy("doors")), 1)
    sim.resigned[0, 1] = True
    sim.step()
    assert sim.over.all()
    assert sim.outcomes[0, 0] > sim.outcomes[0, 1] == sim.outcomes[0, 2]
    assert sim.returns.tolist() == [[1, -1, -1]]


def test_a_match_depends_on_its_seed_alone(tron):
    few, many = (bots_play(tron, ["random", "hugger"], matches) for matches in (5, 1030))
    assert few.outcomes.tolist() == many.outcomes[:5].tolist()
    assert many.seeds.tolist() == list(range(1030))


def test_asking_a_bot_does_not_move_the_matchs_random_numbers(tron):
    sim, rows = started(tron, 1)
    draws = sim.record(0).draws
    sim.bot_actions("random", rows, sim.acting.take(rows))
    assert sim.record(0).draws == draws


def test_random_numbers_are_uniform_and_the_same_in_plain_python():
    spec = open_game(toy("quiz"))
    compiled = started(spec, 4000, first_seed=2**40)[0].metrics["page"][:, 0].numpy()
    records = np.zeros(4000, spec.dtype).view(np.recarray)
    records.seed = 2**40 + np.arange(4000)
    assert compiled.tolist() == [random_below(record, 40_000) for record in records]
    assert chisquare(np.bincount(compiled // 1000)).pvalue > 0.001
    assert chisquare(np.bincount(compiled[::2] // 8000 * 5 + compiled[1::2] // 8000)).pvalue > 0.001


def test_saved_matches_go_on_alike_and_are_refused_by_another_layout(tron):
    sim, _ = started(tron, 8)
    saved, twin = sim.save(), make_simulator(tron, 8, CPU)
    assert twin.restore(saved)
    for _ in range(13):
        sim.step()
        twin.step()
    assert torch.equal(sim.outcomes, twin.outcomes)
    assert sim.outcomes.any()
    assert not make_simulator(open_game(toy("nim")), 8, CPU).restore(saved)


def test_seats_change_only_between_matches():
    class Constant(Bot):
        def __init__(self, action):
            self.action = action

        def act(self, sim, rows, wanted):
            sim.submit(rows, wanted, torch.full_like(rows, self.action)[:, None])

    runner = Runner(
        make_simulator(open_game(toy("relay")), 1, CPU), Constant, torch.tensor([[0, 0]]), torch.tensor([7])
    )
    assert len(runner.roll_out(3).seeds) == 0
    runner.seated[1, 0, 1] = 1
    results = runner.roll_out(9)
    assert results.seating.tolist() == [[0, 0], [0, 1]]
    assert results.returns.tolist() == [[0, 0], [0, 4]]
    assert results.seeds.tolist() == [7, 8]


@given(st.integers(2, 4), st.data())
def test_rotations_give_every_player_every_seat_equally(seats, data):
    players = data.draw(st.integers(1, seats))
    seating, seeds = on_shared_seeds(rotations(open_game("tron", {"players": seats}), players), 12, 100)
    for seed in set(seeds):
        assert all(sorted(column) == list(range(players)) for column in seating[seeds == seed].T)


def test_players_do_not_rotate_across_roles():
    assert rotations(open_game(toy("doors")), 2).tolist() == [[0, 1, 1]]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"fields": {"size": np.int32}}, "cannot be named 'size'"),
        ({"fields": {"tick": np.int32}}, "already has a field named 'tick'"),
        ({"seats": [Seat("a", Box(0, np.inf))]}, "actions must be Discrete"),
        ({"views": {"v": View(toys.floats(1), toys.doors_blank, role="other")}}, "no view"),
        ({"metrics": ["nothing"]}, "not one of the game's fields"),
        ({"views": {"v": View(Discrete(2), toys.doors_blank)}}, "a Box, or a Dict of Boxes"),
        ({"step": toys.nim_step}, "has no field `stones`"),
    ],
)
def test_an_authors_mistakes_are_named(change, complaint):
    game = toys.game("broken", **vars(toys.relay.rules(None)) | change)
    with pytest.raises(arena.InputError, match=complaint):
        make_simulator(CompiledSpec(game, {}), 1, CPU)


def test_a_move_cannot_be_read_in_the_match_until_it_is_played(tron):
    sim, rows = started(tron, 1)
    sim.submit(rows, torch.tensor([True, False]), torch.tensor([[3], [3]]))
    assert sim.record(0).action.tolist() == [0, 0]
    sim.step()
    assert sim.record(0).action.tolist() == [3, 0]
