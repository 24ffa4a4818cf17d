"""A first look at an env: its seats, its spaces and how it draws."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from arena.draw.frames import Frame, Printout
from arena.errors import InputError
from arena.sim.actions import Actions
from arena.sim.masks import MaskSource, given_mask
from arena.sim.outside.adapters import Adapter, Tick
from arena.sim.outside.isolation import require_own_state
from arena.sim.outside.layout import Layout
from arena.sim.outside.recipe import Recipe, discard
from arena.sim.spaces import Space, leaves, without_mask, without_text

TEXT_CANVAS = (4.0, 3.0)


def survey(recipe: Recipe) -> Layout:
    adapter = recipe.make(None)
    spaces = adapter.spaces()
    observations, actions, pictures, text_fields = [], [], False, list[str]()
    for agent, (observation_space, action_space) in spaces.items():
        try:
            numbers, texts = without_text(without_mask(observation_space))
            observations.append(numbers)
            text_fields += [text for text in texts if text not in text_fields]
            actions.append(Actions(action_space))
            pictures |= any(leaf.is_picture() and leaf.dtype == np.uint8 for leaf in leaves(observations[-1]))
        except InputError as error:
            raise InputError(f"{agent}: {error}") from None
    with warnings.catch_warnings(action="ignore"):  # about render modes that are only being tried
        first = adapter.reset(0)
        state = _state_space(adapter)
        mode, canvas, why_not = _filming(recipe, adapter)
    discard(adapter.env)
    # Some envs draw their pixel observations only while they render.
    training_mode = mode if pictures and mode == "rgb_array" else None
    layout = Layout(
        adapter.api,
        list(spaces),
        observations,
        actions,
        text_fields,
        state,
        training_mode,
        mode,
        canvas,
        why_not,
        _mask_source(adapter, first, dict(zip(spaces, actions, strict=True))),
    )
    require_own_state(recipe, layout)
    return layout


def shown(rendered: Any) -> Frame | Printout:
    if isinstance(rendered, str):
        return Printout(rendered)
    if np.ndim(rendered) not in (2, 3):
        raise ValueError(f"render() returned {rendered!r:.40}")
    return Frame.of(rendered)


def _mask_source(adapter: Adapter, first: Tick, actions: dict[Any, Actions]) -> MaskSource | None:
    for agent, (observation, info) in first.movers.items():
        if agent in actions and actions[agent].flags and given_mask(observation, None) is None:
            if adapter.asks_for_masks:
                return "action_masks()"
            with suppress(ValueError):  # it is met again in play, where its step and seed are known
                return None if actions[agent].find_mask(observation, info) is None else "info"
    return None


def _state_space(adapter: Adapter) -> Space | None:
    """Only if `state()` works and fits: wrappers often pass on a space that they do not serve."""
    try:
        space: Space = adapter.env.state_space
        for leaf in leaves(space):
            leaf.read(adapter.env.state())
    except Exception:
        return None
    return space


def _filming(recipe: Recipe, plain: Adapter) -> tuple[str | None, tuple[float, float] | None, str]:
    """The render mode to ask for, the canvas, and without one the reason."""
    offered = getattr(plain.env, "metadata", {}).get("render_modes") or ()
    modes: list[str | None] = [mode for mode in ("rgb_array", "ansi") if mode in offered]
    if getattr(plain.env, "render_mode", None) in ("rgb_array", "ansi"):
        modes.append(None)  # its factory has chosen, and may take no render_mode
    why_not = "its metadata lists neither 'rgb_array' nor 'ansi' among its render_modes"
    for mode in modes:
        try:
            adapter = recipe.make(mode)
            adapter.reset(0)
            first = shown(adapter.env.render())
            discard(adapter.env)
        except Exception as error:  # a game that cannot draw still trains
            why_not = f"with render_mode='{mode}', {type(error).__name__}: {str(error).rstrip('.'):.200}"
        else:
            return mode, first.image().size if isinstance(first, Frame) else TEXT_CANVAS, ""
    return None, None, why_not
