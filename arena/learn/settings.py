"""The algorithms' settings, as a league file gives them."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator

from arena.schema import Count, Table


def _schedule(value: Any) -> float | list[float]:
    ends = value if isinstance(value, list | tuple) and len(value) == 2 else [value]
    if not all(type(end) in (int, float) and 0 <= end <= 1 for end in ends):
        raise ValueError(f"must be a number from 0 to 1, or a [start, end] pair of them, not {value!r}.")
    return [float(end) for end in ends] if len(ends) == 2 else float(value)


Schedule = Annotated[Any, PlainValidator(_schedule)]
"""A constant, or `[start, end]` for a straight line between them."""


def scheduled(schedule: float | list[float], progress: float) -> float:
    if not isinstance(schedule, list):
        return schedule
    start, end = schedule
    return start + (end - start) * min(progress, 1)


class PPOSettings(Table):
    learning_rate: Schedule = [4e-3, 2e-4]  # noqa: RUF012
    entropy: Schedule = [0.02, 0.002]  # noqa: RUF012
    clip: float = Field(default=0.2, gt=0, le=1)
    discount: float = Field(default=0.99, ge=0, le=1)
    gae_lambda: float = Field(default=0.8, ge=0, le=1)
    epochs: int = Field(default=1, ge=1, le=100)
    minibatch: int = Field(default=8192, ge=2, le=2**24)
    value_weight: float = Field(default=0.5, ge=0, le=100)
    max_gradient_norm: float = Field(default=0.5, gt=0, le=1e6)
    scale_returns: bool = False
    critic_activation: Literal["relu", "tanh"] | None = None
    """Of a critic with a network of its own. With none, the policy's."""
    spread: Schedule | None = None
    """Of continuous actions. With none, it is learned."""
    magnet: float = Field(default=0, ge=0, le=100)
    """The weight of a pull towards an earlier copy of the policy."""
    magnet_every: Count = Field(default=100, ge=1, le=10**9)
    """Updates between refreshes of that copy."""


class DQNSettings(Table):
    learning_rate: Schedule = [1e-3, 1e-4]  # noqa: RUF012
    epsilon: Schedule = [1.0, 0.05]  # noqa: RUF012
    exploration: float = Field(default=0.2, gt=0, le=1)
    """The share of the budget over which epsilon falls."""
    discount: float = Field(default=0.99, ge=0, le=1)
    n_step: int = Field(default=3, ge=1, le=100)
    minibatch: int = Field(default=1024, ge=2, le=2**20)
    replays: float = Field(default=2.0, gt=0, le=1024)
    """How many decisions are drawn from the buffer for each new one."""
    target_every: int = Field(default=100, ge=1, le=10**7)
    buffer: Count = Field(default=500_000, ge=16, le=2**30)
    buffer_megabytes: int = Field(default=1024, ge=1, le=2**20)
    warm_up: Count = Field(default=2000, ge=1, le=2**30)
    priority: float = Field(default=0.6, ge=0, le=1)
    importance: Schedule = [0.4, 1.0]  # noqa: RUF012
    max_gradient_norm: float = Field(default=10.0, gt=0, le=1e6)
