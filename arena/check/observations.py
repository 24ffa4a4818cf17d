"""Watching what seats see under random play."""

from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from arena.errors import GameError
from arena.sim.audit import audit, blame
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.random_play import RandomPlay
from arena.sim.simulator import Simulator
from arena.sim.spaces import Leaf, leaves
from arena.sim.spec import GameSpec

ROUNDING = 1e-5  # a float that is this little beyond its bound is on it


@dataclass
class Sight:
    """One part of one view, for one role."""

    leaf: Leaf
    first: np.ndarray | None = None
    varies: bool = False
    stray: GameError | None = None
    """The first value that was outside its space."""

    def take(self, sim: Simulator, part: np.ndarray, wanted: np.ndarray) -> None:
        seen = part[wanted]
        self.first = seen[0] if self.first is None else self.first
        self.varies = self.varies or bool((seen != self.first).any())
        low, high = self.leaf.bounds()
        slack = ROUNDING if self.leaf.dtype.kind == "f" else 0
        outside = (seen < low - slack) | (seen > high + slack)
        if outside.any() and self.stray is None:
            row, *place = np.argwhere(outside)[0].tolist()
            at = tuple(place)
            what = (
                f"has {self.leaf.name}{place or ''} = {seen[row][at]:.6g}, "
                f"outside its space's {low[at]:.6g} to {high[at]:.6g},"
            )
            self.stray = blame(sim, np.arange(len(wanted)) == np.flatnonzero(wanted)[row], what)


def watch(
    spec: GameSpec, matches: int, ticks: int, bots: Sequence[str], views: Collection[str] | None = None
) -> list[str]:
    """The faults that a learner could live with. Those that it could not are raised."""
    sights = {
        (role, view): [Sight(leaf) for leaf in leaves(space)]
        for role in spec.roles
        for view, space in spec.views(role).items()
        if views is None or view in views
    }
    moves_again: set[str] = set()
    with closing(make_simulator(spec, matches, CPU)) as sim:
        play, has_moved = RandomPlay(sim), np.zeros(sim.acting.numel(), np.bool_)
        for tick in range(ticks):
            masks = sim.legal(play.rows).numpy()
            for role, view, wanted, parts in play.observations(views):
                arrays, rows = [part.numpy() for part in parts], wanted.numpy()
                audit(sim, arrays, masks)
                for sight, array in zip(sights[role, view], arrays, strict=True) if rows.any() else ():
                    sight.take(sim, array, rows)
                moves_again |= {role} if (has_moved & rows).any() else set()
            has_moved |= sim.acting.flatten().numpy()
            if not spec.is_slow and spec.state_space is not None and views is None:
                sim.state()
            play.step(bots[tick % len(bots)])
            audit(sim, [], sim.legal(play.rows).numpy())
            if not spec.is_slow and tick % 4 == 0:
                sim.shapes(int(sim.over.int().argmax()))  # a finished match, if there is one
            has_moved &= ~sim.over.numpy().repeat(len(spec.seats))
            play.restart_finished()

    faults = [str(sight.stray) for watched in sights.values() for sight in watched if sight.stray]
    for (role, view), watched in sights.items():
        # A seat with one decision a match may rightly have nothing to see, but a picture is there to change.
        blind = role in moves_again and not any(sight.varies for sight in watched)
        for sight in watched:
            if sight.first is not None and not sight.varies and (blind or sight.leaf.is_picture()):
                seat = next(seat.name for seat in spec.seats if seat.role == role)
                kind = (
                    "constant"
                    if sight.first.any()
                    else "all black"
                    if sight.leaf.is_picture()
                    else "all zeros"
                )
                faults.append(
                    f"{spec.id}: {seat}'s {sight.leaf.name} ({view}) is {kind} from step 0 to {ticks}."
                )
    return faults
