"""A person in a game that has no keys of its own: they click a legal move, type its name or step to it."""

from typing import NamedTuple

import numpy as np
import pygame

from arena.errors import InputError
from arena.game import Move
from arena.play import menu
from arena.play.pad import Pad
from arena.play.person import Person
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec
from arena.viewer.style import BRIGHT, DIM, FAULT, PAD, seat_colours, write

PROMPT_HEIGHT, LONGEST_TYPED, NAMES_MEASURED = 24, 80, 200
BLANK = "none"


class Offer(NamedTuple):
    name: str
    choice: int
    """Its number within the part in hand."""
    flags: list[int]
    """The legal actions that it leads to."""


class Picker(Person):
    """A `Move`, or an action of several choices, is picked a part at a time.

    A part of a `Move` that has one legal choice is filled in, unless it is the first.
    """

    def __init__(self, spec: GameSpec, seat: int, pad: Pad) -> None:
        super().__init__(spec, seat, pad)
        if self._actions.continuous:
            raise InputError(
                f"{spec.id} has continuous actions and declares no keys, so a person cannot play it."
            )
        space = spec.seats[seat].actions
        self._move = space if isinstance(space, Move) and not spec.action_area else None
        self.offered: list[Offer] = []
        """For the part in hand. Empty when it is not asked."""
        self.menu = menu.Menu()
        self._picked: list[Offer] = []
        self._cursor, self._typed, self._confirmed = 0, "", False
        self._hovered: int | None = None
        self._suggested: int | None = None
        self._areas: dict[int, tuple[float, float, float, float]] = {}
        self._targets: list[tuple[int, pygame.Rect]] = []
        """Where a click plays each offer, by its place."""

    def instructions(self, alone: bool) -> str:
        click = "Click on the board" if self._spec.action_area else "Click a move"
        keys = "the arrows" if alone else "WASD or the arrows"
        return f"{click}, or type a move or pick it with {keys}, and press Enter"

    def height(self, width: int) -> int:
        """Enough for all its moves, up to a few rows. It is the same throughout a match."""
        flags = range(min(self._actions.flags, NAMES_MEASURED))
        if self._move:
            rows = max(len(menu.in_rows(names, width)) for names in self._move.parts.values())
        else:
            rows = len(menu.in_rows([self._spec.action_name(self.seat, flag) for flag in flags], width))
        rows = 1 if self._spec.action_area else min(rows + self._spec.names_moves, menu.MOST_ROWS)
        return PROMPT_HEIGHT + rows * (menu.HEIGHT + menu.GAP)

    def forget(self) -> None:
        super().forget()
        self._picked, self._suggested = [], None
        self._withdraw_offer()

    def handle(self, event: pygame.Event) -> bool:
        if not self.offered:
            self.pad.handle(event)
            self.pad.forget_taps()
            return False
        if event.type == pygame.KEYDOWN and self._handle_key(event):
            return True
        if event.type == pygame.MOUSEWHEEL and self.menu.arrows and event.y:
            self._cursor = self._matching()[self.menu.arrows[event.y < 0][0]]
        elif event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN):
            return self._handle_mouse(event)
        self.pad.handle(event)
        return False

    def suggest(self, action: int) -> None:
        if self._picked and not any(action in offer.flags for offer in self.offered):
            self.forget()
        self._suggested, self._typed = action, ""
        self._point_at_suggestion()

    def draw(self, surface: pygame.Surface, box: pygame.Rect, board: pygame.Rect) -> None:
        shown, colour = self._matching(), seat_colours(self._spec.teams)[self.seat]
        prompt = self._prompt() if shown else f"No legal move is named {self._typed}"
        ink = FAULT if not shown else BRIGHT if self._typed else DIM
        write(surface, prompt, 22, ink, box.width - 8 * PAD, midtop=(box.centerx, box.top + 2))
        buttons = pygame.Rect(box.left, box.top + PROMPT_HEIGHT, box.width, box.height - PROMPT_HEIGHT)
        cursor = shown.index(self._cursor) if self._cursor in shown else 0
        self.menu.draw(surface, buttons, [self.offered[place].name for place in shown], cursor, colour)
        self._targets = [(shown[place], button) for place, button in self.menu.buttons]
        scale = board.width / self._spec.canvas[0] if self._spec.canvas else 0
        for place, (x, y, width, height) in self._areas.items():
            area = pygame.Rect(board.left + x * scale, board.top + y * scale, width * scale, height * scale)
            self._targets.append((place, area))
            if place == self._hovered:
                pygame.draw.rect(surface, BRIGHT, area, 2, border_radius=8)
            if place == self._cursor:
                pygame.draw.rect(surface, colour, area, 3, border_radius=8)

    def _prompt(self) -> str:
        """The parts so far, and what is asked or typed."""
        asked = f"{list(self._move.parts)[len(self._picked)]}?" if self._move and self.offered else ""
        picked = (offer.name for offer in self._picked if offer.name != BLANK)
        return "  ".join(filter(None, [*picked, asked, self._typed and f"{self._typed}_"]))

    def _handle_key(self, event: pygame.Event) -> bool:
        letter, typed = event.unicode.casefold(), self._typed
        is_visible = letter.isprintable() and letter.strip()
        if event.key == pygame.K_BACKSPACE and typed:
            self._type(typed[:-1])
        elif event.key == pygame.K_BACKSPACE and self._picked:
            self.forget()
        elif event.key == pygame.K_RETURN and typed:
            self._confirmed = True
        elif letter == " " and typed:
            # It plays only a whole name that no other goes on from.
            self._confirmed = [self._spelling(place) for place in self._matching()] == [_squeezed(typed)]
            self._type(typed + " " * (not typed.endswith(" ") and not self._confirmed))
        elif is_visible and (typed or not self.pad.uses(event) or self._matching(letter)):
            self._type((typed + letter)[:LONGEST_TYPED])  # a key that steers does so, unless it begins a name
        else:
            return False
        return True

    def _handle_mouse(self, event: pygame.Event) -> bool:
        under = [place for place, target in self._targets if target.collidepoint(event.pos)]
        self._hovered = under[0] if under else None
        if event.type != pygame.MOUSEBUTTONDOWN or event.button != pygame.BUTTON_LEFT:
            return False
        for first in (first for first, arrow in self.menu.arrows if arrow.collidepoint(event.pos)):
            self._cursor = self._matching()[first]
        if under:
            self._cursor, self._typed, self._confirmed = under[0], "", True
        return bool(under)

    def _decide(self, sim: Simulator) -> list[float] | None:
        if not self.offered:
            self._offer(sim)
        key, shown = self.pad.tap(), self._matching()
        if not shown and (key or self._confirmed):
            self._typed, self._confirmed = "", False
        elif key == "fire" or self._confirmed:
            return self._pick(sim)
        elif key:
            if len(shown) == 1:  # there is nowhere to step among the names typed
                self._typed = ""
                shown = self._matching()
            place, step = shown.index(self._cursor), 1 if key in ("right", "down") else -1
            beside = place + step if key in ("left", "right") else self.menu.above_or_below(place, step)
            self._cursor = shown[beside % len(shown)]
        return None

    def _pick(self, sim: Simulator) -> list[float] | None:
        while True:
            self._picked.append(self.offered[self._cursor])
            self._withdraw_offer()
            if len(self._picked) == len(self._move.parts if self._move else self._actions.spans):
                picked, self._picked, self._suggested = self._picked, [], None
                return [picked[-1].flags[0]] if self._move else [offer.choice for offer in picked]
            self._offer(sim)
            if not self._move or len(self.offered) > 1:
                return None

    def _offer(self, sim: Simulator) -> None:
        part = len(self._picked)
        span = self._actions.spans[0 if self._move else part]
        flags = (span.start + np.flatnonzero(self._legal(sim)[span])).tolist()
        if self._move:
            left = np.array(self._picked[-1].flags if part else flags)
            choices = np.unravel_index(left, self._move.counts)[part]
            names = list(self._move.parts.values())[part]
            self.offered = [
                Offer(names[choice] or BLANK, choice, left[choices == choice].tolist())
                for choice in np.unique(choices).tolist()
            ]
        else:
            named = zip(sim.action_names(self.seat, flags), flags, strict=True)
            self.offered = [Offer(name, flag - span.start, [flag]) for name, flag in named]
        self._cursor = 0 if self._move else min(self._cursor, len(self.offered) - 1)
        self._point_at_suggestion()
        if area_of := self._spec.action_area:
            areas = (area_of(sim.record(0), self.seat, flag) for flag in flags)
            self._areas = {place: area for place, area in enumerate(areas) if area is not None}

    def _point_at_suggestion(self) -> None:
        leading = (place for place, offer in enumerate(self.offered) if self._suggested in offer.flags)
        self._cursor = next(leading, self._cursor)

    def _withdraw_offer(self) -> None:
        self.offered, self._typed, self._confirmed = [], "", False
        self._hovered, self._areas, self._targets = None, {}, []
        self.menu = menu.Menu()

    def _type(self, typed: str) -> None:
        self._typed, self.menu = typed, menu.Menu()
        shown = self._matching()
        whole = (place for place in shown if self._spelling(place) == _squeezed(typed))
        self._cursor = next(whole, shown[0] if typed and shown else self._cursor)

    def _matching(self, typed: str | None = None) -> list[int]:
        """The places of the offers whose names begin as typed."""
        start = _squeezed(self._typed if typed is None else typed)
        return [place for place in range(len(self.offered)) if self._spelling(place).startswith(start)]

    def _spelling(self, place: int) -> str:
        """What is typed for it. A part with no name of its own is shown as '[1] = 3', and typed as 3."""
        name = self.offered[place].name
        return _squeezed(name.rpartition(" ")[2] if self._actions.width > 1 else name)


def _squeezed(name: str) -> str:
    return name.replace(" ", "").casefold()
