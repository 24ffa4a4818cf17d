"""What the built-in algorithms share: each step follows the gradient of one `loss`, by Adam."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from arena.accel.graphs import Graphed
from arena.learn.experience.rollout import Batch
from arena.learn.learner import Learner, own_optimisers
from arena.learn.optimiser import MOMENTUM, Adam
from arena.nn.encoders.board import Board
from arena.nn.tensor_file import under, within


class GradientLearner(Learner):
    """Its settings have a `max_gradient_norm`, and perhaps a `momentum`."""

    @abstractmethod
    def loss(self, batch: Any) -> Tensor:
        """A scalar."""

    def minimise(self, batch: Any, learning_rate: float) -> None:
        """One step down the gradient of `loss(batch)`, averaged over the ranks."""
        if not len(batch.tensors[0]):
            self._adam.zero_gradient()
        elif self._backward_graph.records:
            self._backward_graph(batch.source, *batch.tensors)
        else:
            self._backward(batch)
        self._take_step(learning_rate)

    def _take_step(self, learning_rate: float) -> None:
        self._adam.prepare(self._context.communicator)
        self._adam.learning_rate.fill_(learning_rate)
        self._step_graph(None)

    def finish_building(self) -> None:
        groups = (group for optimiser in own_optimisers(self) for group in optimiser.param_groups)
        trained_apart = {parameter for group in groups for parameter in group["params"]}
        boards = (each for each in self.policy.network.modules() if isinstance(each, Board))
        by_muon = {weights for board in boards for weights in (board.first, board.layers)}
        self._adam = Adam(
            self.parameters(),
            self.settings.max_gradient_norm,
            trained_apart,
            by_muon=by_muon,
            **self._adam_keys(),
        )
        generator = self._context.backend.for_graphs(self.generator)
        # A graph would freeze any Python value that a subclass's loss reads, and it needs fixed shapes.
        can_record = type(self).__module__.startswith("arena.") and not self.policy.card.network.memory
        self._backward_graph = Graphed(
            lambda *tensors: self._backward(self._batch_of(*tensors)), generator if can_record else None
        )
        self._step_graph = Graphed(self._adam.step, generator)
        self.graphs = self._backward_graph, self._step_graph

    def _adam_keys(self) -> dict[str, Any]:
        return {"momentum": getattr(self.settings, "momentum", MOMENTUM)}

    def extra_state(self) -> dict[str, Tensor]:
        return under("optimiser", self._adam.state())

    def take_extra_state(self, saved: Mapping[str, Tensor]) -> None:
        self._adam.take_state(within("optimiser", saved))

    def _backward(self, batch: Any) -> list[Tensor]:
        self._adam.zero_gradient()
        self.loss(batch).backward()
        return []

    def _batch_of(self, *tensors: Tensor) -> Any:
        """The batch that has these `tensors`."""
        return Batch(self.rollout, *tensors)
