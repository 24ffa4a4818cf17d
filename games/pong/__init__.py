"""Pong: two paddles, and a ball that gets faster."""

import numpy as np
from gymnasium.spaces import Box, Discrete
from pydantic import Field

from arena.game import Game, Options, Rules, Seat

from . import rules
from .bots import bots
from .controls import controls
from .drawing import DRAWING
from .views import views

TICKS_A_POINT = 1000  # several times the longest rally that the bots manage


class PongOptions(Options):
    points: int = Field(default=5, ge=1, le=21, description="the first to this many wins")
    continuous: bool = Field(default=False, description="an action is the paddle's speed, from -1 to 1")


def _rules(options: PongOptions) -> Rules:
    actions = Box(-1, 1, (1,), np.float32) if options.continuous else Discrete(3)
    move = rules.continuous_move if options.continuous else rules.discrete_move
    names = ("speed",) if options.continuous else ("stay", "up", "down")
    return Rules(
        seats=[Seat(side, actions, action_names=names) for side in ("left", "right")],
        fields=rules.FIELDS,
        start=rules.serve,
        step=rules.play_to(options.points, move),
        max_ticks=TICKS_A_POINT * (2 * options.points - 1),
        check_indices=False,
        perfect_information=True,
        metrics=["points", "hits"],
        views=views(options.continuous),
        bots=bots(options.continuous),
        drawing=DRAWING,
        controls=controls(options.continuous),
    )


pong = Game(
    name="pong",
    summary="Two paddles, and a ball that gets faster with each hit.",
    options=PongOptions,
    rules=_rules,
)
