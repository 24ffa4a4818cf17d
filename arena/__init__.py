"""A multi-agent self-play arena.

The names below, and `arena.game`, are the public API. They load on first use, as torch is slow to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

from arena.errors import InputError

if TYPE_CHECKING:
    from arena.league.launch import train
    from arena.rating.elo import rate
    from arena.runs.resolve import load
    from arena.sim.envs import make

__all__ = ["InputError", "load", "make", "rate", "train"]

_HOMES = {"load": "runs.resolve", "make": "sim.envs", "rate": "rating.elo", "train": "league.launch"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'arena' has no attribute '{name}'")
    return getattr(import_module(f"arena.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


# Runs now if PettingZoo is already imported, and otherwise when it is.
register_post_import_hook("arena.sim.catalogue:register_games", "pettingzoo")
