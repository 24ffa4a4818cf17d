"""A person in a seat: by the game's own keys or, where it has none, by picking a legal move."""

from abc import abstractmethod

import numpy as np
import pygame
import torch
from torch import Tensor

from arena.errors import InputError
from arena.play.pad import Pad
from arena.players.player import Player
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec
from arena.viewer.style import BRIGHT, DIM, RAISED, seat_colour, write

BUTTON, GAP = (84, 34), 6


class Person(Player):
    """Holds one seat of a simulator's only match."""

    help: str

    def __init__(self, spec: GameSpec, seat: int, pad: Pad) -> None:
        super().__init__()
        self.seat, self.pad, self._spec = seat, pad, spec
        self._actions = spec.actions(spec.seats[seat].role)
        self._decision: list[float] | None = None

    def has_decided(self, sim: Simulator) -> bool:
        if self._decision is None:
            self._decision = self._decide(sim)
        return self._decision is not None

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        if wanted.any():
            sim.submit(rows, wanted, torch.tensor([self._decision], dtype=torch.float64))
            self._decision = None

    def handle(self, event: pygame.Event) -> None:
        self.pad.handle(event)

    def draw(self, surface: pygame.Surface, box: pygame.Rect) -> None:
        """What it is being asked, if anything."""

    @abstractmethod
    def _decide(self, sim: Simulator) -> list[float] | None: ...

    def _legal(self, sim: Simulator) -> np.ndarray:
        return sim.legal(torch.tensor([self.seat]))[0].numpy()


class Steerer(Person):
    def __init__(self, spec: GameSpec, seat: int, pad: Pad) -> None:
        super().__init__(spec, seat, pad)
        assert spec.controls is not None
        self._press, self.help = spec.controls.press, spec.controls.help

    def _decide(self, sim: Simulator) -> list[float] | None:
        answer = self._press(sim.record(0), self.seat, self.pad.key())
        numbers = None if answer is None else self._actions.encode(answer)
        if answer is not None and numbers is None:
            raise InputError(
                f"{self._spec.id}'s controls gave {answer!r:.60}, not an action in {self._actions.space}."
            )
        # A slip of the finger should not forfeit the match.
        if numbers is None or not (
            self._spec.plays_illegal_actions or self._actions.allows(self._legal(sim), numbers)
        ):
            return None
        return [float(number) for number in numbers]


class Picker(Person):
    """An action with several parts is picked a part at a time."""

    help = "click a move, or choose it with left and right, or type it, and fire"

    def __init__(self, spec: GameSpec, seat: int, pad: Pad) -> None:
        super().__init__(spec, seat, pad)
        if self._actions.continuous:
            raise InputError(
                f"{spec.id} has continuous actions and declares no keys, so a person cannot play it."
            )
        self.offered: list[int] = []
        """The legal flags of the part in hand. Empty when it is not asked."""
        self._parts: list[float] = []
        self._cursor, self._typed, self._clicked = 0, "", False
        self._buttons: dict[int, pygame.Rect] = {}

    def handle(self, event: pygame.Event) -> None:
        super().handle(event)
        if not self.offered:
            self.pad.forget_taps()
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            for place in (place for place, button in self._buttons.items() if button.collidepoint(event.pos)):
                self._cursor, self._clicked = place, True
        elif event.type == pygame.KEYDOWN and event.unicode.isdecimal():
            names = [self._name(flag).rpartition(" ")[2] for flag in self.offered]
            for typed in (self._typed + event.unicode, event.unicode):
                if found := [place for place, name in enumerate(names) if name.startswith(typed)]:
                    self._typed, self._cursor = typed, found[0]
                    break

    def draw(self, surface: pygame.Surface, box: pygame.Rect) -> None:
        fitting = max((box.width - 80) // (BUTTON[0] + GAP), 1)
        first = self._cursor // fitting * fitting
        shown, self._buttons = self.offered[first : first + fitting], {}
        left = box.centerx - len(shown) * (BUTTON[0] + GAP) // 2
        for place, flag in enumerate(shown, first):
            button = self._buttons[place] = pygame.Rect(
                (left + (place - first) * (BUTTON[0] + GAP), box.top), BUTTON
            )
            pygame.draw.rect(surface, RAISED, button, border_radius=8)
            if place == self._cursor:
                pygame.draw.rect(surface, seat_colour(self.seat), button, 3, border_radius=8)
            write(surface, self._name(flag), 24, BRIGHT, BUTTON[0] - 10, center=button.center)
        if len(shown) < len(self.offered):
            write(
                surface,
                f"{self._cursor + 1}/{len(self.offered)}",
                18,
                DIM,
                60,
                midright=(box.right - 4, box.top + BUTTON[1] // 2),
            )

    def _decide(self, sim: Simulator) -> list[float] | None:
        span = self._actions.spans[len(self._parts)]
        if not self.offered:
            self.offered = (span.start + np.flatnonzero(self._legal(sim)[span])).tolist()
            self._cursor = min(self._cursor, len(self.offered) - 1)
        key = self.pad.tap()
        if step := {"left": -1, "right": 1, "up": -10, "down": 10}.get(key or ""):
            self._cursor, self._typed = (self._cursor + step) % len(self.offered), ""
        if key == "fire" or self._clicked:
            self._parts.append(self.offered[self._cursor] - span.start)
            self.offered, self._buttons, self._typed, self._clicked = [], {}, "", False
        if len(self._parts) < len(self._actions.spans):
            return None
        parts, self._parts = self._parts, []
        return parts

    def _name(self, flag: int) -> str:
        return self._spec.action_name(self.seat, flag)
