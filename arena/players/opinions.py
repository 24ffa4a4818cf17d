"""Telling a recording what a policy thought."""

from collections.abc import Callable

import torch
from torch import Tensor

from arena.draw.frames import Opinion
from arena.players.network import Thought
from arena.players.policy import Policy
from arena.sim.simulator import Simulator

MOST_ACTIONS = 8


def disclose(
    sim: Simulator,
    rows: Tensor,
    wanted: Tensor,
    legal: Tensor,
    thought: Thought,
    policy_at: Callable[[int], Policy],
) -> None:
    """For the wanted rows of the filmed matches. The policies, by place in `rows`, are of one build."""
    setup, seats, numbered = sim.setup, len(sim.setup.seats), rows.cpu().numpy()
    (places,) = (sim.on_film[numbered // seats] & wanted.cpu().numpy()).nonzero()
    if not len(places):
        return
    picked, like = torch.from_numpy(places).to(legal.device), policy_at(places[0])
    outputs, legal = thought.outputs.index_select(1, picked), legal.index_select(0, picked)
    given, values = like.distribution.parameters_from(outputs, legal), thought.values.index_select(0, picked)
    if like.card.algorithm == "dqn":  # the value of its best action
        values = values + outputs.gather(0, given.argmax(0)[None])[0] - outputs.mean(0)
    continuous = setup.actions(setup.seats[numbered[places[0]] % seats].role).continuous
    numbers = (given.clamp(-1, 1) if continuous else given.exp()).T.tolist()
    for place, value, own, allowed in zip(places, values.tolist(), numbers, legal.tolist(), strict=True):
        row, (zero, unit) = int(numbered[place]), policy_at(place).network.value_scale.tolist()
        flags = [flag for flag in range(len(own)) if continuous or allowed[flag]]
        flags = flags if continuous else sorted(flags, key=own.__getitem__, reverse=True)
        named = [
            (setup.action_name(row % seats, flag), round(own[flag], 3))
            for flag in sorted(flags[:MOST_ACTIONS])
        ]
        expected = float(f"{zero + unit * value:.4g}") if unit else None
        sim.opinions[row] = Opinion(expected, [], named) if continuous else Opinion(expected, named, [])
