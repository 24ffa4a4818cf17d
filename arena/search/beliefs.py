"""The deals that a seat should think likely, given how its rivals have played: a particle filter.

A particle is a copy of the match. It is played on by the policies, and counts only while it shows the seat
what the real match does. The real match is read through the seat's views and `resample` alone, so a rival's
hidden card or hidden move cannot reach the search.
"""

from typing import NamedTuple

import numpy as np
import torch

from arena.search.playouts import Flags, Floats, Integers, Playouts, Words, drawn
from arena.sim.compiled.simulator import CompiledSimulator
from arena.sim.information import resamples_idle_seats

SURPRISE = 0.02  # the share of a rival's moves that are taken to be at random, since its policy may differ
FEWEST_ORIGINS = 6.0  # independent deals that the particles must still be worth, or they are dealt afresh
SPARE = 4  # times as many are kept between a seat's turns, when none can be checked
USUAL_BRANCHES = 16  # where a move has more, fewer particles are kept to branch on it
MOST_TICKS = 64  # that particles are played on, to catch up with the match


class Particles(NamedTuple):
    """They are in order of their owners."""

    words: Words
    owners: Integers
    """Which of the deciding rows each is for."""
    origins: Integers
    """Which of its owner's deals each is descended from."""
    weights: Floats

    def take(self, which: Integers) -> "Particles":
        return Particles._make(column[which] for column in self)

    def thinned(self, count: int, random: np.random.Generator) -> "Particles":
        """That many for each owner, of equal weight, by systematic resampling."""
        owners, places = np.unique(self.owners, return_inverse=True)
        edges = (self.weights / np.bincount(places, self.weights)[places]).cumsum()
        marks = np.arange(len(owners))[:, None] + (np.arange(count) + random.random((len(owners), 1))) / count
        firsts, lasts = (self.owners.searchsorted(owners, side)[:, None] for side in ("left", "right"))
        chosen = edges.searchsorted(marks).clip(firsts, lasts - 1).ravel()
        return self.take(chosen)._replace(weights=np.ones(len(chosen)))


def _joined(parts: list[Particles]) -> Particles:
    joined = Particles._make(map(np.concatenate, zip(*parts, strict=True)))
    return joined.take(joined.owners.argsort(stable=True))


