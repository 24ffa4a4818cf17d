"""All that an actor and a learner are made from."""

from dataclasses import dataclass
from typing import Any, Literal

import torch

from arena.accel.backend import Backend
from arena.distributed.communicator import ALONE, Communicator
from arena.nn.policy import Policy
from arena.sim.spec import GameSpec

Critic = Literal["shared", "separate", "central", "team"]


@dataclass(frozen=True)
class LearnerContext:
    policy: Policy
    settings: Any
    spec: GameSpec
    ticks: int
    """Played between updates."""
    generator: torch.Generator
    critic: Critic = "shared"
    seed: int = 0
    backend: Backend = Backend.TORCH
    communicator: Communicator = ALONE
    actor: Any = None
    """It is made from the rest, and handed to the learner with its experience."""
