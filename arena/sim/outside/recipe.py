"""Making an env, with its options and wrappers, and letting go of it."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import gymnasium
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.env_registry.exceptions import FailedToImport
from pettingzoo.utils import wrappers
from pettingzoo.utils.conversions import aec_to_parallel_wrapper

from arena.errors import InputError, unknown
from arena.patching import replaced
from arena.sim.arrangement import Named
from arena.sim.outside.adapters import Adapter, Parallel, Turns, require_seeded_reset
from arena.sim.outside.gym_adapters import adapter_for

GUARDS = (
    wrappers.OrderEnforcingWrapper,
    wrappers.AssertOutOfBoundsWrapper,
    wrappers.ClipOutOfBoundsWrapper,
    wrappers.TerminateIllegalWrapper,
)


@dataclass(frozen=True)
class Recipe:
    factory: Callable[..., Any]
    options: Mapping[str, Any]
    wrappers: Sequence[Named]

    def make(self, render_mode: str | None) -> Adapter:
        return self._adapter(self._env(render_mode))

    @cached_property
    def _adapter(self) -> Callable[[Any], Adapter]:
        env = self._env(None)
        if not isinstance(env, ParallelEnv | AECEnv | gymnasium.Env):
            raise InputError(
                f"the factory returned a {type(env).__name__}, "
                "not a PettingZoo ParallelEnv or AECEnv, or a Gymnasium Env."
            )
        require_seeded_reset(env)
        of_pettingzoo = Turns if isinstance(env, AECEnv) else Parallel
        adapter = adapter_for(env) if isinstance(env, gymnasium.Env) else of_pettingzoo
        discard(env)
        return adapter

    def _options_are_at_fault(self) -> bool:
        """They do not fit the factory's signature or, if it passes them on, it works without them."""
        try:
            inspect.signature(self.factory).bind(**self.options)
        except TypeError:
            return True
        with suppress(Exception):
            discard(self.factory())
            return bool(self.options)
        return False

    def _env(self, render_mode: str | None) -> Any:
        try:
            env = self.factory(**{**self.options, **({"render_mode": render_mode} if render_mode else {})})
        except (FailedToImport, gymnasium.error.DependencyNotInstalled) as error:
            raise InputError(f"{error} ({error.__cause__})") from None
        except TypeError as error:
            if self._options_are_at_fault():
                raise InputError(f"the options do not fit the env: {error}.") from None
            raise
        env = env if self.wrappers else _without_guards(env)
        for wrapper in self.wrappers:
            env = _wrap(env, wrapper)
        return env


def discard(env: Any) -> None:
    """Many envs close by quitting pygame, which would break their neighbours and any window."""
    pygame = sys.modules.get("pygame")
    with replaced(vars(pygame), "quit", lambda: None) if pygame else nullcontext(), suppress(Exception):
        env.close()


def _without_guards(env: Any) -> Any:
    """Arena checks order, range and legality itself. PettingZoo's checks cost a third of a step."""
    if type(env) is aec_to_parallel_wrapper:
        env.aec_env = _without_guards(env.aec_env)
        env.aec_env.last = partial(env.aec_env.last, observe=False)  # the conversion throws that one away
    while type(env) in GUARDS:
        env = env.env
    return env


def _wrap(env: Any, wrapper: Named) -> Any:
    """Only the libraries' own wrappers can be named, so that a stored league names no other code."""
    libraries = ["gymnasium.wrappers"] if isinstance(env, gymnasium.Env) else ["pettingzoo.utils.wrappers"]
    libraries += ["supersuit"] if find_spec("supersuit") else []
    known: dict[str, Any] = {
        name: value
        for library in libraries
        for name, value in vars(import_module(library)).items()
        if (inspect.isclass(value) or inspect.isfunction(value)) and not name.startswith("_")
    }
    name = wrapper.name.rpartition(".")[2]
    if name not in known:
        raise unknown("wrapper", wrapper.name, sorted(known))
    # TOML has no tuples, which is what wrappers take shapes as.
    options = {
        key: tuple(value) if isinstance(value, list) else value for key, value in wrapper.options.items()
    }
    try:
        return known[name](env, **options)
    except Exception as error:  # they refuse by assertions and by errors of every kind
        raise InputError(
            f"the wrapper {name} does not fit this {type(env).__name__}: {error!r}. Check its options, and "
            "that it is for this API. Most need Box observations; a learner's grey, resize and frames do not."
        ) from None
