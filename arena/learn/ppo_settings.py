"""PPO's settings, and their defaults for each kind of game."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PlainValidator

from arena.errors import InputError
from arena.learn.actors.with_critic import ActorCritic
from arena.learn.context import Critic
from arena.learn.settings import LearnerSettings, Schedule, WideSchedule
from arena.learn.setup import Keys, Setup
from arena.learn.tied_weights import why_not_symmetric
from arena.nn.architecture import Architecture
from arena.nn.encoders.encoder import Encoder, Task
from arena.nn.policy import PolicyCard
from arena.schema import Count, shown
from arena.sim.actions import Actions
from arena.sim.layouts import layout_of
from arena.sim.random_play import allocations_a_tick
from arena.sim.spaces import leaves
from arena.sim.spec import USUAL_RECORD, GameSpec
from arena.sim.tree_size import is_small

# Momentum adds a lag, which feeds circling, so these have less.
FOR_A_SMALL_EQUILIBRIUM: Mapping[str, Any] = {
    "magnet": 0.8,
    "magnet_every": 50,
    "momentum": 0.0,
    "value_weight": 0.1,
    "entropy": [0.04, 0.0],
    "log_barrier": [0.02, 0.0],
    "learning_rate": [3e-3, 0.0],
}
FOR_A_LARGE_EQUILIBRIUM: Mapping[str, Any] = {
    "magnet": [0.05, 0.5],
    "magnet_every": 30,
    "momentum": 0.5,
    "entropy": [0.05, 0.01],
    "log_barrier": [0.005, 0.002],
    "learning_rate": [4e-3, 0.0],
}
# Self-play that soon grows sure of itself meets few positions.
FOR_RIVALS: Mapping[str, Any] = {"gae_lambda": 0.9, "entropy": [0.05, 0.002]}
FOR_SQUADS: Mapping[str, Any] = {
    "learning_rate": [5e-3, 1e-4],
    "minibatch": 512,
    "gae_lambda": 0.7,
    "discount": 0.98,
}


def _symmetries(value: Any) -> bool | list[int]:
    if isinstance(value, list | tuple) and all(type(number) is int and number >= 1 for number in value):
        return list(value)
    if isinstance(value, bool):
        return value
    raise ValueError(f"must be true, false or a list of symmetries, numbered from 1, not {shown(value)}.")


class PPOSettings(LearnerSettings):
    learning_rate: Schedule = [4e-3, 2e-4]  # noqa: RUF012
    entropy: Schedule = [0.02, 0.002]  # noqa: RUF012
    clip: float = Field(default=0.2, gt=0, le=1)
    gae_lambda: float = Field(default=0.8, ge=0, le=1)
    epochs: int = Field(default=1, ge=1, le=100)
    value_weight: float = Field(default=0.5, ge=0, le=100)
    max_gradient_norm: float = Field(default=0.5, gt=0, le=1e6)
    momentum: float = Field(default=0.9, ge=0, lt=1)
    optimiser: Literal["adam", "soap"] = "adam"
    sampled: float = Field(default=1.0, gt=0, le=1, strict=True)
    """The share of the decisions that each epoch learns from."""
    symmetric: Annotated[Any, PlainValidator(_symmetries)] = False
    """The policy plays a position and its images alike. A list picks symmetries, by their numbers from 1."""
    scale_returns: bool = False
    critic_activation: Literal["relu", "tanh"] | None = None
    """Of a critic with a network of its own. With none, the policy's."""
    spread: Schedule | None = None
    """Of continuous actions. With none, it is learned."""
    magnet: WideSchedule = 0.0
    """The weight of a pull towards a running average of the policy."""
    magnet_every: Count = Field(default=100, ge=1, le=10**9)
    """About how many updates that average spans."""
    log_barrier: Schedule = 0.0
    """The weight of a term that keeps every legal action in use, even where entropy would let one die out."""
    average: bool = False
    """Snapshots are an average of the weights over the run so far, and not the last."""
    team_spirit: Schedule = 0.0
    """The weight of each teammate's advantage in a seat's own."""
    novelty: Schedule = 0.0
    """The weight of a bonus for rare decisions."""


