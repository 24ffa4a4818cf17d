"""Adam over tensors that never move, and what a torch optimiser needs to join ranks and checkpoints."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set

import torch
from torch import Tensor
from torch.autograd.graph import increment_version

from arena.distributed.communicator import Communicator
from arena.learn import soap
from arena.learn.muon import convolution_step

MOMENTUM, SQUARES_DECAY, EPSILON = 0.9, 0.999, 1e-5


class Adam:
    """With a clipped gradient. The weights `by_muon` and `by_soap` take those methods' steps instead.

    Torch's own class is slow to import, and on loading replaces tensors that a graph may hold.
    """

    def __init__(
        self,
        parameters: Sequence[Tensor],
        max_gradient_norm: float,
        left_out: Set[Tensor] = frozenset(),
        momentum: float = MOMENTUM,
        by_muon: Set[Tensor] = frozenset(),
        by_soap: Set[Tensor] = frozenset(),
        constrain: Callable[[Tensor], None] = lambda flat: None,
    ) -> None:
        """`constrain` changes each gradient and each step, in place."""
        numbered = enumerate(parameters)
        self._trained = {n: each for n, each in numbered if each.requires_grad and each not in left_out}
        self._longest, self._momentum, self._constrain = max_gradient_norm, momentum, constrain
        for weight in self._trained.values():
            if torch.empty_like(weight).stride() != weight.stride():  # a slice, with gaps in its memory
                weight.data = weight.data.contiguous()
        sizes = [weight.numel() for weight in self._trained.values()]
        self.gradient = parameters[0].new_zeros(sum(sizes))
        """Every weight's, in one piece, so that ranks exchange it in one."""
        self.learning_rate, self._step = self.gradient.new_zeros(()), torch.zeros_like(self.gradient)
        self._counts, self._count_on_host = self.gradient.new_zeros(len(sizes)), torch.tensor(0)

        def parts(whole: Tensor) -> list[Tensor]:
            pairs = zip(whole.split(sizes), self._trained.values(), strict=True)
            # The fused step goes through memory in order, so each part must lie as its weight does.
            return [part.as_strided(weight.shape, weight.stride()) for part, weight in pairs]

        self._gradients, self._steps = parts(self.gradient), parts(self._step)
        means, squares = (parts(torch.zeros_like(self.gradient)) for _ in range(2))
        self._state = {"exp_avg": means, "exp_avg_sq": squares, "step": list(self._counts)}
        own = dict(
            zip(self._trained, zip(self._gradients, means, squares, self._steps, strict=True), strict=True)
        )
        self._by_muon = [own[n] for n, weight in self._trained.items() if weight in by_muon]
        self._bases = {
            n: soap.Eigenbasis(*own[n]) for n, weight in self._trained.items() if weight in by_soap
        }

    def zero_gradient(self) -> None:
        """It also points each weight at its part of the gradient, in case a `zero_grad` has cut that tie."""
        self.gradient.zero_()
        for weight, gradient in zip(self._trained.values(), self._gradients, strict=True):
            if weight.grad is not gradient:
                weight.grad = gradient

    def prepare(self, ranks: Communicator) -> None:
        """The part of a step that no graph can hold, as it involves the other ranks or the host."""
        ranks.average([self.gradient])
        increment_version(self._trained.values())  # a search's cache watches it, and a graph leaves it alone
        if self._bases:
            soap.keep_up(list(self._bases.values()), int(self._count_on_host.add_(1)), ranks)

    @torch.no_grad()
    def step(self) -> list[Tensor]:
        self._constrain(self.gradient)
        self.gradient.mul_((self._longest / (self.gradient.norm() + 1e-6)).clamp_(max=1))
        for basis in self._bases.values():
            basis.rotate_gradient()
        self._step.zero_()
        self._counts += 1
        means, squares, counts = self._state.values()
        torch._fused_adam_(
            self._steps, self._gradients, means, squares, [], counts,
            lr=self.learning_rate, beta1=self._momentum, beta2=SQUARES_DECAY, amsgrad=False,
            eps=soap.EPSILON if self._bases else EPSILON, weight_decay=0, maximize=False,
        )  # fmt: skip
        for basis in self._bases.values():
            basis.rotate_step_back()
        for gradient, mean, _, step in self._by_muon:
            step.copy_(-self.learning_rate * convolution_step(gradient.lerp(mean, self._momentum)))
        self._constrain(self._step)
        torch._foreach_add_(list(self._trained.values()), self._steps)
        return []

    def state(self) -> dict[str, Tensor]:
        state = {
            f"{index}/{name}": tensor
            for name, tensors in self._state.items()
            for index, tensor in zip(self._trained, tensors, strict=True)
        }
        for index, basis in self._bases.items():
            state |= {f"{index}/axes": basis.axes, f"{index}/covariance": basis.covariance}
        return state | ({"steps": self._count_on_host} if self._bases else {})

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
