"""GNU Backgammon's network at 0-ply, as a player of examples/backgammon.py. It needs `gnubg-nn`."""

import sys
from pathlib import Path

import gnubg_nn
import numpy as np

import arena

sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))
from backgammon import action_of, moved, sources

gnubg_nn.set.score(1, 1)  # one point from the end of a match, so it plays for the win and not for a gammon


def ways(board, seat, dice):
    """Each board that some of the dice can reach, with the actions that lead there."""
    yield board, []
    for die in sorted(set(dice), reverse=True):
        others = dice[: dice.index(die)] + dice[dice.index(die) + 1 :]
        for point in sources(board, seat, die):
            for last, actions in ways(moved(board, seat, point, die), seat, others):
                yield last, [action_of(point, die), *actions]


class GnuBackgammon(arena.Follower):
    matches_at_once = 256

    def on_start(self, match):
        self.match, self.seat, self.plan = match, match.seats.index(match.seat), []

    def act(self, observation):
        if not self.plan:
            fields, seat = self.match.fields(), self.seat
            board, dice = fields["board"], [int(die) for die in fields["dice"] if die]
            moves = gnubg_nn.best_move(board[[1 - seat, seat], 1:].tolist(), *dice[:2], n=0)
            wanted = board
            for source, target in moves:
                wanted = moved(wanted, seat, source, source - target)
            self.plan = next(
                actions
                for last, actions in ways(board, seat, dice)
                if np.array_equal(last, wanted)
                and len(actions) == len(moves)
                and observation["action_mask"][actions[0]]
            )
        return self.plan.pop(0)
