"""A trained policy: its card, its network and its file."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import torch
from gymnasium.spaces import Box
from pydantic import Field, field_validator, model_validator
from torch import Tensor, nn

from arena.accel.backend import Backend
from arena.errors import InputError, unknown
from arena.nn.architecture import HEADS, Architecture
from arena.nn.distributions import Distribution
from arena.nn.executors.choice import choose_executor
from arena.nn.executors.plain import Executor
from arena.nn.heads import Head
from arena.nn.network import Network, PolicyOutput, State
from arena.nn.stored_spaces import StoredSpace, store
from arena.nn.tensor_file import read_tensors, write_tensors
from arena.schema import Table
from arena.sim.actions import Actions
from arena.sim.catalogue import split_id
from arena.sim.layouts import KINDS, NOWHERE, layout_of, placed_actions
from arena.sim.masks import MaskSource
from arena.sim.simulator import NO_SEAT
from arena.sim.spaces import Space, leaves
from arena.sim.spec import GameSpec

POLICY_FORMAT = 5
SPREAD = "log_spread"
MOST_SIMULATIONS = 100_000  # a move


class WrongRole(InputError):
    """A player has no policy for this role, though it may have one for another."""


class PolicyCard(Table):
    """All that it takes to rebuild a policy's network, and to know where it can play."""

    game: str
    options: dict[str, Any]
    arrangement: dict[str, Any] = Field(default_factory=dict)
    role: str
    agents: list[str] = Field(default_factory=list)
    """The seats of that role."""
    view: str
    observation: StoredSpace
    actions: StoredSpace
    mask_source: MaskSource | None = None
    """Where its env gives the legal actions, if not in the observation."""
    algorithm: str = ""
    """For people to read. How it plays follows from `outputs`."""
    outputs: str = "policy"
    """The name of its head."""
    values: Literal["return", "outcome"] = "return"
    """What its value estimates: the discounted rewards, or the final placing from −1 to 1."""
    discount: float = Field(default=0.99, ge=0, le=1)
    simulations: int = Field(default=0, ge=0, le=MOST_SIMULATIONS)
    """Of the search that it plays with, if it was trained with one."""
    rolled: list[int] = Field(default_factory=list)
    """The view's numbers that show the dice, if it has learned the values of afterstates."""
    mixed: bool | None = None
    """Whether its game's rivals could take advantage of its likeliest actions. None if that is not known."""
    network: Architecture

    @model_validator(mode="before")
    @classmethod
    def _from_format_3(cls, values: Any) -> Any:
        """There the algorithm's name stood for the outputs."""
        implied = isinstance(values, dict) and values.get("algorithm") == "dqn"
        return {"outputs": "action_values"} | values if implied else values

    @field_validator("outputs")
    @classmethod
    def _is_a_head(cls, name: str) -> str:
        if name not in HEADS:
            raise unknown("head", name, HEADS)
        return name

    @property
    def head_class(self) -> type[Head]:
        return HEADS[self.outputs]

    @classmethod
    def for_seat(cls, spec: GameSpec, role: str, view: str, network: Architecture, **learned: Any) -> Self:
        played_so = ("wrappers", "roles", "teams", "outcome", "metrics", "max_ticks", "layout")
        return cls(
            game=spec.id,
            options=spec.options,
            arrangement={key: value for key, value in spec.arrangement.items() if key in played_so},
            role=role,
            agents=[seat.name for seat in spec.seats if seat.role == role],
            view=view,
            observation=store(spec.views(role)[view]),
            actions=store(spec.actions(role).space),
            mask_source=spec.mask_source,
            network=network,
            **learned,
        )

    def place_of(self, agent: object) -> int:
        """The agent's place among the seats that the policy trained in."""
        if agent is None or not self.network.seats:
            return NO_SEAT
        if str(agent) not in self.agents:
            raise unknown("agent", agent, self.agents)
        return self.agents.index(str(agent))

    def resized(self, spec: GameSpec, role: str, name: str) -> Self:
        """For the size that the view has under those options, if its network takes any size."""
        space, ours = spec.views(role).get(self.view), self.observation.build()
        has_a_layout = space is not None and any(map(layout_of, leaves(space)))
        if space is None or not (has_a_layout and self.network.encoder_class.takes_any_size):
            return self
        actions = spec.actions(role).space
        needed, given = sizeless_outline(ours, self.actions.build()), sizeless_outline(space, actions)
        if needed != given and split_id(self.game)[0] == split_id(spec.id)[0]:
            raise InputError(
                f"{name} needs {self.view} to have {needed}, and under these options it has {given}."
            )
        rolled = self.rolled if outline(space) == outline(ours) else []
        return self.model_copy(
            update={"observation": store(space), "actions": store(actions), "rolled": rolled}
        )

    def require_fit(self, spec: GameSpec, role: str, name: str) -> None:
        """A policy plays under any options where its view and its actions fit."""
        if split_id(self.game)[0] != split_id(spec.id)[0]:
            raise InputError(f"{name} plays {self.game}, not {spec.id}.")
        if self.role not in (role, spec.parent_role(role)):
            raise WrongRole(f"{name} plays the role '{self.role}', but its seat here is for '{role}'.")
        seen, acted = outline(self.observation.build()), outline(self.actions.build())
        space = spec.views(role).get(self.view)
        if space is None or outline(space) != seen or outline(spec.actions(role).space) != acted:
            raise InputError(
                f"{name} needs the view {self.view} of {seen} and actions of {acted}, "
                f"which these options do not give. It had {self.options}."
            )

    def distribution(self) -> Distribution:
        return self.head_class.distribution(Actions(self.actions.build()))


