"""Where outside envs come from: the two libraries' registries, or a user's factory."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from arena.errors import InputError
from arena.user_code.loading import import_named

GYMNASIUM, OPENSPIEL = "gym:", "spiel:"


class Source(NamedTuple):
    id: str
    """With its version, if it has one."""
    factory: Callable[..., Any]
    """It can be sent to a worker."""


def from_gymnasium(game: str) -> Source:
    """`gym:ID`, or `gym:module:ID` for one that the module registers."""
    import gymnasium
    from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

    module, _, name = game.removeprefix(GYMNASIUM).rpartition(":")
    try:
        if module:
            import_module(module)
        namespace, bare, version = parse_env_id(name)
    except (ImportError, gymnasium.error.Error) as error:
        raise InputError(f"cannot open {game}: {error}") from None
    name = get_env_id(namespace, bare, find_highest_version(namespace, bare) if version is None else version)
    if name not in gymnasium.registry:
        refuse(game, [])
    return Source(GYMNASIUM + name, partial(gymnasium.make, gymnasium.spec(name), disable_env_checker=True))


def from_openspiel(game: str) -> Source:
    if find_spec("pyspiel") is None:
        raise InputError(
            f'{game} needs the `open-spiel` extra: pip install ".[open-spiel]" in Arena\'s folder.'
        )
    from arena.sim.outside.spiel_env import SpielEnv

    return Source(game, partial(SpielEnv, game.removeprefix(OPENSPIEL)))


def from_pettingzoo(game: str) -> Source | None:
    """Its parallel form if it has one: then all the seats decide in one tick."""
    import pettingzoo
    from pettingzoo.env_registry.exceptions import PettingZooRegistryError, VersionNotFound

    if game.startswith("mpe/"):
        if find_spec("mpe2") is None:
            raise InputError(f"{game} comes with another package: pip install mpe2")
        import_module("mpe2")
    other_version = None
    for api in ("parallel", "aec"):
        try:
            spec = pettingzoo.spec(api, game)
        except VersionNotFound as error:
            other_version = error
        except PettingZooRegistryError:
            continue
        else:
            return Source(spec.id, partial(pettingzoo.make, api, spec))
    if other_version:
        raise InputError(f"{other_version}.")
    return None


def refuse(game: str, installed: list[str]) -> NoReturn:
    """For an id that nobody has. The libraries have too many to list."""
    import gymnasium
    import pettingzoo

    theirs = [*pettingzoo.aec_registry, *(GYMNASIUM + name for name in gymnasium.registry)]
    by_last_word = {
        re.split("[/:]", name)[-1].lower(): name for name in reversed(theirs) if not name.startswith("arena/")
    }
    nearest = get_close_matches(game.rpartition("/")[2].lower(), [*installed, *by_last_word], n=1, cutoff=0.5)
    hint = f" Did you mean '{by_last_word.get(nearest[0], nearest[0])}'?" if nearest else ""
    raise InputError(
        f"unknown game '{game}'.{hint} Choose from: {''.join(f'{name}, ' for name in installed)}"
        "a PettingZoo id such as "
        "classic/connect_four-v3, gym:ID, spiel:NAME, FILE.py:NAME or MODULE:NAME."
    )


def from_code(reference: str, found: Any) -> Source:
    """The id leaves the folder out, so that a policy still fits when the file has moved."""
    if not callable(found):
        raise InputError(
            f"{reference} is a {type(found).__name__}, not an arena.game.Game, an env's class, "
            "or a function that makes an env. Every match needs an env of its own."
        )
    source, _, name = reference.rpartition(":")
    if not source.endswith(".py"):
        return Source(reference, found)
    path = Path(source).expanduser().resolve()
    return Source(f"{path.name}:{name}", _FromFile(f"{path}:{name}", found))


class _FromFile:
    """A file's module has no name that a worker could import, so the worker runs the file itself."""

    def __init__(self, reference: str, found: Any = None) -> None:
        self._reference = reference
        self._factory = cache(lambda: found or import_named(reference))

    def __reduce__(self) -> tuple[Any, ...]:
        return _FromFile, (self._reference,)

    def __call__(self, **options: Any) -> Any:
        return self._factory()(**options)
