"""Player classes that follow their matches."""

import math
from contextlib import closing

import numpy as np
import pytest
import torch
from helpers import EXAMPLES, card_toy, search_toy, toy, train_toy

import arena
from arena.forms.source import PlayOptions
from arena.forms.table import resolve_player
from arena.play.person import Person
from arena.play.table import Table
from arena.sim.catalogue import open_game
from arena.user_code.references import references

NOUGHTS = search_toy("noughts")


@pytest.fixture
def diarist():
    class Diarist(arena.Follower):
        """It notes all that it is told, and plays the first legal action."""

        made, most_alive = [], 0

        def on_start(self, match):
            self.match, self.moves, self.ending, self.closed = match, [], None, 0
            self.made.append(self)
            Diarist.most_alive = max(self.most_alive, sum(not each.closed for each in self.made))

        def on_move(self, seat, action):
            self.moves.append((seat, action))

        def act(self, observation):
            return int(observation["action_mask"].argmax())

        def on_end(self, ending):
            self.ending = ending

        def close(self):
            self.closed += 1

    return Diarist


@pytest.fixture
def blindfold(diarist):
    class Blindfold(diarist):
        """At tic-tac-toe, it fails unless the moves that it was told give the board."""

        def act(self, observation):
            board = np.zeros(9, np.int8)
            for seat, action in self.moves:
                board[action] += 1 + self.match.seats.index(seat)
            assert board.tolist() == self.match.fields()["cell"].tolist()
            self.match.fields()["cell"][:] = 1
            return int(board.argmin())

    return Blindfold


def test_it_is_told_its_seat_every_move_and_the_end_and_is_closed(blindfold):
    tally = arena.match(NOUGHTS, [blindfold, "bot:random"], matches=40, opening=2).players[0]
    made = blindfold.made
    assert [each.match.seat for each in made].count("cross") == 20
    assert made[0].match.options["turned"][0] == 6
    assert np.mean([each.ending.score for each in made]) == pytest.approx(tally.score)
    for each in (each for each in made if each.ending.score != 0.5):
        assert each.ending.outcomes[each.moves[-1][0]] == 1
    assert ({each.closed for each in made}, blindfold.most_alive) == ({1}, 16)


def test_its_seed_follows_the_commands_and_is_not_the_games(diarist):
    for seed in (0, 0, 1):
        arena.match(NOUGHTS, [diarist, "bot:random"], matches=2, seed=seed, csv=f"{seed}.csv")
    first, again, other = np.reshape([each.match.seed for each in diarist.made], (3, 2)).tolist()
    assert first == again != other and first[0] != first[1]
    assert not set(first) & set(np.loadtxt("0.csv", np.int64, delimiter=",", skiprows=1, usecols=1))


def test_a_forfeit_is_no_move(diarist):
    with pytest.warns(UserWarning, match="forfeited"):
        arena.match(NOUGHTS, [diarist, lambda seen: 0], matches=1)
    (only,) = diarist.made
    assert (only.moves, only.ending.score, only.ending.outcomes["nought"]) == ([("cross", 0)], 1, -math.inf)


def test_all_are_closed_when_one_raises(diarist):
    class Failing(diarist):
        def on_move(self, seat, action):
            raise KeyError("lost")

    with pytest.raises(arena.InputError, match=r"raised KeyError\('lost'\) at .*test_followers.py"):
        arena.match(NOUGHTS, [Failing, "bot:random"], matches=6)
    assert [(each.closed, each.ending) for each in diarist.made] == [(1, None)] * 3


def test_a_plain_class_is_told_nothing_and_few_are_alive_at_once():
    class Plain:
        alive = most_alive = 0
        matches_at_once = 3

        def __init__(self):
            Plain.alive += 1
            Plain.most_alive = max(Plain.most_alive, Plain.alive)

        def __del__(self):
            Plain.alive -= 1

        def act(self, observation):
            return 0

        def on_start(self):
            raise AssertionError

        on_move = on_end = close = on_start

    arena.match(toy("nim"), [Plain, "bot:random"], matches=20)
    assert Plain.most_alive == 3


def test_what_cannot_follow_is_refused(diarist):
    for player, complaint in [
        (diarist(), "Name its class"),
        (type("Batched", (diarist,), {"batched": True}), "cannot be batched"),
        (type("Crowded", (diarist,), {"matches_at_once": 0}), "matches_at_once must be"),
        (type("Idle", (arena.Follower,), {}), "needs a method act"),
    ]:
        with pytest.raises(arena.InputError, match=complaint):
            arena.match(NOUGHTS, [player])


def test_choose_keeps_one_instance_until_the_match_goes_another_way(blindfold):
    agent, env = arena.load(blindfold), arena.make(NOUGHTS, api="aec")
    for moves, instances in [([4, 0], 1), ([4, 0, 1, 8], 1), ([4, 0, 2, 1, 7, 8], 2)]:
        env.reset(seed=0)
        for move in moves:
            env.step(move)
        assert agent.choose(env, "cross") == min(set(range(9)) - set(moves))
        assert len(blindfold.made) == instances
    agent.reset()
    assert [each.closed for each in blindfold.made] == [1, 1]


class Scripted(Person):
    def instructions(self, alone):
        return ""

    def _decide(self, sim):
        return [self.pad.pop(0)]

    def forget(self):
        pass


def test_a_move_taken_back_at_the_table_is_forgotten(blindfold):
    spec = open_game(NOUGHTS)
    with references(blindfold) as (text,):
        rival = resolve_player(text, spec, "player", PlayOptions(torch.Generator()))
    with closing(Table(spec, [Scripted(spec, 0, [4, 8, 1]), rival], 0, 1)) as table:
        for _ in range(4):
            table.advance(1)
        table.take_back()
        for _ in range(2):
            table.advance(1)
    assert [[action for _, action in each.moves] for each in blindfold.made] == [[4, 0, 8, 1], [4, 0, 1, 2]]


@pytest.mark.slow
def test_a_hidden_move_is_not_told_and_the_fields_cannot_be_read(diarist):
    arena.match(card_toy("guess"), [diarist], matches=8, options={"secret": "move"})
    assert all({seat for seat, _ in each.moves} == {each.match.seat} for each in diarist.made)
    with pytest.raises(arena.InputError, match="does not declare perfect_information"):
        diarist.made[0].match.fields()

    diarist.made.clear()
    arena.match(f"{EXAMPLES}/poker.py:kuhn", [diarist], matches=8)
    assert all(len({seat for seat, _ in each.moves}) == 2 for each in diarist.made)


@pytest.mark.slow
def test_it_keeps_up_as_a_leagues_opponent_and_after_a_resume(blindfold):
    train_toy(NOUGHTS, 500, run__ticks=5, main__opponents={blindfold: 1})
    before = len(blindfold.made)
    arena.train(resume="run", game=NOUGHTS, steps=1000, code=[blindfold])
    assert len(blindfold.made) > before > 50
    assert {each.closed for each in blindfold.made} == {1}
