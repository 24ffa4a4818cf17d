"""Finding envs whose instances share their state, so that one match would corrupt another."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from arena.errors import GameError
from arena.sim.outside.adapters import Adapter
from arena.sim.outside.layout import Layout
from arena.sim.outside.recipe import Recipe, discard
from arena.sim.spaces import leaves, without_mask

TICKS = 16


def require_own_state(recipe: Recipe, layout: Layout) -> None:
    """An env that plays a seed alike twice must also do so while another instance plays beside it."""

    def play(disturbed: bool) -> list[bytes]:
        env, other = (recipe.make(layout.training_mode) for _ in range(2))
        beside, trace = _ticks(other, layout, seed=1), []
        try:
            with _global_chance_kept():
                random.seed(0)
                np.random.seed(0)
                for tick in islice(_ticks(env, layout, seed=0), TICKS):
                    trace.append(tick)
                    if disturbed:
                        with _global_chance_kept():
                            next(beside)
        except GameError:
            raise
        except Exception as error:  # alone, it is met again in play, where its step and seed are known
            trace.append(repr(type(error)).encode())
        for adapter in (env, other):
            discard(adapter.env)
        return trace

    alone = play(disturbed=False)
    if alone != play(disturbed=True) and all(alone == play(disturbed=False) for _ in range(2)):
        kind = type(recipe.make(None).env.unwrapped)
        suspects = [
            f"{base.__name__}.{name}"
            for base in kind.__mro__
            if base.__module__ == kind.__module__
            for name, value in vars(base).items()
            if isinstance(value, list | dict | set | np.ndarray)
            and name not in ("metadata", "possible_agents")
            if not name.startswith("__")
        ]
        listed = f" ({', '.join(suspects)})" if suspects else ""
        raise GameError(
            "its instances have shared state: a match plays differently while another runs beside it. "
            f"Look for a class attribute{listed}, a global or a "
            "default argument that play changes, and create it in __init__ or reset instead"
        )


def _ticks(adapter: Adapter, layout: Layout, seed: int) -> Iterator[bytes]:
    """What the movers see and everyone is paid under random play, one match after another."""
    chance = np.random.default_rng(seed)
    tick = adapter.reset(seed)
    while True:
        actions, seen = {}, [np.asarray(reward, np.float64) for reward in tick.rewards.values()]
        for agent, (observation, info) in tick.movers.items():
            seat = layout.agents.index(agent)
            seat_actions = layout.actions[seat]
            mask = seat_actions.read_mask(seat_actions.find_mask(observation, info))
            seen += [leaf.read(without_mask(observation)) for leaf in leaves(layout.observations[seat])]
            draws = chance.random((1, seat_actions.width))
            actions[agent] = seat_actions.decode(seat_actions.at_random(mask[None], draws)[0])
        yield b"".join(part.tobytes() for part in seen)
        tick = adapter.step(actions) if actions else adapter.reset(int(chance.integers(2**31)))


@contextmanager
def _global_chance_kept() -> Iterator[None]:
    """Envs that draw from the global generators share those, which spoils no match."""
    torch: Any = sys.modules.get("torch")
    states = random.getstate(), np.random.get_state(), torch and torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
        if torch:
            torch.set_rng_state(states[2])
