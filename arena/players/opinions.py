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
    flags = setup.actions(setup.seats[numbered[places[0]] % seats].role).flags
    numbers = torch.cat([given[:flags].exp(), given[flags:].clamp(-1, 1)]).T.tolist()
    for place, value, own, allowed in zip(places, values.tolist(), numbers, legal.tolist(), strict=True):
        row, (zero, unit) = int(numbered[place]), policy_at(place).network.value_scale.tolist()
        likeliest = sorted(
            (flag for flag in range(flags) if allowed[flag]), key=own.__getitem__, reverse=True
        )
        chances, means = (
            [(setup.action_name(row % seats, output), round(own[output], 3)) for output in sorted(outputs)]
            for outputs in (likeliest[:MOST_ACTIONS], range(flags, len(own))[:MOST_ACTIONS])
        )
        sim.opinions[row] = Opinion(float(f"{zero + unit * value:.4g}") if unit else None, chances, means)
