"""Adam with a clipped gradient, over tensors that never move."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam


class Optimiser:
    """Torch's own class is slow to import, and on loading replaces tensors that a graph may hold."""

    def __init__(self, parameters: Sequence[Tensor], max_gradient_norm: float) -> None:
        self._trained = {index: own for index, own in enumerate(parameters) if own.requires_grad}
        self._max_gradient_norm, sizes = max_gradient_norm, [own.numel() for own in self._trained.values()]
        self.gradient = parameters[0].new_zeros(sum(sizes))
        """Every weight's, in one piece, so that ranks exchange it in one."""
        self.learning_rate = self.gradient.new_zeros(())
        self._gradients: list[Tensor] = []
        self._state: dict[str, list[Tensor]] = {"exp_avg": [], "exp_avg_sq": [], "step": []}
        for own, part in zip(self._trained.values(), self.gradient.split(sizes), strict=True):
            own.grad = gradient = part.view_as(own)
            self._gradients.append(gradient)
            for name, tensors in self._state.items():
                tensors.append(own.new_zeros(() if name == "step" else own.shape))

    @torch.no_grad()
    def step(self) -> list[Tensor]:
        self.gradient.mul_((self._max_gradient_norm / (self.gradient.norm() + 1e-6)).clamp_(max=1))
        means, squares, steps = self._state.values()
        adam(
            list(self._trained.values()), self._gradients, means, squares, [], steps,
            fused=True, lr=self.learning_rate, beta1=0.9, beta2=0.999, eps=1e-5,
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
