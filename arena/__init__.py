"""A multi-agent self-play arena.

The names below, and `arena.game`, are the public API. They load on first use, as torch is slow to import.
"""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

from arena.errors import InputError

if TYPE_CHECKING:
    from arena.api.agent import load as load
    from arena.api.contests import match as match
    from arena.api.contests import tournament as tournament
    from arena.api.ladder import ladder as ladder
    from arena.api.save import save as save
    from arena.api.train import exploit as exploit
    from arena.api.train import train as train
    from arena.api.vector import make_vec as make_vec
    from arena.api.watch import watch as watch
    from arena.league.callbacks import Callback as Callback
    from arena.learn.dqn import DQN as DQN
    from arena.learn.learner import Learner as Learner
    from arena.learn.ppo import PPO as PPO
    from arena.players.follower import Follower as Follower
    from arena.rating.elo import rate as rate
    from arena.sim.envs import make as make

_MODULES = {
    "Callback": "league.callbacks",
    "DQN": "learn.dqn",
    "Follower": "players.follower",
    "Learner": "learn.learner",
    "PPO": "learn.ppo",
    "exploit": "api.train",
    "ladder": "api.ladder",
    "load": "api.agent",
    "make": "sim.envs",
    "make_vec": "api.vector",
    "match": "api.contests",
    "rate": "rating.elo",
    "save": "api.save",
    "tournament": "api.contests",
    "train": "api.train",
    "watch": "api.watch",
}
__all__ = ["InputError", *_MODULES]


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
