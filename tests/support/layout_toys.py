"""One-move games of any size, whose right action lies at a marked place."""

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from arena import game
from arena.game import Entities, Game, Grid, Rules, Seat, View, random_below


class Options(game.Options):
    size: int = 3
    planes: int = 2
    mistaken: bool = False


def treasure(options):
    """It lies to the right of the mark. Walls cannot be chosen."""
    size = options.size

    def start(match):
        for row in range(size):
            for column in range(size):
                match.walls[row, column] = random_below(match, 3) == 0
        match.row, match.column = random_below(match, size), random_below(match, size - 1)
        match.walls[match.row, match.column + 1] = 0
        for cell in range(size * size):
            match.legal[0, cell] = not match.walls[cell // size, cell % size]

    def step(match):
        match.outcome[0] = match.reward[0] = match.action[0] == match.row * size + match.column + 1
        match.over = True

    def observe(match, seat, out):
        out[:, :, 0] = match.walls
        out[match.row, match.column, 1] = 1

    cells = np.arange(size * size).reshape(size, size)
    layout = Grid(cells.T if options.mistaken else cells)
    return Rules(
        seats=[Seat("only", Discrete(size * size + 1))],  # and a pass
        fields={"walls": (np.int8, (size, size)), "row": np.int32, "column": np.int32},
        start=start,
        step=step,
        perfect_information=True,
        views={"map-v1": View(Box(0, 1, (size, size, options.planes), np.int8), observe, layout=layout)},
    )


def market(options):
    """Buy the stall of the wanted kind. The last stall is always shut."""
    size, mistaken = options.size, options.mistaken

    def start(match):
        match.stall, match.kind = random_below(match, size - 1), random_below(match, 2)
        match.legal[0, size - 1] = mistaken

    def step(match):
        match.outcome[0] = match.reward[0] = match.action[0] == match.stall
        match.over = True

    def observe(match, seat, out):
        out.wanted[match.kind] = 1
        for row in range(size - 1):
            out.stalls[row, match.kind if row == match.stall else 1 - match.kind] = 1

    space = Dict(stalls=Box(0, 1, (size, 2), np.float32), wanted=Box(0, 1, (2,), np.float32))
    return Rules(
        seats=[Seat("only", Discrete(size))],
        fields={"stall": np.int32, "kind": np.int32},
        start=start,
        step=step,
        perfect_information=True,
        views={"stalls-v1": View(space, observe, layout={"stalls": Entities(range(size))})},
    )


board = Game(name="treasure", options=Options, rules=treasure)
rows = Game(name="market", options=Options, rules=market)
