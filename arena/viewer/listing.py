"""The list of matches, with its filters."""

import time

import pygame

from arena.draw.picture import paint
from arena.errors import InputError
from arena.matches.replay import read_cover
from arena.sim.catalogue import short_name
from arena.viewer.library import ORDERS, Entry
from arena.viewer.playback import Playback, one_after
from arena.viewer.style import ACCENT, BRIGHT, DIM, FAULT, PAD, PANEL, RAISED, write
from arena.viewer.summary import sides, upset, verdict

WIDTH, TITLE_HEIGHT, ROW_HEIGHT, THUMBNAIL = 360, 84, 72, (72, 60)
CHIPS = {
    "game": pygame.Rect(PAD, 46, 104, 26),
    "player": pygame.Rect(PAD + 110, 46, 120, 26),
    "order": pygame.Rect(PAD + 236, 46, 96, 26),
}
SECONDS_FOR_THUMBNAILS = 0.004  # in each frame, so that scrolling stays smooth
MOST_THUMBNAILS = 512


class Listing:
    def __init__(self, playback: Playback) -> None:
        self._playback, self._library = playback, playback.library
        self.typing = False
        """Keys go to the player's name."""
        self._first_row, self._followed = 0, 0
        self._thumbnails: dict[Entry, pygame.Surface | None] = {}

    def change(self, chip: str) -> None:
        """The next game or order, or the start of typing a name."""
        if chip == "player":
            self.typing = True
            return
        choices = ["", *self._library.games()] if chip == "game" else list(ORDERS)
        setattr(self._library, chip, one_after(getattr(self._library, chip), choices))
        self._playback.relist()

    def type(self, event: pygame.Event) -> None:
        before = text = self._library.player
        if event.key == pygame.K_BACKSPACE:
            text = text[:-1]
        elif event.key in (pygame.K_RETURN, pygame.K_ESCAPE):
            self.typing, text = False, text * (event.key == pygame.K_RETURN)
        elif event.unicode.isprintable():
            text += event.unicode
        if text != before:
            self._library.player = text
            self._playback.relist()

    def scroll(self, rows: int) -> None:
        self._first_row += rows

    def click(self, place: tuple[int, int]) -> None:
        for chip in (chip for chip, box in CHIPS.items() if box.collidepoint(place)):
            self.change(chip)
        row = self._first_row + (place[1] - TITLE_HEIGHT) // ROW_HEIGHT
        if self._first_row <= row < len(self._playback.entries):
            self._playback.select(row)

    def draw(self, surface: pygame.Surface, title: str) -> None:
        entries, selected, library = self._playback.entries, self._playback.selected, self._library
        rows = max((surface.get_height() - TITLE_HEIGHT) // ROW_HEIGHT, 1)
        if selected != self._followed:
            self._first_row = max(selected - rows + 1, min(self._first_row, selected))
            self._followed = selected
        self._first_row = max(0, min(self._first_row, len(entries) - rows))

        surface.fill(PANEL, (0, 0, WIDTH, surface.get_height()))
        write(surface, title, 28, BRIGHT, 230, topleft=(PAD, PAD))
        count = f"{min(selected + 1, len(entries)):,} of {len(entries):,}"
        write(surface, count, 20, DIM, 110, topright=(WIDTH - PAD, PAD + 4))
        texts = {
            "game": short_name(library.game) or "All games",
            "player": f"{library.player}|" if self.typing else library.player or "All players",
            "order": f"By {library.order}",
        }
        for chip, box in CHIPS.items():
            pygame.draw.rect(surface, RAISED, box, border_radius=13)
            is_set = chip != "order" and (getattr(library, chip) or (chip == "player" and self.typing))
            write(surface, texts[chip], 20, ACCENT if is_set else BRIGHT, box.width - 14, center=box.center)

        deadline = time.monotonic() + SECONDS_FOR_THUMBNAILS
        for row, entry in enumerate(entries[self._first_row : self._first_row + rows + 1]):
            box = pygame.Rect(0, TITLE_HEIGHT + row * ROW_HEIGHT, WIDTH, ROW_HEIGHT)
            if self._first_row + row == selected or entry in self._playback.staged:
                surface.fill(RAISED, box)
                surface.fill(ACCENT, (0, box.top, 4, ROW_HEIGHT))
            if entry not in self._thumbnails and time.monotonic() < deadline:
                self._make_thumbnail(entry)
            if thumbnail := self._thumbnails.get(entry):
                surface.blit(thumbnail, thumbnail.get_rect(center=(PAD + THUMBNAIL[0] // 2, box.centery)))
            left, lines, ink = PAD + THUMBNAIL[0] + 10, _lines(entry), FAULT if entry.fault else BRIGHT
            write(surface, lines[0], 23, ink, WIDTH - left - PAD, topleft=(left, box.top + 10))
            for number, line in enumerate(lines[1:]):
                write(surface, line, 19, DIM, WIDTH - left - PAD, topleft=(left, box.top + 32 + 17 * number))

    def _make_thumbnail(self, entry: Entry) -> None:
        if len(self._thumbnails) >= MOST_THUMBNAILS:
            self._thumbnails.clear()
        self._thumbnails[entry] = None
        if entry.header and entry.header.canvas:
            try:
                doubled = 2 * THUMBNAIL[0], 2 * THUMBNAIL[1]
                picture = paint(read_cover(entry.path), entry.header.canvas, doubled)
                self._thumbnails[entry] = pygame.transform.smoothscale_by(picture, 0.5)
            except InputError as error:
                entry.fault = str(error)


def _lines(entry: Entry) -> list[str]:
    if entry.header is None or entry.fault:
        return [entry.path.name, "Does not open"]
    header, gap = entry.header, upset(entry.header) or 0
    surprise = f" · upset by {gap:.0f} Elo" * (gap >= 1)
    return [sides(header), verdict(header) + surprise, f"{short_name(header.game)} · {header.ticks:,} ticks"]