class PolicyFile(NamedTuple):
    """Its content, which can be sent to another process."""

    path: Path
    header: Any
    tensors: dict[str, Tensor]

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(path, *read_tensors(path, "policy", POLICY_FORMAT))

    def card(self) -> PolicyCard:
        return PolicyCard.parse(self.header, str(self.path))

    def fitted(self, spec: GameSpec, role: str, name: str) -> Self:
        """The same weights, to play that role under those options. It is refused if it cannot."""
        card = self.card().resized(spec, role, name)
        card.require_fit(spec, role, name)
        return self._replace(header=card.model_dump(mode="json"))


class Policy:
    def __init__(self, card: PolicyCard, network: Network, distribution: Distribution) -> None:
        self.card, self.network, self.distribution = card, network, distribution
        self.executor = Executor(network)

    @classmethod
    def untrained(cls, card: PolicyCard, seed: int) -> Self:
        space, distribution = card.observation.build(), card.distribution()
        network = Network.untrained(space, distribution.outputs, card.network, seed, card.head_class)
        if not network.head.pointer:
            network.head.bias.data[:-1] = distribution.first_outputs()
        return cls(card, network, distribution)

    @classmethod
    def load(cls, path: Path, code: Sequence[str] = ()) -> Self:
        return cls.assemble(PolicyFile.read(path), code)

    @classmethod
    def assemble(cls, file: PolicyFile, code: Sequence[str] = ()) -> Self:
        """An encoder of the user's own is taken from `code`, by its class's name, and never from the file."""
        path, tensors, card = file.path, dict(file.tensors), file.card()
        keys = card.network
        if keys.code:
            keys = keys.model_copy(update={"encoder": resolve_trusted_code(keys.code, code, path)})
        try:
            with torch.random.fork_rng([]), torch.device("meta"):  # nothing is allocated on the header's word
                distribution = card.distribution()
                network = Network(card.observation.build(), distribution.outputs, keys, card.head_class)
            spread = {SPREAD: tensors.pop(SPREAD)} if SPREAD in tensors else {}
            network.load_state_dict(tensors, assign=True)
            distribution.load_state_dict(spread, assign=True)
            if any(buffer.is_meta for buffer in network.buffers()):  # the file has now borne its sizes out
                network = Network.untrained(
                    card.observation.build(), distribution.outputs, keys, 0, card.head_class
                )
                network.load_state_dict(tensors, assign=True)
            policy = cls(card, network, distribution)
        except InputError:
            raise
        except (RuntimeError, ValueError, AssertionError, OverflowError):
            fault = "was trained with another encoder" if keys.code else "is damaged"
            raise InputError(f"{path} {fault}: its weights do not fit its architecture.") from None
        policy.modules().requires_grad_(False)
        return policy

    @cached_property
    def build(self) -> str:
        """Equal for policies that differ in their weights alone."""
        return self.card.model_dump_json(include={"view", "observation", "actions", "outputs", "network"})

    def __call__(self, observations: Sequence[Tensor], state: State) -> PolicyOutput:
        """For the parts of a batch of observations."""
        return self.executor.forward(self.network.preprocess(observations, state), state)

    def pick(self, output: PolicyOutput, legal: Tensor, generator: torch.Generator | None) -> Tensor:
        """Actions as the game takes them. With no generator, the likeliest."""
        actions = self.executor.pick(self.distribution, output.outputs, legal, generator)
        return self.distribution.for_the_game(actions)

    def estimates(self, output: PolicyOutput, legal: Tensor) -> Tensor:
        """(rows,): what the positions are worth, in the game's own units."""
        return self.network.head.estimates(output.outputs, output.values, legal)

    def run_on(self, backend: Backend, precision: torch.dtype = torch.float32) -> None:
        self.executor = choose_executor(self.network, backend, precision)

    def modules(self) -> nn.Module:
        return nn.ModuleList([self.network, self.distribution])

    def tensors(self) -> dict[str, Tensor]:
        return dict(self.network.state_dict()) | dict(self.distribution.state_dict())

    def take_tensors(self, tensors: dict[str, Tensor]) -> None:
        for name, tensor in self.tensors().items():
            tensor.copy_(tensors[name])

    def move_towards(self, other: Self, share: float) -> None:
        """One step of a running average of its weights."""
        for own, newer in zip(self.tensors().values(), other.tensors().values(), strict=True):
            own.lerp_(newer, share) if own.is_floating_point() else own.copy_(newer)

    def frozen(self) -> PolicyFile:
        """A copy, as its file would hold it."""
        tensors = {name: tensor.to("cpu", copy=True) for name, tensor in self.tensors().items()}
        return PolicyFile(Path(), self.card.model_dump(mode="json"), tensors)

    def save(self, path: Path) -> None:
        write_tensors(path, "policy", POLICY_FORMAT, self.card.model_dump(mode="json"), self.tensors())