class PPOSetup(Setup):
    actor = ActorCritic
    tolerates_bfloat16 = True
    slow_game_settings: ClassVar[Mapping[str, Any]] = {
        "learning_rate": [2e-3, 1e-4],
        "entropy": [0.01, 0.0],
        "gae_lambda": 0.9,
        "epochs": 4,
        "minibatch": 512,
        "scale_returns": True,
    }
    costly_network_settings: ClassVar[Mapping[str, Any]] = {
        "learning_rate": [2e-3, 1e-4],
        "gae_lambda": 0.9,
        "minibatch": 1024,
    }
    settings_after_imitation: ClassVar[Mapping[str, Any]] = {
        "learning_rate": [3e-4, 5e-5],
        "entropy": 0.001,
        "novelty": 0.0,
    }

    def defaults(self, spec: GameSpec, role: str, encoder: type[Encoder]) -> Keys:
        table = super().defaults(spec, role, encoder)
        if spec.is_slow and not encoder.has_weights:
            table["critic"] = "separate"
            # A rectified critic extrapolates: where every step costs, it takes what is new to be worse than
            # what is known, and the policy learns to keep still.
            table["settings"]["critic_activation"] = "tanh"
        if spec.is_slow and not encoder.has_weights and len(spec.seats) == 1:
            table["settings"]["novelty"] = [1.0, 0.0]
        if encoder.takes_pictures:
            table["network"] = {"layer_norm": True}
        if spec.is_slow and encoder.takes_pictures:
            table["settings"] |= {"learning_rate": [1e-3, 1e-4], "minibatch": 128}
        if not spec.actions(role).flags:
            table["settings"]["entropy"] = 0.0
        return table

    def defaults_for_the_view(self, task: Task) -> dict[str, Keys]:
        """Squads that meet only themselves learn to keep out of range, and forget how to fight."""
        kinds = {box.kind for box in map(layout_of, leaves(task.space)) if box}
        if kinds != {"entities"} or task.spec.is_slow or not task.spec.head_to_head:
            return {}
        return {"opponents": {"self": 0.25, "snapshots": 0.75}, "settings": dict(FOR_SQUADS)}

    def settings_for_plain_training(self, task: Task, network: Architecture) -> Keys:
        """Sampling saves time only where learning, and not the rules, takes much of it.

        A symmetric policy could not agree with a teammate on which way to step aside.
        """
        spec = task.spec
        if spec.is_slow or network.encoder != "flat" or network.memory:
            return {}
        rivals_only = spec.head_to_head and len(set(spec.teams)) == len(spec.teams) and len(spec.roles) == 1
        symmetric = rivals_only and not why_not_symmetric(spec, task.role, task.view, network)
        is_cheap = spec.bytes_a_match <= USUAL_RECORD and not allocations_a_tick(spec)
        settings = {"optimiser": "soap", "sampled": 0.25 if is_cheap else 1.0, "symmetric": symmetric}
        return settings | dict(FOR_RIVALS if spec.head_to_head and spec.actions(task.role).flags else {})

    def defaults_for_an_equilibrium(self, spec: GameSpec) -> dict[str, Keys]:
        """Self-play circles round an equilibrium. The magnet damps that, and the average cancels the rest.

        A large game is far from one, and a strong magnet would slow the way there.
        """
        small = is_small(spec)
        settings = dict(FOR_A_SMALL_EQUILIBRIUM if small else FOR_A_LARGE_EQUILIBRIUM)
        settings |= {"average": True, "scale_returns": True, "gae_lambda": 0.9, "discount": 0.999}
        settings |= {} if spec.most_flags else {"entropy": 0.0}
        sizes = {}
        if small:  # the magnet moves once an update, and a slow game can afford few
            settings |= {"epochs": 1, "magnet_every": 20} if spec.is_slow else {"minibatch": 4096}
            sizes = {"ticks": 16 if spec.is_slow else 4}
        elif spec.is_slow:  # its own learning rate suits its small batches
            settings["learning_rate"] = [self.slow_game_settings["learning_rate"][0], 0.0]
        return {
            "opponents": {"self": 1.0},
            "settings": settings,
            "run": sizes,
            "rating": {"champion": "least_exploitable"},
        }

    def check(self, card: PolicyCard, settings: PPOSettings, critic: Critic) -> None:
        if settings.spread is not None and not Actions(card.actions.build()).continuous:
            raise InputError("settings.spread is for continuous actions, and these are discrete.")
