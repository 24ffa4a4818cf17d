"""Learners that update in step with one another, and with their own copies on other ranks."""

from collections.abc import Sequence

import torch

from arena.learn.learner import Learner
from arena.learn.rank import ALONE, Rank


def learn_together(learners: Sequence[Learner], progress: Sequence[float], rank: Rank = ALONE) -> None:
    """Train each on its last rollout. Their `conclude` is left to the caller."""
    decisions = torch.zeros(len(learners), rank.of, dtype=torch.float64)
    decisions[:, rank.number] = decisions.new_tensor([learner.review() * rank.of for learner in learners])
    if rank.of > 1:
        normalisers = [own for learner in learners for own in learner.normalisers]
        moments = [own.moments() for own in normalisers]
        rank.average([decisions.view(-1), *moments])
        for own, pooled in zip(normalisers, moments, strict=True):
            own.take_moments(pooled)

    courses = {}
    for learner, own, along in zip(learners, decisions.long().tolist(), progress, strict=True):
        courses[learner] = learner.course(own, along)
        learner.steps += sum(own)
    while due := {learner: rate for learner, own in courses.items() if (rate := next(own, None)) is not None}:
        rank.average([learner.gradient for learner in due])
        for learner, learning_rate in due.items():
            learner.descend(learning_rate)
