"""The settings that every algorithm has, and schedules."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field, PlainValidator

from arena.schema import Table


def _schedule(value: Any, most: float = 1) -> float | list[float]:
    ends = value if isinstance(value, list | tuple) and len(value) == 2 else [value]
    if not all(type(end) in (int, float) and 0 <= end <= most for end in ends):
        raise ValueError(f"must be a number from 0 to {most}, or a [start, end] pair of them, not {value!r}.")
    return [float(end) for end in ends] if len(ends) == 2 else float(value)


Schedule = Annotated[Any, PlainValidator(_schedule)]
"""A constant, or `[start, end]` for a straight line between them."""
WideSchedule = Annotated[Any, PlainValidator(lambda value: _schedule(value, most=100))]


def scheduled(schedule: float | Sequence[float], progress: float) -> float:
    if not isinstance(schedule, Sequence):
        return schedule
    start, end = schedule
    return start + (end - start) * min(progress, 1)


class LearnerSettings(Table):
    """An algorithm adds its own keys in a subclass, each with a type and a default."""

    discount: float = Field(default=0.99, ge=0, le=1)
    minibatch: int = Field(default=8192, ge=2, le=2**24)
