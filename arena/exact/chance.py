"""Every outcome of the draws in compiled rules, with its probability.

The rules are compiled with a `random_below` that follows a script, and notes the bound of the first draw
past its end. Scripts grow a draw at a time, until the rules ask for no more.

Rules that draw again until they like the result have endless scripts. A script that behaves as a shorter
start of itself does, whatever is drawn next, has come back to that point. The loop is then solved for.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from arena.exact.positions import Floats, Indices, TooLarge
from arena.game import Match, random_below
from arena.game.chance import LOW_32, scramble
from arena.sim.compiled.backends import CheckedCpu, RulesBackend
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.hashing import Hashes, row_hashes

MOST_DRAWS = 60  # in one call of the rules
NEGLIGIBLE = 1e-13  # a chance
# Random continuations on which two scripts must agree, to count as the same point. Many scripts get fewer.
MOST_PROBES, FEWEST_PROBES, PROBES_IN_ALL = 256, 12, 2**17
ROWS_AT_ONCE = 2**15
NONE = -1

Words = NDArray[np.int64]
"""(rows, words): records."""
Run = Callable[[RulesBackend, NDArray[Any], Words, Indices], NDArray[Any]]
"""Runs rules on scripted records, which are also given as plain words, with the origin of each.

It returns a row for each, which is the outcome.
"""


def scripted_below(match: Match, bound: int) -> int:
    if bound <= 1:
        return 0
    past_the_end = match._drawn - match._scripted
    match._drawn += 1
    if past_the_end < 0:
        return np.int64(match._script[match._drawn - 1])  # type: ignore[return-value]
    if past_the_end == 0:
        match._next_bound = bound
    return (scramble(scramble(match._probe + 1) ^ (past_the_end & LOW_32)) * bound) >> 32


class Scripted(CheckedCpu):
    cache_name = "scripted draws"
    stand_ins = ((random_below, scripted_below),)


class Outcomes(NamedTuple):
    origins: Indices
    chances: Floats
    rows: NDArray[Any]


class Scripts(NamedTuple):
    origins: Indices
    draws: NDArray[np.int32]
    """(scripts, length)"""

    def take(self, which: Any) -> "Scripts":
        return Scripts(self.origins[which], self.draws[which])


class Chance:
    def __init__(self, spec: CompiledSpec) -> None:
        self._spec = spec
        extra = dict.fromkeys(["_drawn", "_scripted", "_next_bound", "_probe"], np.int64)
        fields = [(name, spec.dtype[name]) for name in spec.dtype.names or ()]
        self._dtype = np.dtype([*fields, *extra.items(), ("_script", (np.int32, MOST_DRAWS))], align=True)

    @cached_property
    def _backend(self) -> Scripted:
        return Scripted((self._dtype, *self._spec.layout[1:]))

    def outcomes(self, run: Run, records: Words, most: int) -> Outcomes:
        """The distinct outcomes for each record. `TooLarge` if it takes over `most` scripts."""
        scripts = Scripts(np.arange(len(records)), np.empty((len(records), 0), np.int32))
        parents, shares = np.full(len(records), NONE), np.ones(len(records))
        flow, finished, count = _Flow(), [], 0
        while len(scripts.origins):
            if (count := count + len(scripts.origins)) > most or scripts.draws.shape[1] > MOST_DRAWS:
                raise TooLarge
            rows, bounds, signatures = self._follow(run, records, scripts, np.zeros_like(scripts.origins))
            ended = bounds == 0
            finished.append((scripts.origins[ended], parents[ended], shares[ended], rows[ended]))

            earlier, lengths = flow.alike_before(parents, signatures, scripts.draws.shape[1])
            for length in np.unique(lengths[~ended & (earlier != NONE)]).tolist():
                suspects = np.flatnonzero(~ended & (earlier != NONE) & (lengths == length))
                earlier[suspects[~self._loops(run, records, scripts.take(suspects), length)]] = NONE
            looped = ~ended & (earlier != NONE)
            flow.add_edges(parents[looped], earlier[looped], shares[looped])

            grown = np.flatnonzero(~ended & ~looped & (flow.reach(parents) * shares > NEGLIGIBLE))
            points, bounds = flow.add_points(parents[grown], shares[grown], signatures[grown]), bounds[grown]
            if count + bounds.sum() > most:
                raise TooLarge
            draws = np.arange(bounds.sum()) - np.repeat(bounds.cumsum() - bounds, bounds)
            before = scripts.take(np.repeat(grown, bounds))
            scripts = Scripts(before.origins, np.column_stack([before.draws, draws]).astype(np.int32))
            parents, shares = np.repeat(points, bounds), np.repeat(1 / bounds, bounds)

        origins, parents, shares, rows = map(np.concatenate, zip(*finished, strict=True))
        _, firsts, kinds = np.unique(row_hashes(origins, rows), return_index=True, return_inverse=True)
        chances = np.bincount(kinds, flow.visits()[parents] * shares).astype(np.float64)
        return Outcomes(origins[firsts], chances, rows[firsts])

    def _loops(self, run: Run, records: Words, scripts: Scripts, length: int) -> NDArray[np.bool_]:
        """Whether each script behaves as its first `length` draws do."""
        count, found = len(scripts.origins), []
        each = min(max(PROBES_IN_ALL // count, FEWEST_PROBES), MOST_PROBES)
        for which in np.array_split(np.arange(count), -(-count * each // ROWS_AT_ONCE)):
            origins, draws = scripts.take(which.repeat(each))
            probes = 1 + np.arange(len(origins)) % each
            whole = self._follow(run, records, Scripts(origins, draws), probes)[2]
            start = self._follow(run, records, Scripts(origins, draws[:, :length]), probes)[2]
            found.append((whole == start).reshape(-1, each).all(1))
        return np.concatenate(found)

    def _follow(
        self, run: Run, records: Words, scripts: Scripts, probes: Indices
    ) -> tuple[NDArray[Any], Indices, Hashes]:
        """Each script's outcome, the bound of the next draw or 0, and a hash of all that followed it."""
        parts, length = [], scripts.draws.shape[1]
        for first in range(0, len(probes), ROWS_AT_ONCE):
            batch = slice(first, first + ROWS_AT_ONCE)
            origins, draws = scripts.take(batch)
            matches = np.zeros(len(origins), self._dtype)
            words = matches.view(np.int64).reshape(len(origins), -1)[:, : records.shape[1]]
            words[:], matches["_script"][:, :length] = records[origins], draws
            matches["_scripted"], matches["_probe"] = length, probes[batch]
            rows, bounds = run(self._backend, matches, words, origins).copy(), matches["_next_bound"].copy()
            parts.append((rows, bounds, row_hashes(rows, bounds, matches["_drawn"] - length)))
        rows, bounds, signatures = map(np.concatenate, zip(*parts, strict=True))
        return rows, bounds, signatures


