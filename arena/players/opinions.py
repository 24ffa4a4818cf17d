"""Telling a recording what a policy thought."""

import numpy as np
from torch import Tensor

from arena.draw.frames import Opinion
from arena.players.policy import Policy
from arena.sim.simulator import Simulator

MOST_ACTIONS = 8


def disclose(
    policy: Policy, sim: Simulator, rows: Tensor, wanted: Tensor, outputs: Tensor, values: Tensor
) -> None:
    """For the wanted rows of the filmed matches. The network's `outputs` and `values` are for all `rows`."""
    setup, seats = sim.setup, len(sim.setup.seats)
    places = np.flatnonzero(np.isin(rows.cpu().numpy() // seats, list(sim.filmed)) & wanted.cpu().numpy())
    if not len(places):
        return
    rows, outputs, values = rows[places], outputs[:, places], values[places]
    legal = sim.legal(rows).to(outputs.device)
    given, continuous = (
        policy.distribution.parameters_from(outputs, legal),
        setup.actions(setup.seats[int(rows[0]) % seats].role).continuous,
    )
    if policy.card.algorithm == "dqn":  # the value of its best action
        values = values + outputs.gather(0, given.argmax(0)[None])[0] - outputs.mean(0)
    zero, unit = policy.network.value_scale.tolist()
    numbers = (given.clamp(-1, 1) if continuous else given.exp()).T.cpu().numpy()
    for row, value, own, allowed in zip(
        rows.tolist(), values.tolist(), numbers, legal.cpu().numpy(), strict=True
    ):
        flags = np.arange(len(own)) if continuous else np.flatnonzero(allowed[: len(own)])
        flags = flags if continuous else flags[np.argsort(-own[flags], kind="stable")]
        named = [
            (setup.action_name(row % seats, flag), round(float(own[flag]), 3))
            for flag in sorted(flags[:MOST_ACTIONS].tolist())
        ]
        expected = float(f"{zero + unit * value:.4g}") if unit else None
        sim.opinions[row] = Opinion(expected, [], named) if continuous else Opinion(expected, named, [])
