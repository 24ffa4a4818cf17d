"""Rail scheduling, by Flatland's rules."""

import numpy as np
from gymnasium.spaces import Discrete

from arena.game import Game, Rules, Seat

from . import (
    bots,
    cities,
    deadlocks,
    dispatch,
    forecast,
    gridlock,
    routing,
    rules,
    starts,
    timetabling,
    track,
    traffic,
)
from .controls import CONTROLS
from .drawing import drawing
from .options import RailOptions
from .pictures import NEARBY, WHOLE_MAP
from .routes_view import ROUTES
from .scenarios import MAX_CELLS, pack, parse_scenarios
from .views import BRANCHES


def _rounded_up(count: int, unit: int) -> int:
    """So that files of a like size share their compiled code."""
    return -(-count // unit) * unit


def _rules(options: RailOptions) -> Rules:
    if options.scenarios is None:
        width, height, seats, towns, _ = options.generated()
        cells, targets, rota = min(towns * 2 * (width + height), MAX_CELLS), 2 * towns, 1
        longest_route = 5 * (width + height)
        traffic_levels = [
            (own.trains, own.cities, own.interval * options.breakdowns) for own in options.drawn()
        ]
        tables, own_fields = {"traffic": np.array(traffic_levels)}, cities.fields(height, width, towns)
    else:
        scenarios = parse_scenarios(options.scenarios)
        tables, own_fields = pack(scenarios, options.breakdowns), {}
        (rota, height, width), seats = tables["grids"].shape, tables["trains"].shape[1]
        cells = _rounded_up(max(own.cells for own in scenarios), 160)
        longest_route = 2 * cells
        targets = _rounded_up(max(len({train.target for train in own.trains}) for own in scenarios), 8)
    ask = dispatch.ask_everyone if options.ask == "always" else dispatch.ask_at_choices
    return Rules(
        seats=[
            Seat(f"train_{seat}", Discrete(5), team="railway", action_names=rules.ACTIONS)
            for seat in range(seats)
        ],
        fields={  # what every step touches comes first, to share cache lines
            **rules.fields(cells, seats),
            **dispatch.fields(seats),
            **deadlocks.fields(seats),
            **track.fields(height, width, cells, targets),
            **traffic.fields(cells),
            **bots.fields(seats),
            **timetabling.fields(cells, seats, visits=seats * 2 * (width + height)),
            **own_fields,
            "heaped": np.int32,
            "heap": (np.int32, max(2 * height * width, 4 * cells)),
            "cities": np.int32,
            **traffic.route_fields(seats, longest_route),
            **routing.fields(cells, targets),
            **forecast.fields(cells, seats),
            **gridlock.fields(cells, seats),
        },
        tables=tables | track.tables(),
        start=starts.begin(starts.generated if options.scenarios is None else starts.from_file, ask),
        step=dispatch.play(ask, options.reward, options.end_early),
        rota=rota,
        check_indices=False,
        resample=rules.resample,
        plays_illegal_actions=True,
        metrics=["arrived", "normalised_score", "deadlocked"],
        views={"branches-v1": BRANCHES, "routes-v1": ROUTES, "map-v1": WHOLE_MAP, "nearby-v1": NEARBY},
        bots=bots.BOTS,
        drawing=drawing(height, width),
        controls=CONTROLS,
    )


rail = Game(
    name="rail",
    summary="Trains share single tracks, and must arrive without deadlock, by Flatland's rules.",
    options=RailOptions,
    rules=_rules,
)
