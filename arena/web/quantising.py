"""Rounding a policy's weights so that they pack into few bytes, and cost as little as may be."""

from contextlib import closing

import torch
from torch import Tensor

from arena.nn.network import SEAT
from arena.nn.policy import Policy
from arena.players.frozen import PolicyPlayer
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.random_play import RandomPlay
from arena.web.packing import LEVELS

MATCHES, ROUNDS, TICKS_A_ROUND = 128, 96, 3
AT_RANDOM = 0.2  # of the sampled moves, since a search meets poor positions too
VALUE_WEIGHT = 4.0  # of its error, against the logits'
BITS_FOR_A_NONZERO = 0.35  # in squared steps: what a weight must save, to be worth its bytes


class Quantiser:
    def __init__(self, spec: CompiledSpec, policy: Policy, role: str) -> None:
        self._policy, self._importance = policy, _importance(spec, policy, role)

    def rounded(self, error: float) -> Policy:
        """Each tensor's step is such that rounding any weight changes the outputs by about `error`."""
        copy = Policy.assemble(self._policy.frozen())
        for name, weights in copy.network.named_parameters():
            importance, largest = self._importance[name], float(weights.abs().max()) if weights.numel() else 0
            if not largest:
                continue
            # The weights that are kept set the step. The others are rare inputs', and become zeros.
            kept = importance * weights.square() > BITS_FOR_A_NONZERO * error**2
            step = error / float(importance[kept].mean().sqrt()) if kept.any() else largest
            step = float(f"{min(max(step, largest / (LEVELS - 1)), largest):.4g}")
            weights.copy_((weights / step).round() * kept * step + 0.0)
        return copy


def _importance(spec: CompiledSpec, policy: Policy, role: str) -> dict[str, Tensor]:
    """For each weight, the mean square of the outputs' gradient, over the policy's own play."""
    policy, generator = Policy.assemble(policy.frozen()), torch.Generator().manual_seed(0)
    network, player = policy.network.requires_grad_(), PolicyPlayer(policy, generator, False)
    sums = {name: torch.zeros_like(weights) for name, weights in network.named_parameters()}
    with closing(make_simulator(spec, min(MATCHES, spec.most_matches), CPU)) as sim:
        play, rows, count = RandomPlay(sim), torch.arange(sim.acting.numel()), 0
        for tick in range(ROUNDS * TICKS_A_ROUND):
            own = (sim.acting & torch.from_numpy(spec.plays(role))).flatten()
            if len(asked := rows[own]) and tick % TICKS_A_ROUND == 0:
                seen = sim.observe(policy.card.view, asked, own[own])
                state = network.blank_state(len(asked)) | {SEAT: sim.places.take(asked)}
                outputs, values, *_ = network(network.preprocess(seen, state), state)
                given = policy.distribution.parameters_from(outputs, sim.legal(asked))
                scales = given.detach().exp().sqrt() if policy.distribution.is_one_softmax else 1.0
                changes = torch.cat(
                    [
                        (given if policy.distribution.is_one_softmax else outputs) * scales,
                        VALUE_WEIGHT**0.5 * values[None],
                    ]
                )
                # With random signs, the squared gradient of a sum is on average the sum of the squares.
                for _ in range(2):
                    total = (changes * torch.randn(changes.shape, generator=generator).sign()).sum()
                    gradients = torch.autograd.grad(
                        total, list(network.parameters()), retain_graph=True, materialize_grads=True
                    )
                    for tensor, gradient in zip(sums.values(), gradients, strict=True):
                        tensor += gradient.square()
                    count += len(asked)
            sim.submit(rows, sim.acting.flatten(), sim.bot_actions("random", rows, sim.acting.flatten()))
            with torch.no_grad():
                player.act(sim, rows, own & (torch.rand(len(own), generator=generator) > AT_RANDOM))
            sim.step()
            play.restart_finished()
    return {name: tensor / max(count, 1) for name, tensor in sums.items()}
