"""A run's learning curves, read back from its TensorBoard logs."""

from typing import NamedTuple

from tensorboard.backend.event_processing.event_accumulator import IMAGES, SCALARS, EventAccumulator

from arena.runs.folder import Run

MOST_POINTS = 400


class Curve(NamedTuple):
    steps: list[int]
    values: list[float]


def read_curves(run: Run, learners: list[str]) -> dict[str, dict[str, Curve]]:
    """By statistic, and then by learner."""
    if not run.tensorboard.is_dir():
        return {}
    logs = EventAccumulator(str(run.tensorboard), size_guidance={SCALARS: MOST_POINTS, IMAGES: 1}).Reload()
    curves: dict[str, dict[str, Curve]] = {}
    for tag in logs.Tags()[SCALARS]:
        learner, _, statistic = tag.rpartition("/")
        if learner in learners:
            points = logs.Scalars(tag)
            curve = Curve([point.step for point in points], [point.value for point in points])
            curves.setdefault(statistic, {})[learner] = curve
    return curves
