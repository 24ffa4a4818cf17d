"""A multi-agent self-play arena.

The names below, and `arena.game`, are the public API. They load on first use, as torch is slow to import.
"""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

from arena.errors import InputError

if TYPE_CHECKING:
    from arena.evaluation.resolve import load
    from arena.league.callbacks import Callback
    from arena.league.launch import train
    from arena.learn.dqn import DQN
    from arena.learn.learner import Learner
    from arena.learn.ppo import PPO
    from arena.rating.elo import rate
    from arena.sim.envs import make

__all__ = ["DQN", "PPO", "Callback", "InputError", "Learner", "load", "make", "rate", "train"]

_MODULES = {
    "Callback": "league.callbacks",
    "DQN": "learn.dqn",
    "Learner": "learn.learner",
    "PPO": "learn.ppo",
    "load": "evaluation.resolve",
    "make": "sim.envs",
    "rate": "rating.elo",
    "train": "league.launch",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'arena' has no attribute '{name}'")
    return getattr(import_module(f"arena.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def _register_games(pettingzoo: Any) -> None:
    """Offer every installed game to `pettingzoo.make`, as 'arena/<id>'."""
    from arena.sim.catalogue import installed_games

    for game in installed_games():
        for api in ("parallel", "aec"):
            pettingzoo.register(api, f"arena/{game}", partial(_make, game, api))


def _make(game: str, api: str, **options: Any) -> Any:
    return __getattr__("make")(game, api=api, **options)


# Runs now if PettingZoo is already imported, and otherwise when it is.
register_post_import_hook(_register_games, "pettingzoo")
