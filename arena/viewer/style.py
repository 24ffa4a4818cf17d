"""The colours and lettering that every screen shares."""

from collections.abc import Sequence
from functools import lru_cache

import pygame

from arena.draw.picture import BACKGROUND, font, lettering
from arena.game import SEAT_COLOURS

BRIGHT, DIM = "#e8edf5", "#8b98ad"
PANEL, RAISED, ACCENT, FAULT = "#111827", "#24314a", "#56b4e9", "#ff8080"
PAD, FPS = 14, 60

Size = tuple[int, int]


def seat_colour(seat: int) -> str:
    return SEAT_COLOURS[seat % len(SEAT_COLOURS)]


def seat_colours(teams: Sequence[int]) -> list[str]:
    """Where squads meet, their members share a colour."""
    return list(map(seat_colour, teams if 1 < len(set(teams)) < len(teams) else range(len(teams))))


def blank(size: Size, colour: str = BACKGROUND) -> pygame.Surface:
    surface = pygame.Surface(size)
    surface.fill(colour)
    return surface


@lru_cache(512)
def label(text: str, pixels: int, colour: str, width: int) -> pygame.Surface:
    """Shortened in the middle to fit: the end of a path or a snapshot's name tells most."""
    letters = lettering(text, pixels, colour)
    kept = min(len(text), 200) * max(width, 0) // letters.get_width() + 2
    while letters.get_width() > width and kept > 2:
        kept -= 1
        letters = lettering(f"{text[: kept // 3]}…{text[kept // 3 - kept :]}", pixels, colour)
    return letters


def write(
    surface: pygame.Surface, text: str, pixels: int, colour: str, width: int, **place: object
) -> pygame.Rect:
    """`place` is as for `get_rect`, such as midleft=(x, y)."""
    letters = label(text, pixels, colour, width)
    return surface.blit(letters, letters.get_rect(**place))


def notice(size: Size, text: str, colour: str) -> pygame.Surface:
    surface = blank(size)
    printable = "".join(letter if letter.isprintable() else "?" for letter in text[:500])
    message = font(24).render(printable, True, colour, wraplength=max(size[0] - 80, 40))
    surface.blit(message, message.get_rect(center=surface.get_rect().center))
    return surface


def show_keys(surface: pygame.Surface, keys: Sequence[tuple[str, str]]) -> None:
    """A card of keys and what they do, over whatever is there."""
    surface.fill((70, 70, 70), special_flags=pygame.BLEND_RGB_MULT)
    card = pygame.Rect(0, 0, 620, 30 * len(keys) + 44)
    card.center = surface.get_rect().center
    pygame.draw.rect(surface, PANEL, card, border_radius=12)
    pygame.draw.rect(surface, RAISED, card, 1, border_radius=12)
    for row, (key, meaning) in enumerate(keys):
        middle = card.top + 38 + 30 * row
        write(surface, key, 24, ACCENT, 200, midright=(card.left + 210, middle))
        write(surface, meaning, 24, BRIGHT, 380, midleft=(card.left + 230, middle))
