"""Playing an episode that was recorded in Flatland, and comparing every train at every step."""

import json
from itertools import pairwise

import numpy as np

from arena.sim.catalogue import open_game
from arena.sim.compiled.single import SingleMatch

AS_FLATLAND = {"ask": "always", "reward": "flatland"}


def situations(fields, trains):
    """As benchmarks/flatland_side.py records them."""
    node, on_map = fields["node"], (fields["state"] >= 3) & (fields["state"] < 6)
    place = np.where(on_map, [fields["row_of"][node >> 2], fields["column_of"][node >> 2], node & 3], -1)
    columns = [fields["state"], *place, fields["progress"], fields["down"], fields["reward"]]
    return np.array(columns, int).T[:trains].tolist()


def check(traces, end_early):
    """Returns how many train-steps were compared, and how many of the episodes ended early."""
    text = "".join(json.dumps(trace["scenario"]) + "\n" for trace in traces)
    spec = open_game("rail", AS_FLATLAND | {"scenarios": text, "end_early": end_early})
    match, compared, early = SingleMatch(spec, []), 0, 0
    for number, trace in enumerate(traces):
        match.restart(number)
        fields, trains = match.fields, len(trace["scenario"]["trains"])
        for tick, (actions, breakdowns, seen) in enumerate(
            zip(*map(trace.get, ("actions", "breakdowns", "seen")), strict=True)
        ):
            assert not fields["over"]
            fields["action"][:trains] = actions
            fields["down"][:trains] = np.where(fields["down"][:trains], fields["down"][:trains], breakdowns)
            match.step()
            if end_early and fields["over"] and tick + 1 < len(trace["seen"]):
                early += 1
                break
            assert situations(fields, trains) == seen, f"episode {number}, step {tick + 1}"
            for stuck in np.flatnonzero(fields["stuck"]):
                assert trace["seen"][-1][stuck][1:3] == seen[stuck][1:3], "a deadlocked train moved again"
            compared += trains
        assert fields["over"]
        assert fields["total"][:trains].tolist() == np.sum(trace["seen"], axis=0)[:, -1].tolist()
    return compared, early


def manoeuvres(traces):
    """How often a train turned round, and how often a ring of trains each took the next one's cell."""
    turns = rotations = 0
    for trace in traces:
        for before, after in pairwise(trace["seen"]):
            both = [(old, new) for old, new in zip(before, after, strict=True) if min(old[1], new[1]) >= 0]
            turns += sum(abs(old[3] - new[3]) == 2 for old, new in both)
            moves = {tuple(old[1:3]): tuple(new[1:3]) for old, new in both if old[1:3] != new[1:3]}
            rotations += len(moves) >= 4 and set(moves) == set(moves.values())
    return turns, rotations
