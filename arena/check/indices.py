"""Checking the indices of any compiled rules, with the seat, the step and the seed of a bad one."""

import traceback
import warnings
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from arena.accel.index_checks import Located
from arena.errors import GameError, RulesFailed
from arena.sim.compiled.backends import CheckedCpu, KernelCall
from arena.sim.compiled.driver import Body
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.spec import GameSpec

ARENA = str(Path(__file__).parents[1])


def checking_indices(spec: GameSpec) -> AbstractContextManager[object]:
    return spec.through(partial(Guarded, spec)) if isinstance(spec, CompiledSpec) else nullcontext()


class Guarded(CheckedCpu):
    """The failing call is repeated in plain Python, from a copy that training could not afford."""

    def __init__(self, spec: GameSpec, layout: object) -> None:
        super().__init__(layout)
        self._spec = spec

    def launcher(self, body: Body, *arrays: Any) -> KernelCall:
        launch = super().launcher(body, *arrays)

        def guarded() -> None:
            before = arrays[0].copy()
            try:
                launch()
            except RulesFailed as error:
                arrays[0][:] = before
                raise self._located(body, arrays, error) from None

        return guarded

    def _located(self, body: Body, arrays: tuple[Any, ...], compiled: RulesFailed) -> GameError:
        matches, spec = arrays[0].view(np.recarray), self._spec
        for index in range(len(matches)):
            try:
                with warnings.catch_warnings(
                    action="ignore"
                ):  # NumPy's small integers warn where compiled ones widen
                    body(index, (matches, arrays[1].view(np.recarray), *arrays[2:]))
            except Exception as error:
                kind = IndexError if isinstance(compiled.__cause__, Located) else type(compiled.__cause__)
                if not isinstance(error, kind):
                    continue
                frames = [
                    entry for entry in traceback.walk_tb(error.__traceback__) if _is_the_games(entry[0])
                ]
                seats = [frame.f_locals.get("seat", -1) for frame, _ in frames]
                named = [spec.seats[seat].name for seat in seats if seat in range(len(spec.seats))]
                movers = [
                    seat.name for seat, acts in zip(spec.seats, matches[index].acting, strict=True) if acts
                ]
                who = f"for {named[-1]}" if named else f"with {', '.join(movers) or 'nobody'} to move"
                what = "a bad index" if isinstance(error, IndexError) else type(error).__name__
                lines = "".join(traceback.StackSummary.extract(iter(frames)).format())
                match = matches[index]
                return GameError.at(spec.id, f"{what} {who}", match.tick, match.seed, f"{lines}{error}")
        return compiled


def _is_the_games(frame: Any) -> bool:
    return not frame.f_code.co_filename.startswith((ARENA + "/", ARENA + "\\", str(Path(np.__file__).parent)))
