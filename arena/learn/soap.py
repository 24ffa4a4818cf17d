"""One-sided SOAP (Vyas et al., 2024): Adam, along the principal axes of a layer's inputs.

Inputs that move together, as neighbouring cells do, hide weaker signals from plain Adam.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from arena.distributed.communicator import Communicator

STEP = 3.0  # times Adam's, for one learning rate
EPSILON = 1e-7  # for all the weights. Adam's usual one would hide the weak axes
WIDEST = 512  # inputs. The cost grows with their square
MEASURE_EVERY, DECAY = 4, 0.98
FIRST_REFRESHES, REFRESH_EVERY = (1, 4, 8, 16, 32), 64  # steps


class Eigenbasis:
    """Of one matrix. It is given Adam's tensors, each (outputs, inputs). The moments lie along its axes."""

    def __init__(self, gradient: Tensor, mean: Tensor, square: Tensor, step: Tensor) -> None:
        self._gradient, self._mean, self._square, self._step = gradient, mean, square, step
        self.axes = torch.eye(gradient.shape[1], device=gradient.device)
        self.covariance, self._scratch = torch.zeros_like(self.axes), torch.empty_like(gradient)

    def measure(self) -> None:
        self.covariance.addmm_(self._gradient.T, self._gradient, beta=DECAY)

    def rotate_gradient(self) -> None:
        self._gradient.copy_(torch.mm(self._gradient, self.axes, out=self._scratch))

    def rotate_step_back(self) -> None:
        self._step.addmm_(self._scratch.copy_(self._step), self.axes.T, beta=0, alpha=STEP)

    def principal_axes(self) -> Tensor:
        """A run that has diverged is stopped after its update, with the cause."""
        covariance = self.covariance.cpu().nan_to_num(0, 0, 0).double()
        axes: Tensor = torch.linalg.eigh(covariance).eigenvectors
        return axes.float().to(self.axes.device)

    def turn_to(self, axes: Tensor) -> None:
        change = self.axes.T @ axes
        self._mean.copy_(self._mean @ change)
        self._square.copy_(self._square @ change.square())
        self.axes.copy_(axes)


def keep_up(bases: Sequence[Eigenbasis], steps: int, ranks: Communicator) -> None:
    """Before the step of that number, counted from 1.

    One rank finds each layer's axes for all: where two are about as strong, two machines could disagree.
    """
    for basis in bases if steps % MEASURE_EVERY == 1 else ():
        basis.measure()
    if bases and (steps in FIRST_REFRESHES or steps % REFRESH_EVERY == 0):
        found = [
            basis.principal_axes() * ranks.size
            if number % ranks.size == ranks.number
            else torch.zeros_like(basis.axes)
            for number, basis in enumerate(bases)
        ]
        ranks.average(found)
        for basis, axes in zip(bases, found, strict=True):
            basis.turn_to(axes)
