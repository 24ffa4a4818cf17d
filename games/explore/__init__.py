"""Explore: a team maps a grid, or finds its way to a goal."""

import numpy as np
from gymnasium.spaces import Discrete

from arena.game import Game, Rules, Seat

from . import routes, rules, starts
from .bots import BOTS
from .controls import CONTROLS
from .drawing import drawing
from .options import ExploreOptions
from .views import views


def _rules(options: ExploreOptions) -> Rules:
    board = options.board()
    height, width = board.walls.shape
    layout = starts.LAYOUTS[options.layout if options.map is None else "open"]
    max_steps = options.max_steps or max(2 * height * width // options.agents, height + width)
    return Rules(
        seats=[
            Seat(f"agent_{seat}", Discrete(5), team="team", action_names=rules.ACTIONS)
            for seat in range(options.agents)
        ],
        fields=rules.fields(height, width, options.agents)
        | routes.fields(height, width, options.agents)
        | {"walled_off": np.int32},
        tables={
            "walls": board.walls.astype(np.int8),
            "starts": board.starts.astype(np.int16),
            "goals": (board.goals if options.goal else board.starts[:1]).astype(np.int16),
        },
        start=starts.begin(layout, options.goal, options.sight, max_steps, options.shrink()),
        step=rules.play(options.sight, options.reward),
        max_ticks=max_steps,
        check_indices=False,
        resample=rules.resample,
        plays_illegal_actions=True,
        metrics=["coverage", "steps_to_90", "overlap", *["success"] * options.goal],
        views=views(height, width) | {"routes-v1": routes.view(options.sight)},
        bots=BOTS,
        drawing=drawing(height, width),
        controls=CONTROLS,
    )


explore = Game(
    name="explore",
    summary="A team maps a grid, or finds its way to a goal.",
    options=ExploreOptions,
    rules=_rules,
    payoff="return",
)
