"""Adam with a clipped gradient, over tensors that never move."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam

DECAYS, EPSILON = (0.9, 0.999), 1e-5


class Optimiser:
    """Torch's own class is slow to import, and on loading replaces tensors that a graph may hold."""

    def __init__(self, parameters: Sequence[Tensor], max_gradient_norm: float) -> None:
        self._trained = {index: own for index, own in enumerate(parameters) if own.requires_grad}
        self._max_gradient_norm, sizes = max_gradient_norm, [own.numel() for own in self._trained.values()]
        self.gradient = parameters[0].new_zeros(sum(sizes))
        """Every weight's, in one piece, so that ranks exchange it in one."""
        self.learning_rate = self.gradient.new_zeros(())
        self.moments = *map(torch.zeros_like, [self.gradient] * 2), self.gradient.new_zeros(len(sizes))
        """The gradient's running mean and mean square, and each tensor's count of steps."""

        def parts(whole: Tensor) -> list[Tensor]:
            pairs = zip(whole.split(sizes), self._trained.values(), strict=True)
            return [part.view_as(own) for part, own in pairs]

        self._gradients, (means, squares, steps) = parts(self.gradient), self.moments
        self._state = {"exp_avg": parts(means), "exp_avg_sq": parts(squares), "step": list(steps)}
        for own, gradient in zip(self._trained.values(), self._gradients, strict=True):
            own.grad = gradient

    @torch.no_grad()
    def step(self) -> list[Tensor]:
        self.gradient.mul_((self._max_gradient_norm / (self.gradient.norm() + 1e-6)).clamp_(max=1))
        means, squares, steps = self._state.values()
        adam(
            list(self._trained.values()), self._gradients, means, squares, [], steps,
            fused=True, lr=self.learning_rate, beta1=DECAYS[0], beta2=DECAYS[1], eps=EPSILON,
            amsgrad=False, weight_decay=0, maximize=False,
        )  # fmt: skip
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
