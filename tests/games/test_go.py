"""The Go example. The quick tests run its rules as plain Python, and the slow ones compiled."""

import re
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import go
import numpy as np
import pytest
import torch
from helpers import ROOT, example, needs_programs

import arena
from arena.engine.commands import Commands
from arena.engine.session import answers
from arena.forms.source import PlayOptions
from arena.sim.catalogue import open_game

GNU_GO, SMALL = "/usr/games/gnugo", {"size": 5}


class Uncompiled:
    def __init__(self, size, moves=""):
        spec = open_game(example("go"), {"size": size, "komi": 0.5})
        self.match, self.names = np.zeros(1, spec.dtype).view(np.recarray)[0], spec.seats[0].action_names
        go.start(self.match)
        for move in moves.split():
            self.play(self.names.index(move))

    def legal(self):
        return np.flatnonzero(self.match.legal[self.match.tick % 2]).tolist()

    def play(self, action):
        assert action in self.legal()
        self.match.action[self.match.tick % 2] = action
        go.step(self.match, SimpleNamespace(komi=[0.5]))
        self.match.tick += 1


def reach(board, colour, source):
    """The points of that colour that a path through it joins to the source, as in Tromp–Taylor rules."""
    reached = board == source
    for _ in range(board.size):
        wide = np.pad(reached, 1)
        grown = reached | (wide[2:, 1:-1] | wide[:-2, 1:-1] | wide[1:-1, 2:] | wide[1:-1, :-2]) & (
            board == colour
        )
        if (grown == reached).all():
            break
        reached = grown
    return reached & (board == colour)


def successors(board, colour, earlier):
    boards = {board.size: board}
    for action in np.flatnonzero(board == 0).tolist():
        after = board.copy()
        after.flat[action] = colour
        after[(after == 3 - colour) & ~reach(after, 3 - colour, 0)] = 0
        if reach(after, colour, 0).flat[action] and after.tobytes() not in earlier:
            boards[action] = after
    return boards


def area(board, colour):
    return (board == colour).sum() + (reach(board, 0, colour) & ~reach(board, 0, 3 - colour)).sum()


@pytest.mark.parametrize(("size", "games"), [(2, 20), (3, 6), (4, 2)])
def test_random_games_agree_with_a_reference(size, games):
    for seed in range(games):
        game, random = Uncompiled(size), np.random.default_rng(seed)
        board, earlier = np.zeros((size, size), np.int8), set()
        while not game.match.over:
            earlier.add(board.tobytes())
            boards = successors(board, game.match.tick % 2 + 1, earlier)
            assert game.legal() == sorted(boards)
            game.play(action := int(random.choice(game.legal()[:-1] * 5 + game.legal())))
            board = boards[action]
            assert (game.match.board == board).all()
        assert game.match.outcome.tolist() == [area(board, 1), area(board, 2) + 0.5]


def test_a_ko_shows_in_the_view_and_can_be_taken_back_after_a_threat():
    ko = "B4 C4 A3 D3 B2 C2 C3 B3"
    game, seen = Uncompiled(4, ko), np.zeros((4, 4, 8), np.int8)
    go.observe(game.match, 0, seen)
    marked = [{game.names[action] for action in np.flatnonzero(seen[..., plane])} for plane in range(6)]
    assert marked[:2] == [{"B4", "A3", "B2"}, {"C4", "D3", "C2", "B3"}]
    assert marked[2:] == [{"B4", "B3"}, {"C4", "A3", "B2"}, {"D3", "C2"}, {"C3"}]
    assert game.names.index("C3") not in game.legal()
    assert Uncompiled(4, f"{ko} A1 D1 C3").match.board[1].tolist() == [1, 0, 1, 2]


def test_superko_bars_a_position_from_long_ago():
    game = Uncompiled(2, "A1 B2 A2 B1 A1 A2")
    assert game.match.board.tolist() == [[2, 2], [0, 2]]
    assert game.legal() == [game.names.index("pass")]  # A1 would capture three, and repeat the first move


def test_the_bot_passes_before_it_fills_its_eyes():
    game = Uncompiled(3, "B2 pass A2 pass B1 pass C2 pass B3 pass")
    assert (len(game.legal()), game.names[go.capturer(game.match, 0)]) == (5, "pass")


@pytest.mark.slow
def test_as_an_engine_it_takes_a_handicap_and_shows_and_scores_the_board():
    def open_go(changes):
        return open_game(example("go"), SMALL | changes)

    lines = "play b b2", "play b d4", "final_score", "komi 0", "play w a5", "showboard", "undo", "final_score"
    with closing(Commands(open_go, "bot:capturer", PlayOptions(torch.Generator()), 0)) as commands:
        said = [answer.strip() for answer in answers(commands, lines)]
    board = "= \n   A B C D E\n 5 O . . . .\n 4 . . . X .\n 3 . . . . .\n 2 . X . . .\n 1 . . . . ."
    assert said == ["=", "=", "= B+17.5", "=", "=", board, "=", "= B+25"]


@pytest.mark.slow
def test_the_manuals_follower_plays(capsys):
    manual = (ROOT / "docs/engines.md").read_text(encoding="utf-8")
    Path("mirror.py").write_text(re.findall("```python\n(.*?)```", manual, re.S)[0])
    mirror = arena.match(example("go"), ["mirror.py:Mirror", "bot:capturer"], matches=4, options=SMALL)
    assert (mirror.players[0].forfeits, capsys.readouterr().out.count("'white'")) == ({}, 4)


@pytest.mark.slow
@needs_programs(GNU_GO)
def test_gnu_go_beats_random_play():
    gnu_go = (
        f"cmd:{GNU_GO} --mode gtp --level 1 --seed 1 --chinese-rules --positional-superko --capture-all-dead"
    )
    tally = arena.match(example("go"), [gnu_go, "bot:random"], matches=6, options=SMALL).players[0]
    assert tally.wins >= 5 and set(tally.forfeits) <= {"resigned"}
