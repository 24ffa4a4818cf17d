"""Tron: light cycles that leave walls behind them."""

import numpy as np
from gymnasium.spaces import Discrete

from arena.game import Drawing, Game, Rules, Seat, TextProtocol

from . import chambers, chambers_view, drawing, protocol, rules, starts, territory, views
from .bots import BOTS
from .controls import CONTROLS
from .options import TronOptions, parse_map


def _rules(options: TronOptions) -> Rules:
    if options.map is None:
        walls = np.zeros((options.size, options.size), np.bool_)
        generated = starts.symmetric if options.starts == "symmetric" else starts.uneven
        start = generated(options.size, options.players, options.obstacles)
    else:
        board = parse_map(options.map)
        walls, start = board.walls, starts.on_map(board)
    height, width = walls.shape
    fields = rules.fields(height, width, options.players) | territory.fields(height, width)
    offered = dict(views.VIEWS)
    if height * width <= chambers.MOST_CELLS:
        fields |= chambers.fields(height, width)
        offered["chambers-v1"] = chambers_view.VIEW
    return Rules(
        seats=[
            Seat(f"player_{seat}", Discrete(4), action_names=rules.ACTIONS) for seat in range(options.players)
        ],
        fields=fields,
        tables=starts.tables(walls),
        start=start,
        step=rules.step,
        plays_illegal_actions=True,  # turning back is a crash like any other
        check_indices=False,
        perfect_information=True,
        metrics=["survived"],
        views=offered,
        state=views.state(height, width),
        bots=BOTS,
        drawing=Drawing(width + 2 * drawing.BORDER, height + 2 * drawing.BORDER, drawing.shapes),
        controls=CONTROLS,
        protocol=TextProtocol(protocol.prompt, protocol.parse),
    )


tron = Game(
    name="tron",
    summary="Light cycles leave walls behind them; the last one riding wins.",
    options=TronOptions,
    rules=_rules,
)
