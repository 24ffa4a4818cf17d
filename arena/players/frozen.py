"""Playing a frozen policy in a simulator, and telling a recording what it thought."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from arena.draw.frames import MOST_ACTIONS, Opinion
from arena.nn.network import PolicyOutput
from arena.nn.policy import Policy
from arena.nn.recurrent_state import RecurrentState
from arena.players.player import Player
from arena.sim.simulator import Simulator


class PolicyPlayer(Player):
    """Plays on the generator's device."""

    graph_safe = stateless = True

    def __init__(self, policy: Policy, generator: torch.Generator, greedy: bool = False) -> None:
        super().__init__()
        policy.modules().to(generator.device)
        self.policy, self._state = policy, RecurrentState(policy.network)
        self.device, self.generator = generator.device, None if greedy else generator

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        if self.idle(wanted):
            return
        places = self.narrowed(wanted)
        rows, wanted = rows[places], wanted[places]
        state = self._state.read(sim, rows)
        output = self.policy(sim.observe(self.policy.card.view, rows, wanted), state)
        self._state.write(sim, rows, wanted, output.state)
        legal = sim.legal(rows).to(self.device)
        sim.submit(rows, wanted, self.policy.pick(output, legal, self.generator))
        if sim.filmed:
            record_opinions(sim, rows, wanted, legal, output, lambda place: self.policy)


def record_opinions(
    sim: Simulator,
    rows: Tensor,
    wanted: Tensor,
    legal: Tensor,
    output: PolicyOutput,
    policy_at: Callable[[int], Policy],
) -> None:
    """For the wanted rows of the filmed matches. The policies, by place in `rows`, are of one build."""
    spec, seats, numbered = sim.spec, len(sim.spec.seats), rows.cpu().numpy()
    (places,) = (sim.on_film[numbered // seats] & wanted.cpu().numpy()).nonzero()
    if not len(places):
        return
    like, flags = policy_at(places[0]), spec.actions(spec.seats[numbered[places[0]] % seats].role).flags
    given = like.distribution.parameters_from(output.outputs, legal)
    values = like.network.head.position_values(output.outputs, output.values, legal)
    chosen = given.numpy(force=True).T[places]
    numbers = np.concatenate([np.exp(chosen[:, :flags]), chosen[:, flags:].clip(-1, 1)], 1).tolist()
    estimates, masks = (tensor.numpy(force=True)[places].tolist() for tensor in (values, legal))
    for place, value, by_output, allowed in zip(places, estimates, numbers, masks, strict=True):
        row, (zero, unit) = int(numbered[place]), policy_at(place).network.head.value_scale.tolist()
        likeliest = sorted(filter(allowed.__getitem__, range(flags)), key=by_output.__getitem__, reverse=True)
        chances, means = (
            list(
                zip(sim.action_names(row, shown), (round(by_output[each], 3) for each in shown), strict=True)
            )
            for shown in (sorted(likeliest[:MOST_ACTIONS]), range(flags, len(by_output))[:MOST_ACTIONS])
        )
        sim.opinions[row] = Opinion(float(f"{zero + unit * value:.4g}") if unit else None, chances, means)
