"""What the leader has found out about an outside env, for the other ranks to take as it is.

Random play of their own might show them something else. And an env that the leader's script registered is
unknown to a process in which that script has not run.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arena.sim.outside.sources import Source
    from arena.sim.outside.spec import Sample


@dataclass(frozen=True)
class Handover:
    sources: dict[str, Source] = field(default_factory=dict)
    """By the game's name in the league."""
    samples: dict[str, Sample] = field(default_factory=dict)
    """By the `key` of the options."""

    @staticmethod
    def key(options: Mapping[str, Any]) -> str:
        return json.dumps(options, sort_keys=True)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Handover | None] = ContextVar("handover", default=None)


def handed_over() -> Handover:
    return _current.get() or Handover()
