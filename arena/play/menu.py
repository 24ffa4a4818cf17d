"""Buttons as wide as their names, in rows and pages."""

from collections.abc import Sequence

import pygame

from arena.viewer.style import BRIGHT, DIM, PAD, RAISED, label, write

HEIGHT, GAP, MARGIN, NARROWEST = 34, 6, 12, 44
ARROW_WIDTH, LETTERING, MOST_ROWS = 34, 24, 3


def button_width(name: str, room: int) -> int:
    return max(label(name, LETTERING, BRIGHT, room - 2 * MARGIN).get_width() + 2 * MARGIN, NARROWEST)


def in_rows(names: Sequence[str], width: int) -> list[list[int]]:
    """The places of the names that go in each row of a menu so wide."""
    room = _room(width)
    rows, left = list[list[int]](), 0
    for place, name in enumerate(names):
        needed = button_width(name, room)
        if needed > left:
            rows.append([])
            left = room
        rows[-1].append(place)
        left -= needed + GAP
    return rows


def _room(width: int) -> int:
    return max(width - 2 * (PAD + ARROW_WIDTH + GAP), 2 * NARROWEST)


class Menu:
    """As it was last drawn."""

    def __init__(self) -> None:
        self.buttons: list[tuple[int, pygame.Rect]] = []
        """Each that shows, after the place of its name."""
        self.arrows: list[tuple[int, pygame.Rect]] = []
        """To the page before and the page after, each after the place of that page's first name."""
        self._centres: list[list[tuple[int, int]]] = []

    def draw(
        self, surface: pygame.Surface, box: pygame.Rect, names: Sequence[str], cursor: int, colour: str
    ) -> None:
        """The page that holds the cursor."""
        rows, room = in_rows(names, box.width), _room(box.width)
        fitting = max(box.height // (HEIGHT + GAP), 1)
        pages = [rows[first : first + fitting] for first in range(0, len(rows), fitting)]
        page = max((number for number, its in enumerate(pages) if its[0][0] <= cursor), default=0)
        self.buttons, self.arrows, self._centres = [], [], []
        for number, row in enumerate(rows):
            widths = [button_width(names[place], room) for place in row]
            left = box.centerx - (sum(widths) + GAP * (len(row) - 1)) // 2
            self._centres.append([])
            for place, width in zip(row, widths, strict=True):
                button = pygame.Rect(left, box.top + number % fitting * (HEIGHT + GAP), width, HEIGHT)
                self._centres[-1].append((place, button.centerx))
                self.buttons += [(place, button)] * (number // fitting == page)
                left += width + GAP
        for place, button in self.buttons:
            pygame.draw.rect(surface, RAISED, button, border_radius=8)
            if place == cursor:
                pygame.draw.rect(surface, colour, button, 3, border_radius=8)
            write(surface, names[place], LETTERING, BRIGHT, room - 2 * MARGIN, center=button.center)
        for step in (-1, 1) if len(pages) > 1 else ():
            arrow = pygame.Rect(0, box.top, ARROW_WIDTH, fitting * (HEIGHT + GAP) - GAP)
            arrow.centerx = box.centerx + step * (box.width // 2 - PAD - ARROW_WIDTH // 2)
            self.arrows.append((pages[(page + step) % len(pages)][0][0], arrow))
            pygame.draw.rect(surface, RAISED, arrow, 2, border_radius=8)
            x, y = arrow.center
            triangle = [(x + 6 * step, y), (x - 5 * step, y - 8), (x - 5 * step, y + 8)]
            pygame.draw.polygon(surface, BRIGHT, triangle)
            if step == 1:
                write(surface, f"{page + 1}/{len(pages)}", 17, DIM, 44, midbottom=(x, arrow.top - 2))

    def above_or_below(self, place: int, step: int) -> int:
        """The nearest in the row before or after."""
        for number, row in enumerate(self._centres):
            if (middle := dict(row).get(place)) is not None:
                beside = self._centres[(number + step) % len(self._centres)]
                return min(beside, key=lambda other: abs(other[1] - middle))[0]
        return place
