"""Whether a layout's actions lie where it says, as far as the masks of random play can show."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.layouts import NOWHERE, LaidOutBox, layout_of
from arena.sim.random_play import RandomPlay
from arena.sim.spaces import leaves
from arena.sim.spec import GameSpec

MATCHES, TICKS = 8, 48
FEWEST_SURPRISES, TIMES_BETTER = 32, 4
TURNS: dict[str, Callable[[Any], Any]] = {
    "transposed": lambda cells: cells.T,
    "upside down": lambda cells: cells[::-1],
    "mirrored": lambda cells: cells[:, ::-1],
    "turned half round": lambda cells: cells[::-1, ::-1],
    "turned left": np.rot90,
    "turned right": lambda cells: np.rot90(cells, -1),
    "transposed the other way": lambda cells: cells[::-1, ::-1].T,
}


def layout_faults(spec: GameSpec) -> Iterator[str]:
    for (view, number, seat), samples in _samples(spec).items():
        leaf = leaves(spec.views(spec.seats[seat].role)[view])[number]
        box, (seen, legal) = layout_of(leaf), map(np.concatenate, zip(*samples, strict=True))
        if box and len(seen):
            find = _turned_grid if box.kind == "grid" else _action_on_an_absent_row
            if fault := find(box, seen.reshape(len(seen), len(box.actions), -1), legal):
                yield f"{spec.id}: in {view}, as {spec.seats[seat].name} sees it, {fault}"
                return


def _samples(spec: GameSpec) -> dict[tuple[str, int, int], list[Any]]:
    """By view, part and seat: what was seen, and what was legal."""
    placed = {
        (role, view): [n for n, box in enumerate(map(layout_of, leaves(space))) if box and box.actions.size]
        for role in spec.roles
        for view, space in spec.views(role).items()
    }
    found, seats = defaultdict(list), len(spec.seats)
    if not (views := {view for (_, view), numbers in placed.items() if numbers}) or not spec.most_flags:
        return {}
    with closing(make_simulator(spec, min(MATCHES, spec.most_matches), CPU)) as sim:
        play = RandomPlay(sim)
        for _ in range(TICKS):
            legal = sim.legal(play.rows).numpy()
            for role, view, wanted, parts in play.observations(views):
                for seat, number in ((seat, n) for seat in range(seats) for n in placed[role, view]):
                    rows = np.flatnonzero(wanted.numpy() & (play.rows.numpy() % seats == seat))
                    found[view, number, seat].append((parts[number].numpy()[rows], legal[rows]))
            play.step()
            play.restart_finished()
    return found


def _action_on_an_absent_row(box: LaidOutBox, seen: NDArray[Any], legal: NDArray[Any]) -> str | None:
    offered = legal[:, box.actions] & (box.actions != NOWHERE)
    for _, row, slot in np.argwhere(offered & ~seen.any(2, keepdims=True)):
        return (
            f"action {box.actions[row, slot]} is legal, but its row {row} is all zeros, which means absent. "
            "Mask the action, or give each present row a feature that is 1."
        )
    return None


def _turned_grid(box: LaidOutBox, seen: NDArray[Any], legal: NDArray[Any]) -> str | None:
    """What a cell holds mostly says whether its actions are legal. No other cell may say so far better."""
    _, contents = np.unique(seen.reshape(-1, seen.shape[2]), axis=0, return_inverse=True)

    def surprises(cells: NDArray[np.int64]) -> int:
        count = 0
        for actions in box.actions.T:
            kinds = contents.reshape(len(seen), -1)[:, cells.ravel()[actions != NOWHERE]]
            flags = legal[:, actions[actions != NOWHERE]]
            allowed = np.bincount(kinds.ravel(), flags.ravel())
            count += int(np.minimum(allowed, np.bincount(kinds.ravel()) - allowed).sum())
        return count

    cells = np.arange(len(box.actions)).reshape(box.shape[:2])
    declared = surprises(cells)
    for name, turn in TURNS.items():
        fits = turn(cells).shape == cells.shape
        if fits and declared >= FEWEST_SURPRISES and TIMES_BETTER * surprises(turn(cells)) < declared:
            return (
                f"the legal actions fit the board {name}, and not as the Grid places them. "
                "Each cell must stay where its action is, for every seat."
            )
    return None
