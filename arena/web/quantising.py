"""Rounding a policy's weights so that they pack into few bytes, and cost as little as may be."""

from contextlib import closing

import torch
from torch import Tensor

from arena.nn.network import PolicyOutput
from arena.nn.policy import Policy
from arena.nn.recurrent_state import RecurrentState
from arena.players.frozen import PolicyPlayer
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.random_play import RandomPlay
from arena.web.packing import LEVELS

MATCHES, TICKS, SHARE_SAMPLED = 128, 300, 0.5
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
    weights = dict(policy.network.requires_grad_().named_parameters())
    player, states = PolicyPlayer(policy, generator), RecurrentState(policy.network)
    sums, count = {name: torch.zeros_like(each) for name, each in weights.items()}, 0
    with closing(make_simulator(spec, min(MATCHES, spec.most_matches), CPU)) as sim:
        play, rows = RandomPlay(sim), torch.arange(sim.acting.numel())
        for _ in range(TICKS):
            acting = sim.acting.flatten().clone()
            own = acting & torch.from_numpy(spec.plays(role)).repeat(sim.matches)
            if len(asked := rows[own]) and torch.rand((), generator=generator) < SHARE_SAMPLED:
                output = policy(sim.observe(policy.card.view, asked, own[own]), states.read(sim, asked))
                outputs = _weighted(policy, output, sim.legal(asked))
                # With random signs, the squared gradient of a sum is on average the sum of the squares.
                total = (outputs * torch.randn(outputs.shape, generator=generator).sign()).sum()
                gradients = torch.autograd.grad(total, list(weights.values()), materialize_grads=True)
                for tensor, gradient in zip(sums.values(), gradients, strict=True):
                    tensor += gradient.square()
                count += len(asked)
            with torch.no_grad():
                player.act(sim, rows, own)
            at_random = acting & (~own | (torch.rand(len(own), generator=generator) < AT_RANDOM))
            sim.submit(rows, at_random, sim.bot_actions("random", rows, at_random))
            sim.step()
            play.restart_finished()
    return {name: tensor / count if count else tensor + 1 for name, tensor in sums.items()}


def _weighted(policy: Policy, output: PolicyOutput, legal: Tensor) -> Tensor:
    """The outputs and the value. A logit matters as much as its action is likely."""
    outputs = output.outputs
    if policy.network.head.gives_chances and policy.distribution.is_one_softmax:
        outputs = policy.distribution.parameters_from(outputs, legal)
        outputs = outputs * (outputs.detach() / 2).exp()
    return torch.cat([outputs, VALUE_WEIGHT**0.5 * output.values[None]])
