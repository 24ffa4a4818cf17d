"""The side that holds the envs. It runs in each worker or, with no workers, in the run's own process."""

import pickle
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from arena.draw.frames import Shown
from arena.errors import GameError, InputError, Terminated
from arena.sim.outside.adapters import Adapter, Seen
from arena.sim.outside.layout import Block, Layout, Terms
from arena.sim.outside.recipe import Recipe, discard
from arena.sim.outside.slot import Slot
from arena.sim.outside.survey import survey
from arena.user_code.loading import users_traceback

BEATS, SEED, TICK = range(3)
"""Places in the pulse, which tells the parent what a worker was doing when it fell silent."""


class Host:
    """Each simulator has a `key`, under which this holds its share of that simulator's matches."""

    def __init__(self, game: str, recipe: Recipe, pulse: Any) -> None:
        self._game, self._recipe, self._pulse = game, recipe, pulse
        self._blocks: dict[int, tuple[Block, Terms]] = {}
        self._slots: dict[int, dict[int, Slot]] = {}
        self._modes: dict[Slot, str | None] = {}
        self._spare: dict[str | None, list[Adapter]] = defaultdict(list)

    def serve(self, request: str, *arguments: Any) -> Any:
        self._beat(-1, 0)
        try:
            return getattr(self, request)(*arguments)
        except InputError as error:
            if self._pulse[SEED] < 0:
                raise type(error)(f"{self._game}: {str(error).rstrip('.')}.") from None
            raise failure(self._game, self._pulse, str(error).rstrip("."), "") from None
        except Terminated:
            raise
        except (Exception, SystemExit) as error:
            what = f"the game raised {type(error).__name__}"
            raise failure(self._game, self._pulse, what, users_traceback(error)) from None

    def survey(self) -> Layout:
        return survey(self._recipe)

    def open(
        self, key: int, layout: Layout, terms: Terms, block: Any, share: range, filmed: Collection[int]
    ) -> None:
        """`block` is the block itself or, in a worker, its file."""
        block = Block(layout, terms, share.stop, block) if isinstance(block, Path) else block
        self._blocks[key], self._slots[key] = (block, terms), {}
        for match in share:
            self._beat(-1, 0)
            mode = layout.filming_mode if match in filmed else layout.training_mode
            spare = self._spare[mode] if terms.reuse else []
            slot = Slot(layout, terms, block, match, spare.pop() if spare else self._recipe.make(mode))
            self._slots[key][match], self._modes[slot] = slot, mode

    def restart(self, key: int) -> None:
        block, terms = self._blocks[key]
        seeds = block.arrays["seeds"].tolist()
        for match, slot in self._among(key, block.arrays["restart"]):
            self._beat(seeds[match], 0)
            if slot.used and not terms.reuse:
                discard(slot.adapter.env)
                slot.adapter = self._recipe.make(self._modes[slot])
            slot.restart(seeds[match])

    def step(self, key: int) -> None:
        arrays = self._blocks[key][0].arrays
        resigned = np.logical_or.reduce(arrays["resigned"], axis=1).tolist()
        playing = list(self._among(key, ~arrays["over"]))
        chosen = arrays["actions"][[match for match, _ in playing]].tolist()
        for (match, slot), actions in zip(playing, chosen, strict=True):
            self._beat(slot.seed, slot.tick + 1)
            (slot.step_after_forfeit if resigned[match] else slot.step)(actions)

    def limit(self, key: int, ticks: list[int]) -> None:
        for match, slot in self._slots[key].items():
            slot.max_ticks = min(slot.max_ticks, ticks[match])

    def write_state(self, key: int) -> None:
        for slot in self._slots[key].values():
            self._beat(slot.seed, slot.tick)
            slot.write_state()

    def seen(self, key: int, seats: list[tuple[int, int]]) -> dict[tuple[int, int], Seen]:
        slots = self._slots[key]
        return {(match, seat): _sendable(slots[match].seen[seat]) for match, seat in seats if match in slots}

    def picture(self, key: int, match: int, seat: int | None) -> list[Shown]:
        slot = self._slots[key][match]
        return slot.picture() if seat is None else slot.picture_for(seat)

    def action_names(self, key: int, match: int, seat: int) -> dict[int, str]:
        return self._slots[key][match].action_names(seat)

    def release(self, key: int) -> None:
        _, terms = self._blocks.pop(key)
        for slot in self._slots.pop(key).values():
            mode = self._modes.pop(slot)
            if terms.reuse:
                self._spare[mode].append(slot.adapter)
            else:
                discard(slot.adapter.env)

    def close(self) -> None:
        for key in list(self._blocks):
            self.release(key)
        while self._spare:
            for adapter in self._spare.popitem()[1]:
                discard(adapter.env)

    def _among(self, key: int, which: np.ndarray) -> Iterator[tuple[int, Slot]]:
        flags = which.tolist()
        return ((match, slot) for match, slot in self._slots[key].items() if flags[match])

    def _beat(self, seed: int, tick: int) -> None:
        pulse = self._pulse
        pulse[BEATS] += 1
        pulse[SEED], pulse[TICK] = seed, tick


def _sendable(seen: Seen) -> Seen:
    """An info may hold a lock or a surface, which cannot leave its process. Those become None."""
    observation, info = seen[0], dict.fromkeys(seen[1])
    for key, value in seen[1].items():
        with suppress(Exception):
            pickle.dumps(value)
            info[key] = value
    return observation, info


def failure(game: str, pulse: Any, what: str, detail: str) -> GameError:
    """The error for `what` happened, placed at the seed and tick that the pulse last recorded."""
    if pulse[SEED] < 0:
        message = f"{game}: {what} while it was being made or first reset, with seed 0.\n{detail}"
        return GameError(message.rstrip())
    return GameError.at(game, what, pulse[TICK], pulse[SEED], detail)
