"""The table of algorithms' names."""

import inspect
from typing import Any

from arena.errors import InputError
from arena.learn.alphazero import AlphaZero
from arena.learn.dqn import DQN
from arena.learn.learner import Learner
from arena.learn.ppo import PPO
from arena.nn.architecture import Architecture
from arena.nn.encoders.encoder import Task
from arena.user_code.loading import import_named

BUILT_IN: dict[str, type[Learner]] = {"ppo": PPO, "dqn": DQN, "alphazero": AlphaZero}
USUAL_ALGORITHM = "ppo"


def find_algorithm(name: str) -> type[Learner]:
    """A built-in one's name, `FILE.py:CLASS` or `MODULE:CLASS`."""
    found = BUILT_IN.get(name) or import_named(name)
    if not (isinstance(found, type) and issubclass(found, Learner)):
        raise InputError(f"{name} must be a subclass of arena.PPO, arena.DQN or arena.Learner.")
    if inspect.isabstract(found):
        raise InputError(f"{name} must define {' and '.join(sorted(found.__abstractmethods__))}.")
    if not issubclass(found.Settings, _nearest_built_in(found).Settings):
        raise InputError(f"{name}'s Settings must extend arena.{_nearest_built_in(found).__name__}.Settings.")
    return found


def default_keys(
    algorithm: type[Learner], task: Task, network: Architecture, taught: bool, mixes: bool, untrained: bool
) -> dict[str, Any]:
    """Its `defaults`, but for any setting to which a subclass has given a default of its own."""
    setup, fields = algorithm.league_setup, algorithm.Settings.model_fields
    table = setup.defaults(task.spec, task.role, network.encoder_class)
    for tables in (
        setup.defaults_for_the_view(task),
        setup.defaults_for_an_equilibrium(task.spec) if mixes else {},
    ):
        table |= {
            key: value if key == "opponents" else table.get(key, {}) | value for key, value in tables.items()
        }
    settings = table.get("settings", {}) | dict(setup.settings_after_imitation if taught else {})
    if algorithm in BUILT_IN.values() and untrained and not mixes:
        settings = setup.settings_for_plain_training(task, network) | settings
    inherited = _nearest_built_in(algorithm).Settings.model_fields
    changed = [key for key in inherited if fields[key].default != inherited[key].default]
    return table | {"settings": {key: value for key, value in settings.items() if key not in changed}}


def _nearest_built_in(algorithm: type[Learner]) -> type[Learner]:
    return next((base for base in BUILT_IN.values() if issubclass(algorithm, base)), Learner)
