"""What a network asks of an encoder."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from arena.errors import InputError
from arena.nn.keys import NetworkKeys
from arena.nn.preprocessing import Preprocessor, TensorSpec
from arena.sim.spaces import Leaf, Space
from arena.sim.spec import GameSpec

Arrays = dict[str, NDArray[Any]]


class Task(NamedTuple):
    """What a new network is for."""

    spec: GameSpec
    role: str
    view: str
    guides_a_search: bool
    may_search_turns: bool = True
    """Not if the league says so, or it begins as a policy or a pupil that has learned no afterstates."""

    @property
    def space(self) -> Space:
        return self.spec.views(self.role)[self.view]


class Encoder(nn.Module):
    """Turns one grid of (rows, channels, height, width), of bytes or floats, into (rows, `features`).

    A network makes one for each grid of its observation. The other parts go past it, as a vector.
    """

    features: int
    place_features = 0
    """If there are any, `forward` returns them too. They go past the trunk, for the head to point at."""
    own_keys: ClassVar[Sequence[str]] = ()
    """The keys that are for it alone. Giving one chooses it."""
    has_weights: ClassVar[bool] = True
    takes_pictures: ClassVar[bool] = False
    """If so, PPO's defaults are gentler, and its trunk's layers are normalised."""
    is_costly: ClassVar[bool] = False
    """A decision costs many times a perceptron's, so a run has few, and each must teach more."""
    takes_any_size: ClassVar[bool] = False
    needs_little_trunk: ClassVar[bool] = False
    stored_as: ClassVar[str] = "eyes"
    """What its tensors' names begin with in a file."""
    in_numpy: ClassVar[Any] = None
    """For `--python`: a static method of `(arrays, grid)`. It repeats `forward` for one row, by `np`."""

    def __init__(self, leaf: Leaf, spec: TensorSpec, keys: NetworkKeys) -> None:
        """The `leaf` is the grid as the game gives it, and the `spec` as `forward` gets it."""
        super().__init__()

    @classmethod
    def preprocessor(cls, space: Space, keys: NetworkKeys) -> Preprocessor:
        preprocessor = Preprocessor(space, keys, lambda leaf: cls.has_weights and leaf.plane() is not None)
        if cls.has_weights and not preprocessor.grids:
            raise InputError(
                f'encoder = "{keys.encoder}" needs an observation with a grid or a picture, '
                "of 3 by 3 or more."
            )
        return preprocessor

    @classmethod
    def build(cls, space: Space, preprocessor: Preprocessor, keys: NetworkKeys) -> "EachGrid | Encoder":
        pairs = zip(preprocessor.grids, preprocessor.specs[1:], strict=True)
        return EachGrid(cls(leaf, spec, keys) for leaf, spec in pairs)

    @classmethod
    def check(cls, keys: NetworkKeys) -> None:
        """Raise a `ValueError` for keys that it cannot work with."""

    @classmethod
    def suits(cls, task: Task, keys: NetworkKeys) -> bool:
        """Whether it should be the default."""
        return False

    @classmethod
    def defaults(cls, task: Task, keys: NetworkKeys) -> dict[str, Any]:
        """Keys of the network, once it is chosen. The league file wins."""
        return {}

    def initialise(self, generator: torch.Generator) -> None:
        """Replace torch's own first weights, which are seeded too."""

    def arrays(self) -> Arrays:
        """What `in_numpy` gets: by default, its parameters and buffers."""
        tensors = dict[str, Tensor](self.named_parameters()) | dict(self.named_buffers())
        return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}


class EachGrid(nn.ModuleList):
    __iter__: Callable[..., Iterator[Encoder]]

    @property
    def features(self) -> int:
        return sum(encoder.features for encoder in self)

    @property
    def place_features(self) -> int:
        return sum(encoder.place_features for encoder in self)

    def initialise(self, generator: torch.Generator) -> None:
        for encoder in self:
            encoder.initialise(generator)

    def forward(self, *grids: Tensor) -> list[Any]:
        return [encoder(grid) for encoder, grid in zip(self, grids, strict=True)]


class Flat(Encoder):
    """The whole observation is the vector."""

    has_weights = False

    @classmethod
    def suits(cls, task: Task, keys: NetworkKeys) -> bool:
        return True
