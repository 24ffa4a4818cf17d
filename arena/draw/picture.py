"""Painting a game's shapes. Nothing here needs a display."""

from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np
import pygame
from numpy.typing import NDArray

from arena.draw.frames import Frame, Printout, Shown
from arena.game import Circle, Line, Rect, Text

BACKGROUND, INK = "#090d15", "#e8edf5"
CELL_SHAPE = 0.55  # a letter's width over its height
OVERSAMPLING = 2  # pygame's filled shapes have jagged edges; painting large and shrinking smooths them


@cache
def font(pixels: int) -> pygame.font.Font:
    pygame.font.init()
    pygame.register_quit(font.cache_clear)  # fonts die with pygame.quit(), which outside envs may call
    return pygame.font.Font(None, pixels)


@lru_cache(512)
def lettering(text: str, pixels: int, colour: str) -> pygame.Surface:
    """Set large and shrunk, because small sizes space their letters unevenly."""
    printable = "".join(letter if letter.isprintable() else "?" for letter in text[:200])
    enlarged = 4 if pixels < 64 else 1
    letters = font(max(pixels, 1) * enlarged).render(printable or " ", True, colour)
    return pygame.transform.smoothscale_by(letters, 1 / enlarged)


def paint(shapes: Iterable[Shown], canvas: tuple[float, float], room: tuple[int, int]) -> pygame.Surface:
    """The largest picture of the canvas that fits in `room` pixels."""
    fit = min(room[0] / canvas[0], room[1] / canvas[1])
    size = max(round(canvas[0] * fit), 1), max(round(canvas[1] * fit), 1)
    surface = pygame.Surface((size[0] * OVERSAMPLING, size[1] * OVERSAMPLING))
    surface.fill(BACKGROUND)
    scale, reach = fit * OVERSAMPLING, 4 * max(surface.get_size())

    def at(units: float) -> int:
        return round(max(-reach, min(units * scale, reach)))

    for shape in shapes:
        match shape:
            case Rect(x, y, width, height, colour):
                box = at(x), at(y), max(at(x + width) - at(x), 1), max(at(y + height) - at(y), 1)
                pygame.draw.rect(surface, colour, box)
            case Circle(x, y, radius, colour):
                pygame.draw.circle(surface, colour, (at(x), at(y)), at(radius))
            case Line(x1, y1, x2, y2, width, colour):
                _stroke(surface, colour, (at(x1), at(y1)), (at(x2), at(y2)), max(at(width / 2), 1))
            case Text(x, y, text, height, colour):
                letters = lettering(text, min(at(height), surface.get_height()), colour)
                surface.blit(letters, letters.get_rect(center=(at(x), at(y))))
            case Frame():
                image = shape.image().convert("RGB")
                frame = pygame.image.frombytes(image.tobytes(), image.size, "RGB")
                surface.blit(pygame.transform.smoothscale(frame, surface.get_size()))
            case Printout():
                _print(surface, shape.lines())
    return pygame.transform.smoothscale(surface, size)


def pixels(surface: pygame.Surface) -> NDArray[np.uint8]:
    """(height, width, RGB)."""
    return np.ascontiguousarray(pygame.surfarray.array3d(surface).swapaxes(0, 1), np.uint8)


def _print(surface: pygame.Surface, lines: list[str]) -> None:
    """A letter to a cell, as on a terminal: pygame brings no font of fixed width."""
    columns = max(map(len, lines), default=0)
    height = min(
        surface.get_height() / max(len(lines) + 1, 8), surface.get_width() / (columns + 2) / CELL_SHAPE
    )
    left = (surface.get_width() - (columns - 1) * height * CELL_SHAPE) / 2
    top = (surface.get_height() - (len(lines) - 1) * height) / 2
    for row, line in enumerate(lines):
        for column, letter in enumerate(line):
            glyph = lettering(letter, round(height), INK)
            surface.blit(
                glyph, glyph.get_rect(center=(left + column * height * CELL_SHAPE, top + row * height))
            )


def _stroke(
    surface: pygame.Surface, colour: str, start: tuple[int, int], end: tuple[int, int], radius: int
) -> None:
    for point in (start, end):
        pygame.draw.circle(surface, colour, point, radius)
    if start != end:
        # pygame's circles are centred on a pixel's corner, and its polygons include their outline.
        first, last = (pygame.Vector2(point) - (0.5, 0.5) for point in (start, end))
        side = (last - first).normalize().rotate(90) * (radius - 0.5)
        corners = (first + side, last + side, last - side, first - side)
        pygame.draw.polygon(surface, colour, [round(corner) for corner in corners])
