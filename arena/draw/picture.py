"""Painting a game's shapes. Nothing here needs a display."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache

import numpy as np
import pygame
from numpy.typing import NDArray

from arena.draw.frames import Frame, Printout, Shown
from arena.game import Circle, Line, Rect, Text

BACKGROUND, INK = "#090d15", "#e8edf5"
CELL_SHAPE = 0.55  # a letter's width over its height
OVERSAMPLING = 2  # pygame's filled shapes have jagged edges; painting large and shrinking smooths them
TILE = 16  # pixels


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


class Painter:
    """Paints the largest picture of a canvas that fits in `room` pixels, again and again.

    The shapes at the back that every picture so far has shared are painted once. Only the tiles that other
    shapes touch are shrunk anew.
    """

    def __init__(self, canvas: tuple[float, float], room: tuple[int, int]) -> None:
        fit = min(room[0] / canvas[0], room[1] / canvas[1])
        self.size = max(round(canvas[0] * fit), 1), max(round(canvas[1] * fit), 1)
        self._large = pygame.Surface((self.size[0] * OVERSAMPLING, self.size[1] * OVERSAMPLING))
        self._scale, self._reach = fit * OVERSAMPLING, 4 * max(self._large.get_size())
        self._steady: list[Shown] | None = None

    def paint(self, shapes: list[Shown]) -> pygame.Surface:
        if self._steady is None or shapes[: len(self._steady)] != self._steady:
            self._steady = shapes if self._steady is None else shapes[: shared_start(shapes, self._steady)]
            self._large.fill(BACKGROUND)
            for shape in self._steady:
                self._draw(shape)
            self._backdrop = self._large.copy()
            self._small = pygame.transform.smoothscale(self._large, self.size)
        picture = self._small.copy()
        for area in self._tiles([self._draw(shape) for shape in shapes[len(self._steady) :]]):
            large = pygame.Rect([OVERSAMPLING * side for side in area])
            picture.blit(pygame.transform.smoothscale(self._large.subsurface(large), area.size), area)
            self._large.blit(self._backdrop, large, large)
        return picture

    def _tiles(self, touched: list[pygame.Rect]) -> Iterator[pygame.Rect]:
        """In the picture's own pixels: each row's run from its first touched tile to its last."""
        side, rows = TILE * OVERSAMPLING, dict[int, tuple[int, int]]()
        for box in filter(None, map(self._large.get_rect().clip, touched)):
            for row in range(box.top // side, (box.bottom - 1) // side + 1):
                left, right = rows.get(row, (box.left, box.right))
                rows[row] = min(left, box.left), max(right, box.right)
        for row, (left, right) in rows.items():
            first, last = left // side, (right - 1) // side
            run = pygame.Rect(first * TILE, row * TILE, (last - first + 1) * TILE, TILE)
            yield run.clip((0, 0), self.size)

    def _at(self, units: float) -> int:
        return round(max(-self._reach, min(units * self._scale, self._reach)))

    def _draw(self, shape: Shown) -> pygame.Rect:
        surface, at = self._large, self._at
        match shape:
            case Line(x1, y1, x2, y2, width, colour):
                return _stroke(surface, colour, (at(x1), at(y1)), (at(x2), at(y2)), max(at(width / 2), 1))
            case Rect(x, y, width, height, colour):
                box = at(x), at(y), max(at(x + width) - at(x), 1), max(at(y + height) - at(y), 1)
                return pygame.draw.rect(surface, colour, box)
            case Circle(x, y, radius, colour):
                return pygame.draw.circle(surface, colour, (at(x), at(y)), at(radius))
            case Text(x, y, text, height, colour):
                letters = lettering(text, min(at(height), surface.get_height()), colour)
                return surface.blit(letters, letters.get_rect(center=(at(x), at(y))))
            case Frame():
                surface.blit(pygame.transform.smoothscale(_decoded(shape), surface.get_size()))
            case Printout():
                _print(surface, shape.lines())
        return surface.get_rect()


def paint(shapes: Iterable[Shown], canvas: tuple[float, float], room: tuple[int, int]) -> pygame.Surface:
    return Painter(canvas, room).paint(list(shapes))


def shared_start(one: Sequence[Shown], other: Sequence[Shown]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))


def _decoded(frame: Frame) -> pygame.Surface:
    """Black if its data is damaged past its header, which is all that loading checks."""
    try:
        image = frame.image().convert("RGBX")
    except OSError:
        return pygame.Surface((1, 1))
    return pygame.image.frombytes(image.tobytes(), image.size, "RGBX")


def pixels(surface: pygame.Surface) -> NDArray[np.uint8]:
    """(height, width, RGB)."""
    return np.ascontiguousarray(pygame.surfarray.array3d(surface).swapaxes(0, 1), np.uint8)


def _print(surface: pygame.Surface, lines: list[str]) -> None:
    """A letter to a cell, as on a terminal: pygame brings no font of fixed width."""
    (wide, tall), columns = surface.get_size(), max(map(len, lines), default=0)
    height = min(tall / max(len(lines) + 1, 8), wide / (columns + 2) / CELL_SHAPE)
    left, top = (wide - (columns - 1) * height * CELL_SHAPE) / 2, (tall - (len(lines) - 1) * height) / 2
    for row, line in enumerate(lines):
        for column, letter in enumerate(line):
            glyph = lettering(letter, round(height), INK)
            centre = left + column * height * CELL_SHAPE, top + row * height
            surface.blit(glyph, glyph.get_rect(center=centre))


def _stroke(
    surface: pygame.Surface, colour: str, start: tuple[int, int], end: tuple[int, int], radius: int
) -> pygame.Rect:
    for point in (start, end):
        pygame.draw.circle(surface, colour, point, radius)
    if start != end:
        # pygame's circles are centred on a pixel's corner, and its polygons include their outline.
        first, last = (pygame.Vector2(point) - (0.5, 0.5) for point in (start, end))
        side = (last - first).normalize().rotate(90) * (radius - 0.5)
        corners = (first + side, last + side, last - side, first - side)
        pygame.draw.polygon(surface, colour, [round(corner) for corner in corners])
    box = pygame.Rect(start, (end[0] - start[0], end[1] - start[1]))
    box.normalize()
    return box.inflate(2 * radius + 4, 2 * radius + 4)
