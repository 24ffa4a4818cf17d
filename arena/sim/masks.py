"""Reading the legal actions, in each form that envs give them. Exports copy this file: keep to NumPy."""

from typing import Any, Literal

import numpy as np

MASK = "action_mask"
LEGAL_MOVES = ("valid_actions", "legal_actions", "legal_moves", "valid_moves", "available_actions")
"""Keys of an info that list the legal actions of a Discrete space, or that hold its mask."""

MaskSource = Literal["info", "action_masks()"]


def given_mask(observation: Any, info: Any) -> Any:
    if hasattr(observation, "keys") and MASK in observation:
        return observation[MASK]
    return info.get(MASK) if info else None


def find_mask(choices: list[dict[str, Any]], observation: Any, info: Any) -> Any:
    """None if there is none. `choices` is the action space's `Actions.mask_layout`."""
    mask = given_mask(observation, info)
    if mask is None and info and len(choices) == 1 and choices[0]["start"] is not None:
        for key in LEGAL_MOVES:
            if key in info and (mask := _from_list(key, info[key], choices[0])) is not None:
                break
    return mask


def require_mask(source: MaskSource | None, mask: Any, info: Any) -> None:
    """For a policy whose env keeps the mask apart from the observation. An info may leave it out."""
    if source and mask is None and (info is None or source != "info"):
        given = "info=info" if source == "info" else 'info={"action_mask": env.action_masks()}'
        raise ValueError(f"this policy's env gives the legal actions in {source}, so pass {given}.")


def read_mask(choices: list[dict[str, Any]], mask: Any) -> Any:
    """Every choice's flags end to end: from those, or from a mask as `Space.sample` takes it."""
    count = sum(choice["flags"] for choice in choices)
    if mask is None or not count:
        return np.ones(count, bool)
    by_part = choices[0]["path"] and (
        hasattr(mask, "keys") or (isinstance(mask, (tuple, list)) and not np.isscalar(mask[0]))
    )
    try:
        if by_part:
            flags = np.concatenate([_flags_at(choice, mask) for choice in choices])
        else:
            flags = _flags(mask, count, is_binary=choices[0]["is_binary"] and not choices[0]["path"])
    except (LookupError, TypeError):
        raise ValueError("has an action mask that lacks a part of its actions") from None
    if flags.size != count:
        raise ValueError(f"has an action mask of {flags.size} flags, where its actions need {count}")
    return flags.astype(bool)


def _from_list(key: str, listed: Any, choice: dict[str, Any]) -> Any:
    """None unless it holds whole numbers: an env's own move objects say nothing of its actions."""
    count, start = choice["flags"], choice["start"]
    try:
        numbers = np.asarray(listed if isinstance(listed, np.ndarray) else list(listed))
    except (TypeError, ValueError):
        return None
    if numbers.ndim != 1 or numbers.dtype.kind not in "biuf":
        return None
    are_flags = len(numbers) == count and ((numbers == 0) | (numbers == 1)).all()
    if are_flags and (
        numbers.dtype.kind not in "iu" or set(numbers.tolist()) != set(range(start, start + count))
    ):
        return numbers != 0
    mask = np.isin(np.arange(start, start + count), numbers)
    if mask.sum() != len(set(numbers.tolist())):
        raise ValueError(f"has {key} in its info that are not all from {start} to {start + count - 1}")
    return mask


def _flags_at(choice: dict[str, Any], mask: Any) -> Any:
    for key in choice["path"]:
        mask = None if mask is None else mask[key]
    return np.ones(choice["flags"]) if mask is None else _flags(mask, choice["flags"], choice["is_binary"])


def _flags(mask: Any, count: int, is_binary: bool) -> Any:
    flags = _flat(mask)
    if is_binary and 2 * flags.size == count:
        return np.stack([flags != 1, flags != 0], axis=1).ravel()  # 0 and 1 fix a bit, and 2 frees it
    return flags


def _flat(mask: Any) -> Any:
    if isinstance(mask, (tuple, list)) and np.iterable(mask[0] if mask else None):
        return np.concatenate([_flat(part) for part in mask])
    return np.ravel(mask)
