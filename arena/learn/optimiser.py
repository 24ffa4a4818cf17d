"""Adam over tensors that never move, and what a torch optimiser needs to join ranks and checkpoints."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set

import torch
from torch import Tensor
from torch.optim.adam import adam

from arena.distributed.communicator import Communicator
from arena.learn.muon import convolution_step

MOMENTUM, SQUARES_DECAY, EPSILON = 0.9, 0.999, 1e-5


class Adam:
    """With a clipped gradient. The weights `by_muon` take Muon's step in place of Adam's.

    Torch's own class is slow to import, and on loading replaces tensors that a graph may hold.
    """

    def __init__(
        self,
        parameters: Sequence[Tensor],
        max_gradient_norm: float,
        left_out: Set[Tensor] = frozenset(),
        momentum: float = MOMENTUM,
        by_muon: Set[Tensor] = frozenset(),
    ) -> None:
        numbered = enumerate(parameters)
        self._trained = {n: each for n, each in numbered if each.requires_grad and each not in left_out}
        self.constants = max_gradient_norm, (momentum, SQUARES_DECAY), EPSILON
        for weight in self._trained.values():
            if torch.empty_like(weight).stride() != weight.stride():  # a slice, with gaps in its memory
                weight.data = weight.data.contiguous()
        sizes = [weight.numel() for weight in self._trained.values()]
        self.gradient = parameters[0].new_zeros(sum(sizes))
        """Every weight's, in one piece, so that ranks exchange it in one."""
        self.learning_rate = self.gradient.new_zeros(())
        self.moments = *map(torch.zeros_like, [self.gradient] * 2), self.gradient.new_zeros(len(sizes))
        """The gradient's running mean and mean square, and each tensor's count of steps."""

        def parts(whole: Tensor) -> list[Tensor]:
            pairs = zip(whole.split(sizes), self._trained.values(), strict=True)
            # The fused step goes through memory in order, so each part must lie as its weight does.
            return [part.as_strided(weight.shape, weight.stride()) for part, weight in pairs]

        self._gradients, (means, squares, steps) = parts(self.gradient), self.moments
        self._state = {"exp_avg": parts(means), "exp_avg_sq": parts(squares), "step": list(steps)}
        trained = zip(self._trained.values(), self._gradients, self._state["exp_avg"], strict=True)
        self._by_muon = [each for each in trained if each[0] in by_muon]

    def zero_gradient(self) -> None:
        """It also points each weight at its part of the gradient, in case a `zero_grad` has cut that tie."""
        self.gradient.zero_()
        for weight, gradient in zip(self._trained.values(), self._gradients, strict=True):
            if weight.grad is not gradient:
                weight.grad = gradient

    @torch.no_grad()
    def step(self) -> list[Tensor]:
        longest, decays, epsilon = self.constants
        self.gradient.mul_((longest / (self.gradient.norm() + 1e-6)).clamp_(max=1))
        means, squares, steps = self._state.values()
        before = [weight.clone() for weight, *_ in self._by_muon]
        adam(
            list(self._trained.values()), self._gradients, means, squares, [], steps,
            fused=True, lr=self.learning_rate, beta1=decays[0], beta2=decays[1], eps=epsilon,
            amsgrad=False, weight_decay=0, maximize=False,
        )  # fmt: skip
        for (weight, gradient, mean), old in zip(self._by_muon, before, strict=True):
            weight.copy_(old - self.learning_rate * convolution_step(gradient.lerp(mean, decays[0])))
        return []

    def state(self) -> dict[str, Tensor]:
        return {
            f"{index}/{name}": tensor
            for name, tensors in self._state.items()
            for index, tensor in zip(self._trained, tensors, strict=True)
        }

    def take_state(self, saved: Mapping[str, Tensor]) -> None:
        """What is missing has never been trained."""
        for name, tensor in self.state().items():
            tensor.copy_(saved[name]) if name in saved else tensor.zero_()


def average_gradients(ranks: Communicator, optimiser: torch.optim.Optimizer, *_: object) -> None:
    """A hook that runs before each of the optimiser's steps."""
    weights = (weight for group in optimiser.param_groups for weight in group["params"])
    if gradients := [weight.grad for weight in weights if weight.grad is not None]:
        ranks.average(gradients)


def state_as_tensors(optimiser: torch.optim.Optimizer) -> dict[str, Tensor]:
    return {
        f"{index}/{name}": torch.as_tensor(value)
        for index, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
        if value is not None
    }


def load_state_tensors(optimiser: torch.optim.Optimizer, saved: Mapping[str, Tensor]) -> None:
    state: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in saved.items():
        index, _, name = key.partition("/")
        state[int(index)][name] = tensor.clone()
    optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(state)})
