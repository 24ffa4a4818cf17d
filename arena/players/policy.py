"""A trained policy: its file, and playing it in a simulator."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import torch
from pydantic import PositiveInt
from torch import Tensor

from arena.errors import InputError
from arena.players.network import Architecture, Network, sample
from arena.players.player import Player
from arena.players.tensor_file import read_tensors, write_tensors
from arena.schema import Table
from arena.sim.setup import Setup
from arena.sim.simulator import Simulator

POLICY_FORMAT = 1


class BoxSpace(Table):
    type: Literal["box"] = "box"
    shape: tuple[PositiveInt, ...]
    dtype: str


class DiscreteSpace(Table):
    type: Literal["discrete"] = "discrete"
    n: PositiveInt


class PolicyCard(Table):
    """All that it takes to rebuild a policy's network, and to know where it can play."""

    game: str
    options: dict[str, Any]
    role: str
    view: str
    observation: BoxSpace
    actions: DiscreteSpace
    network: Architecture

    @classmethod
    def for_seat(cls, setup: Setup, role: str, view: str, network: Architecture) -> Self:
        space = setup.views(role)[view]
        return cls(
            game=setup.id,
            options=setup.options,
            role=role,
            view=view,
            observation=BoxSpace(shape=space.shape, dtype=str(space.dtype)),
            actions=DiscreteSpace(n=setup.actions(role)),
            network=network,
        )

    def build(self) -> Network:
        return Network(self.observation.shape, self.actions.n, self.network)


@dataclass(frozen=True)
class Policy:
    card: PolicyCard
    network: Network

    def save(self, path: Path) -> None:
        header = self.card.model_dump(mode="json")
        write_tensors(path, "policy", POLICY_FORMAT, header, self.network.state_dict())

    @classmethod
    def load(cls, path: Path) -> Self:
        header, tensors = read_tensors(path, "policy", POLICY_FORMAT)
        card = PolicyCard.parse(header, str(path))
        with torch.device("meta"):  # nothing is allocated on the header's word
            network = card.build()
        try:
            network.load_state_dict(tensors, assign=True)
        except RuntimeError:
            raise InputError(f"{path} is damaged: its weights do not fit its architecture.") from None
        return cls(card, network.requires_grad_(False))

    def require_fit(self, setup: Setup, role: str, name: str) -> None:
        """A policy plays under any options where its view and its actions fit."""
        card = self.card
        if card.game.rpartition("-v")[0] != setup.id.rpartition("-v")[0]:
            raise InputError(f"{name} plays {card.game}, not {setup.id}.")
        if card.role != role:
            raise InputError(f"{name} plays the role '{card.role}', but its seat here is for '{role}'.")
        space = setup.views(role).get(card.view)
        if space is None or (space.shape, setup.actions(role)) != (card.observation.shape, card.actions.n):
            raise InputError(
                f"{name} needs the view {card.view} of shape {card.observation.shape} and "
                f"{card.actions.n} actions, which these options do not give. It had {card.options}."
            )


class PolicyPlayer(Player):
    """Plays a frozen policy on the generator's device."""

    def __init__(self, policy: Policy, generator: torch.Generator, greedy: bool = False) -> None:
        super().__init__()
        self._view, self._network = policy.card.view, policy.network.to(generator.device)
        self._generator, self._greedy = generator, greedy

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        device = self._generator.device
        features = self._network.normaliser(sim.observe(self._view, rows, wanted).to(device, torch.float32))
        log_probabilities, _ = self._network(features, sim.legal(rows).to(device))
        actions = log_probabilities.argmax(0) if self._greedy else sample(log_probabilities, self._generator)
        sim.submit(rows, wanted, actions)