class Beliefs:
    """Between turns, a seat's particles lie in the simulator's notes."""

    def __init__(self, playouts: Playouts, count: int) -> None:
        self._playouts, self._count = playouts, count

    def deals(self, sim: CompiledSimulator, rows: Integers, random: np.random.Generator) -> Words:
        """(rows, count, words), all equally likely."""
        playouts, count = self._playouts, self._count
        matches, seats = np.divmod(rows, len(sim.spec.seats))
        real, note = sim.words(matches), self._note(sim)
        particles, remembered = self._earlier(note[rows], real, seats, random)
        particles = self._caught_up(particles, remembered, real, seats, random)
        shown = playouts.sights(particles.words, seats[particles.owners])
        particles = particles.take(np.flatnonzero(shown == playouts.sights(real, seats)[particles.owners]))

        origins = particles.owners * count + particles.origins
        shares = np.bincount(origins, particles.weights, len(rows) * count).reshape(len(rows), count)
        enough = shares.sum(1) ** 2 > FEWEST_ORIGINS * np.square(shares).sum(1)
        kept = particles.take(np.flatnonzero(enough[particles.owners])).thinned(count, random)
        afresh = self._dealt(real, seats, np.flatnonzero(~enough), random)
        for which, part in ((enough, kept), (~enough, afresh)):
            note[rows[which]] = np.column_stack([part.words, 1 + part.origins]).reshape(-1, *note.shape[1:])
        return note[rows, :, :-1]

    def _note(self, sim: CompiledSimulator) -> Words:
        """(rows, count, words + 1): each particle, and then its origin from 1. Zeros before a first turn."""
        if (key := f"beliefs {self._count}") not in sim.notes:
            shape = sim.acting.numel(), self._count, sim.spec.dtype.itemsize // 8 + 1
            sim.notes[key] = torch.zeros(shape, dtype=torch.int64)
        return sim.notes[key].numpy()

    def _dealt(
        self, words: Words, seats: Integers, owners: Integers, random: np.random.Generator
    ) -> Particles:
        owners = owners.repeat(self._count)
        seeds = random.integers(2**62, size=len(owners))
        dealt = self._playouts.resampled(words[owners], seats[owners], seeds)
        return Particles(dealt, owners, np.arange(len(owners)) % self._count, np.ones(len(owners)))

    def _earlier(
        self, noted: Words, real: Words, seats: Integers, random: np.random.Generator
    ) -> tuple[Particles, Flags]:
        """Those of each seat's last turn or else of the start. Then which owners have had such a turn."""
        playouts, remembered = self._playouts, noted[:, 0, -1] > 0
        starts = playouts.starts(real)
        moves_first = playouts.spec.records(starts)["acting"][np.arange(len(real)), seats] != 0
        may_deal = resamples_idle_seats(playouts.spec) | moves_first
        fresh = self._dealt(starts, seats, np.flatnonzero(~remembered & may_deal), random)
        old = noted[remembered].reshape(-1, noted.shape[2])
        known = old[:, :-1], np.flatnonzero(remembered).repeat(self._count), old[:, -1] - 1, np.ones(len(old))
        return _joined([Particles(*known), fresh]), remembered

    def _caught_up(
        self,
        particles: Particles,
        remembered: Flags,
        real: Words,
        seats: Integers,
        random: np.random.Generator,
    ) -> Particles:
        """Played on to the real match's tick. Of the moves on the way, a seat knows only its own."""
        playouts, truth = self._playouts, self._playouts.spec.records(real)
        own_moves = np.where(remembered, truth["action"][np.arange(len(real)), seats], -1)
        arrived = []
        for _ in range(MOST_TICKS):
            matches = playouts.spec.records(particles.words)
            ticks_left = np.where(matches["over"], -1, truth["tick"][particles.owners] - matches["tick"])
            arrived.append(particles.take(np.flatnonzero(ticks_left == 0)))
            particles = particles.take(np.flatnonzero(ticks_left > 0))
            if not len(particles.owners):
                break
            branches = int((matches["legal"] != 0).sum(2)[matches["acting"] != 0].max(initial=0))
            room = max(SPARE * self._count * USUAL_BRANCHES // max(branches, USUAL_BRANCHES), 1)
            if np.bincount(particles.owners).max() > room:
                particles = particles.thinned(room, random)
            particles = self._stepped(particles, seats, own_moves, random)
            own_moves = np.full_like(own_moves, -1)
        return _joined(arrived)

    def _stepped(
        self, particles: Particles, seats: Integers, own_moves: Integers, random: np.random.Generator
    ) -> Particles:
        """A particle branches on every move of one seat whose move is unknown. Any others' are drawn."""
        playouts, copies = self._playouts, np.arange(len(particles.owners))
        matches = playouts.spec.records(particles.words)
        seats, own_moves = seats[particles.owners], own_moves[particles.owners]
        legal = (matches["legal"] != 0) & (matches["acting"] != 0)[..., None]
        uniform = legal / np.maximum(legal.sum(2, keepdims=True), 1)
        chances = (1 - SURPRISE) * playouts.opinions(particles.words)[0] + SURPRISE * uniform
        known = own_moves >= 0
        played = np.arange(legal.shape[2]) == own_moves[known, None]
        chances[known, seats[known]] = legal[known, seats[known]] & played
        chances[..., 0] += matches["acting"] == 0

        branching = (chances > 0).sum(2).argmax(1)
        (possible,) = (chances > 0).any(2).all(1).nonzero()
        parents, moves = chances[possible, branching[possible]].nonzero()
        parents = possible[parents]
        actions = drawn(chances, random.random(chances.shape[:2]))[parents]
        actions[np.arange(len(parents)), branching[parents]] = moves
        children = particles.take(parents)
        playouts.step(children.words, actions, random.integers(2**62, size=len(parents)))
        return children._replace(weights=children.weights * chances[copies, branching][parents, moves])
