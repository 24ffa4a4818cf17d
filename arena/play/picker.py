"""A person in a game that has no keys of its own: they click a legal move, type its name or step to it."""

import numpy as np
import pygame

from arena.errors import InputError
from arena.play.pad import Pad
from arena.play.person import Person
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec
from arena.viewer.style import BRIGHT, DIM, FAULT, RAISED, seat_colour, write

BUTTON, GAP = (84, 34), 6
LONGEST_TYPED = 24
STEPS = {"left": -1, "right": 1, "up": -10, "down": 10}


class Picker(Person):
    """An action with several parts is picked a part at a time."""

    def __init__(self, spec: GameSpec, seat: int, pad: Pad) -> None:
        super().__init__(spec, seat, pad)
        if self._actions.continuous:
            raise InputError(
                f"{spec.id} has continuous actions and declares no keys, so a person cannot play it."
            )
        self.offered: list[int] = []
        """The legal flags of the part in hand. Empty when it is not asked."""
        self._letters = set("".join(map(self._spelling, range(self._actions.flags))))
        self._parts: list[float] = []
        self._cursor, self._typed, self._clicked = 0, "", False
        self._hovered: int | None = None
        self._areas: dict[int, tuple[float, float, float, float]] = {}
        self._targets: list[tuple[int, pygame.Rect]] = []
        """Where a click plays each offered move, by its place."""

    def instructions(self, alone: bool) -> str:
        click = "Click on the board" if self._spec.action_area else "Click a move"
        keys = "the arrows" if alone else "WASD or the arrows"
        return f"{click}, or type a move or pick it with {keys}, and press Enter or Space"

    def forget(self) -> None:
        super().forget()
        self._parts = []
        self._withdraw_offer()

    def handle(self, event: pygame.Event) -> bool:
        if not self.offered:
            self.pad.handle(event)
            self.pad.forget_taps()
        elif event.type == pygame.KEYDOWN and event.key == pygame.K_BACKSPACE and self._typed:
            self._type(self._typed[:-1])
            return True
        elif event.type == pygame.KEYDOWN and self._is_typing(event):
            self._type((self._typed + event.unicode.casefold())[:LONGEST_TYPED])
            return True
        elif event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN):
            under = [place for place, target in self._targets if target.collidepoint(event.pos)]
            if under and event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                self._cursor, self._typed, self._clicked = under[0], "", True
                return True
            self._hovered = under[0] if under else None
        else:
            self.pad.handle(event)
        return False

    def suggest(self, action: int) -> None:
        if action in self.offered:
            self._cursor, self._typed = self.offered.index(action), ""

    def draw(self, surface: pygame.Surface, box: pygame.Rect, board: pygame.Rect) -> None:
        self._targets = []
        if self._typed and not self._matching():
            write(surface, f"No legal move is named {self._typed}", 24, FAULT, box.width, center=box.center)
        else:
            self._draw_buttons(surface, box)
        scale = board.width / self._spec.canvas[0] if self._spec.canvas else 0
        for place, (x, y, width, height) in self._areas.items():
            area = pygame.Rect(board.left + x * scale, board.top + y * scale, width * scale, height * scale)
            self._targets.append((place, area))
            if place == self._hovered:
                pygame.draw.rect(surface, BRIGHT, area, 2, border_radius=8)
            if place == self._cursor:
                pygame.draw.rect(surface, seat_colour(self.seat), area, 3, border_radius=8)

    def _draw_buttons(self, surface: pygame.Surface, box: pygame.Rect) -> None:
        fitting = max((box.width - 140) // (BUTTON[0] + GAP), 1)
        first = self._cursor // fitting * fitting
        shown = self.offered[first : first + fitting]
        left = box.centerx - len(shown) * (BUTTON[0] + GAP) // 2
        for place, flag in enumerate(shown, first):
            button = pygame.Rect((left + (place - first) * (BUTTON[0] + GAP), box.top), BUTTON)
            self._targets.append((place, button))
            pygame.draw.rect(surface, RAISED, button, border_radius=8)
            if place == self._cursor:
                pygame.draw.rect(surface, seat_colour(self.seat), button, 3, border_radius=8)
            name = self._spec.action_name(self.seat, flag)
            write(surface, name, 24, BRIGHT, BUTTON[0] - 10, center=button.center)
        middle = box.top + BUTTON[1] // 2
        write(surface, self._typed, 22, BRIGHT, 60, midleft=(box.left + 6, middle))
        if len(shown) < len(self.offered):
            write(
                surface,
                f"{self._cursor + 1}/{len(self.offered)}",
                18,
                DIM,
                60,
                midright=(box.right - 4, middle),
            )

    def _decide(self, sim: Simulator) -> list[float] | None:
        span = self._actions.spans[len(self._parts)]
        if not self.offered:
            self._offer(sim, (span.start + np.flatnonzero(self._legal(sim)[span])).tolist())
        key = self.pad.tap()
        if step := STEPS.get(key or ""):
            self._cursor, self._typed = (self._cursor + step) % len(self.offered), ""
        if key == "fire" and not self._matching():
            self._typed = ""
        elif key == "fire" or self._clicked:
            self._parts.append(self.offered[self._cursor] - span.start)
            self._withdraw_offer()
        if len(self._parts) < len(self._actions.spans):
            return None
        parts, self._parts = self._parts, []
        return parts

    def _offer(self, sim: Simulator, flags: list[int]) -> None:
        self.offered, self._cursor = flags, min(self._cursor, len(flags) - 1)
        if area_of := self._spec.action_area:
            areas = (area_of(sim.record(0), self.seat, flag) for flag in flags)
            self._areas = {place: area for place, area in enumerate(areas) if area is not None}

    def _withdraw_offer(self) -> None:
        self.offered, self._typed, self._clicked = [], "", False
        self._hovered, self._areas, self._targets = None, {}, []

    def _is_typing(self, event: pygame.Event) -> bool:
        """A letter that steers goes on steering, unless it is part of some move's name."""
        letter = event.unicode.casefold()
        is_text = letter.isprintable() and bool(letter.strip())
        return is_text and (letter in self._letters or bool(self._typed) or not self.pad.uses(event))

    def _type(self, typed: str) -> None:
        self._typed = typed
        self._cursor = next(iter(self._matching()), self._cursor) if typed else self._cursor

    def _matching(self) -> list[int]:
        """The places of the offered moves whose names begin as typed, with a whole name first."""
        names = list(map(self._spelling, self.offered))
        found = (place for place, name in enumerate(names) if name.startswith(self._typed))
        return sorted(found, key=lambda place: names[place] != self._typed)

    def _spelling(self, flag: int) -> str:
        """What is typed for it. A part with no name of its own is shown as '[1] = 3', and typed as 3."""
        name = self._spec.action_name(self.seat, flag)
        return (
            (name if self._spec.seats[self.seat].action_names else name.rpartition(" ")[2])
            .replace(" ", "")
            .casefold()
        )