def outline(space: Space) -> str:
    """What must stay the same for a network to fit: a Box's bounds need not."""
    return ", ".join(
        f"shape {leaf.shape}" if isinstance(leaf.space, Box) else repr(store(leaf.space).build())
        for leaf in leaves(space)
    )


def sizeless_outline(observation: Space, actions: Space) -> str:
    """What must stay the same for a network that shares its weights among places."""
    words, parts, counts = [], leaves(observation), Actions(actions)
    for leaf in parts:
        if box := layout_of(leaf):
            kind, each = KINDS[box.kind], box.actions.shape[1]
            words.append(f"{kind.__name__} of {leaf.shape[-1]} {kind.axes[-1]} with {each} actions a place")
        else:
            words.append(outline(leaf.space))
    others = counts.flags + counts.continuous - np.count_nonzero(placed_actions(parts) != NOWHERE)
    return f"{', '.join(words)}, and {others} actions with no place"


def resolve_trusted_code(stored: str, code: Sequence[str], where: object) -> str:
    """The user's own reference to the class that a stored file names."""
    # The closest likeness wins: the whole reference, then the file's name with the class, then the class.
    for part in (str, lambda text: Path(text).name, lambda text: text.rpartition(":")[2]):
        alike = {reference for reference in code if part(reference) == part(stored)}
        if len(alike) > 1:
            raise InputError(f"{where} needs {stored}, which could be any of {', '.join(sorted(alike))}.")
        if alike:
            return alike.pop()
    raise InputError(
        f"{where} needs code of its own, and opening a file runs no code that it names. "
        f"If you trust it, name it again: --code {stored} (in Python, code='{stored}')."
    )
