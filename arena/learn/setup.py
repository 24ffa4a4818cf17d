"""What a league asks of an algorithm before any learner is made."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import torch

from arena.errors import InputError
from arena.learn.actors.actor import Actor
from arena.learn.actors.on_policy import RolloutActor
from arena.learn.context import Critic, LearnerContext
from arena.nn.architecture import Architecture
from arena.nn.encoders.encoder import Encoder, Task
from arena.nn.policy import Policy, PolicyCard
from arena.nn.preprocessing import TensorSpec, bytes_of
from arena.sim.spec import GameSpec

BYTES_BESIDE_INPUTS = 64  # of a decision: its action, value, reward and advantage, and its match's result
SEATS_FOR_A_COSTLY_NETWORK = 512  # at once

Keys = dict[str, Any]


class Setup:
    actor: Callable[[LearnerContext], Actor] = RolloutActor
    outputs = "policy"
    """The name of its network's head, which says how its snapshots play."""
    tolerates_bfloat16 = False
    searches = False
    slow_game_settings: ClassVar[Mapping[str, Any]] = {"minibatch": 512}
    """Defaults for a game whose steps cost a thousand times more, and so must each teach more."""
    costly_network_settings: ClassVar[Mapping[str, Any]] = {"minibatch": 512}
    """The same, where it is the network that costs."""
    settings_after_imitation: ClassVar[Mapping[str, Any]] = {}
    """Defaults for a policy that has been taught, which those for an untrained one would soon undo."""

    def defaults(self, spec: GameSpec, role: str, encoder: type[Encoder]) -> Keys:
        """Keys of the learner's table, and perhaps of `run`, that suit this game. The league file wins."""
        if encoder.is_costly and not spec.is_slow:
            run = {"matches": max(SEATS_FOR_A_COSTLY_NETWORK // len(spec.seats), 16), "ticks": 16}
            return {"settings": dict(self.costly_network_settings), "run": run}
        return {"settings": dict(self.slow_game_settings) if spec.is_slow else {}}

    def defaults_for_the_view(self, task: Task) -> dict[str, Keys]:
        """Tables to lay over those, from what play shows of the learner's view."""
        return {}

    def settings_for_plain_training(self, task: Task, network: Architecture) -> Keys:
        """Defaults for the built-in algorithm itself, training a new policy, and not near an equilibrium."""
        return {}

    def defaults_for_an_equilibrium(self, spec: GameSpec) -> dict[str, Keys]:
        """Tables to lay over those, where good play must mix its moves."""
        return {}

    def card_keys(self, spec: GameSpec, settings: Any) -> Keys:
        """What its policies' files say of their outputs and values."""
        return {"outputs": self.outputs, "discount": settings.discount}

    def check(self, card: PolicyCard, settings: Any, critic: Critic) -> None:
        """Raise an `InputError` if it cannot learn this policy."""
        if critic != "shared":
            raise InputError(f"{card.algorithm} has no critic of its own. Leave that key out, or use PPO.")

    def bytes_needed(
        self, settings: Any, inputs: Sequence[TensorSpec], rows: int, ticks: int
    ) -> dict[str, int]:
        """For its experience, by the key that would lower it."""
        return {"run.matches or run.ticks": rows * ticks * (bytes_of(inputs) + BYTES_BESIDE_INPUTS)}

    def warm_up(self, spec: GameSpec, policy: Policy, simulation: torch.device) -> None:
        """Compile whatever it will need, before the run's clock starts."""