class _Flow:
    """The points at which the rules draw, and the chance of going from one to another.

    Each array has a last entry for NONE, which stands for the call itself.
    """

    def __init__(self) -> None:
        self._parents, self._reach = np.array([NONE]), np.ones(1)
        self._signatures = np.zeros(1, np.uint64)
        self._edges: list[tuple[Indices, Indices, Floats]] = []
        self._has_loops = False

    def add_points(self, parents: Indices, shares: Floats, signatures: Hashes) -> Indices:
        points = len(self._parents) - 1 + np.arange(len(parents))
        self._reach = np.insert(self._reach, -1, self._reach[parents] * shares)
        self._parents = np.insert(self._parents, -1, parents)
        self._signatures = np.insert(self._signatures, -1, signatures)
        self._edges.append((parents, points, shares))
        return points

    def add_edges(self, sources: Indices, targets: Indices, shares: Floats) -> None:
        self._edges.append((sources, targets, shares))
        self._has_loops |= bool(len(sources))

    def reach(self, points: Indices) -> Floats:
        """The chance of coming to each without a loop."""
        return self._reach[points]

    def alike_before(self, parents: Indices, signatures: Hashes, length: int) -> tuple[Indices, Indices]:
        """For scripts of that length: the earliest point on the way with the same signature, and its own."""
        found, lengths = np.full((2, len(parents)), NONE)
        for shorter in reversed(range(length)):
            alike = self._signatures[parents] == signatures
            found[alike], lengths[alike] = parents[alike], shorter
            parents = self._parents[parents]
        return found, lengths

    def visits(self) -> Floats:
        """How often each point is come to, on average."""
        if not self._has_loops:
            return self._reach
        count = len(self._parents)
        sources, targets, shares = map(np.concatenate, zip(*self._edges, strict=True))
        steps = scipy.sparse.csc_array((shares, (targets % count, sources % count)), shape=(count, count))
        staying = scipy.sparse.eye_array(count, format="csc")
        return np.asarray(scipy.sparse.linalg.spsolve(staying - steps, 1.0 * (np.arange(count) == count - 1)))
