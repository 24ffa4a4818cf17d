"""One match with people in it, played by the clock."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from arena.draw.frames import Shown
from arena.draw.motion import Motion
from arena.matches.recording import Recording
from arena.matches.runner import Runner
from arena.patching import replaced
from arena.play.person import Person
from arena.play.seat_view import seat_view
from arena.players.player import Player
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.information import public_moves
from arena.sim.spec import GameSpec

HIDDEN = "a hidden move"


class Played(NamedTuple):
    """One tick, with what it takes to come back to it."""

    by_a_person: bool
    notes: dict[str, Tensor]
    """What the players remembered before it."""
    actions: Tensor
    resigned: Tensor
    moves: dict[int, tuple[str, bool]]
    """By seat: the move's name, and whether rivals saw it."""


class Table:
    def __init__(
        self, spec: GameSpec, players: Sequence[Player], seed: int, speed: float, face_up: bool = False
    ) -> None:
        """There is a player for each seat. One may hold several."""
        self.people = [player for player in players if isinstance(player, Person)]
        self.sim = make_simulator(spec, 1, CPU, filmed=[0])
        seating = torch.tensor([[players.index(player) for player in players]])
        self._runner = Runner(self.sim, players.__getitem__, seating, torch.tensor([seed]))
        self._runner.gather_players()
        self.recording = Recording(self.sim, 0)
        self._pace = speed * ((spec.controls and spec.controls.ticks_per_second) or spec.ticks_per_second)
        self._motion: Motion | None = None
        self._along = 1.0
        """How far the picture has come from the last tick to this one."""
        self.awaited: list[Person] = []
        self._history: list[Played] = []
        self.view = seat_view(spec, face_up)
        self.viewer = self.people[0].seat
        """The person's seat that the picture is for."""
        self.is_covered = False
        """People who share the screen are changing places, so it shows nothing."""
        self._public = public_moves(spec) | face_up if self.view.is_private or not spec.canvas else None
        self._all_public = face_up or not self.view.is_private
        self._look()

    def advance(self, seconds: float) -> None:
        """At most one tick, so that a slow machine slows the match and never skips a person's turn."""
        self._along += seconds * self._pace
        if self._along < 1 or self.recording.over:
            return
        asked = [person for person in self.people if self.sim.acting[0, person.seat]]
        self.awaited = [person for person in asked if not person.has_decided(self.sim)]
        if self.awaited:
            self._along = 1.0
            self._turn_to(self.awaited[0].seat)
            return
        before, canvas, offers = self.shown, self.view.canvas, self._offers()
        notes = {name: note.clone() for name, note in self.sim.notes.items()}
        self._runner.tick()
        chosen = self.sim.actions.clone()
        moves = {seat: self._described(seat, chosen[0, seat], names) for seat, names in offers.items()}
        self._history.append(Played(bool(asked), notes, chosen, self.sim.resigned.clone(), moves))
        self.recording.add_tick()
        self._look()
        self._motion = Motion(before, self.shown, canvas) if canvas else None
        self._along = min(self._along - 1, 0.99)

    def take_back(self) -> None:
        """To a person's last move, by playing the match again from its seed."""
        sim, history = self.sim, self._history
        tick = max((tick for tick, played in enumerate(history) if played.by_a_person), default=None)
        if tick is None:
            return
        sim.restart(torch.ones_like(sim.over), self._runner.seeds)
        for played in history[:tick]:
            sim.actions.copy_(played.actions)
            sim.resigned.copy_(played.resigned)
            sim.step()
        sim.notes = history[tick].notes
        del history[tick:]
        self.recording.rewind(tick)
        self._look()
        self._motion, self._along, self.awaited = None, 1.0, []
        for person in self.people:
            person.forget()

    def ask(self, adviser: Player, person: Person) -> int:
        """What it would play in the person's seat. Nothing is played or recorded."""
        # It has not followed the match, so it must neither read nor leave any memory.
        with torch.no_grad(), replaced(vars(self.sim), "notes", {}):
            adviser.act(self.sim, torch.tensor([person.seat]), torch.tensor([True]))
        self.sim.opinions.pop(person.seat, None)
        return int(self.sim.actions[0, person.seat, 0])

    def shapes(self) -> list[Shown]:
        return self._motion.at(self._along) if self._motion and self._along < 1 else self.shown

    @property
    def shown(self) -> list[Shown]:
        return [] if self.is_covered else self._pictures[self.viewer]

    def moves(self, seat: int) -> list[str]:
        """Those so far, as that seat knows them. Empty for a game whose drawing hides nothing."""
        seats = self.sim.spec.seats
        lines = [
            f"{seats[mover].name}: {name if is_public or mover == seat else HIDDEN}"
            for played in self._history
            for mover, (name, is_public) in played.moves.items()
        ]
        # How often a rival has moved unseen, as when it tries again, may be a secret too.
        return [
            line for before, line in pairwise(["", *lines]) if line != before or not line.endswith(HIDDEN)
        ]

    def _look(self) -> None:
        seats = [person.seat for person in self.people]
        self._pictures = {seat: self.view.shapes(self.sim, seat, self.moves(seat)) for seat in seats}

    def _turn_to(self, seat: int) -> None:
        if seat != self.viewer:
            self.viewer, self.is_covered, self._motion = seat, self.view.is_private, None

    def _offers(self) -> dict[int, dict[int, str]]:
        """The names of each mover's legal actions, which may depend on the position."""
        movers = self.sim.acting[0].nonzero().flatten() if self._public is not None else torch.arange(0)
        flags = (mask.nonzero().flatten().tolist() for mask in self.sim.legal(movers))
        return {
            seat: dict(zip(legal, self.sim.action_names(seat, legal), strict=True))
            for seat, legal in zip(movers.tolist(), flags, strict=True)
        }

    def _described(self, seat: int, numbers: Tensor, names: dict[int, str]) -> tuple[str, bool]:
        assert self._public is not None
        actions = self.sim.spec.actions(self.sim.spec.seats[seat].role)
        flags = [span.start + int(number) for span, number in zip(actions.spans, numbers, strict=False)]
        words = [names.get(flag, "a forfeit") for flag in flags] or [str(actions.decode(numbers.numpy()))]
        is_public = bool(self._public[flags].all()) and (self._all_public or not actions.continuous)
        return ", ".join(words), is_public

    def close(self) -> None:
        self._runner.close()
