"""Writing out `copies`: each becomes a learner like any other."""

from collections import Counter
from copy import deepcopy
from typing import Any

from arena.errors import InputError
from arena.league.config import LearnerConfig
from arena.league.opponents import Opponent


def expand_copies(written: dict[str, Any], learners: dict[str, LearnerConfig]) -> dict[str, Any]:
    """The `written` tables, with NAME as NAME_1, NAME_2 and so on. `learners` is the same tables, parsed."""
    families = {
        name: [f"{name}_{number}" for number in range(1, own.copies + 1)] if own.copies > 1 else [name]
        for name, own in learners.items()
    }
    for name, count in Counter(copy for family in families.values() for copy in family).items():
        if count > 1:
            raise InputError(f"learners: {name} is also the name of another learner's copy. Rename it.")
    expanded = {}
    for name, family in families.items():
        for copy in family:
            expanded[copy] = table = deepcopy(written[name])
            table.pop("copies", None)
            if "opponents" in table:
                table["opponents"] = _spread(learners[name].opponents, families, copy)
    return expanded


def _spread(opponents: dict[str, float], families: dict[str, list[str]], own: str) -> dict[str, float]:
    """An opponent that names a population is shared among its copies. A live copy does not meet itself."""
    weights: dict[str, float] = {}
    for text, weight in opponents.items():
        opponent = Opponent.parse(text)
        family = families.get(opponent.learner or "", [])
        others = [copy for copy in family if copy != own or opponent.kind != "learner"]
        shared = [f"{opponent.kind}:{copy}" for copy in others] or [text]
        for key in shared:
            weights[key] = weights.get(key, 0) + weight / len(shared)
    return weights
