"""The replay window: a list of matches, the match, and a timeline."""

from collections.abc import Callable
from contextlib import closing
from functools import lru_cache

import pygame

from arena.draw.picture import BACKGROUND, font
from arena.draw.screen import Screen
from arena.viewer.library import Entry, Library
from arena.viewer.playback import Playback
from arena.viewer.scene import BRIGHT, DIM, PAD, label, scene, verdict

SIZE, FPS = (1040, 740), 60
LIST_WIDTH, TITLE_HEIGHT, ROW_HEIGHT, CONTROLS_HEIGHT = 330, 48, 54, 66
PANEL, SELECTED, ACCENT, FAULT = "#111827", "#24314a", "#56b4e9", "#ff8080"
HINTS = "Space pause    Left/Right step    Up/Down match    +/- speed    0-9 seek    Q quit"

KEYS: dict[int, Callable[[Playback], None]] = {
    pygame.K_SPACE: Playback.toggle_pause,
    pygame.K_RIGHT: lambda playback: playback.step(1),
    pygame.K_LEFT: lambda playback: playback.step(-1),
    pygame.K_DOWN: lambda playback: playback.select(playback.selected + 1),
    pygame.K_UP: lambda playback: playback.select(playback.selected - 1),
    pygame.K_HOME: lambda playback: playback.seek(0),
    pygame.K_END: lambda playback: playback.seek(playback.ticks),
}
SPEED_KEYS = {"+": 2.0, "=": 2.0, "-": 0.5}  # by the character typed, which suits every keyboard layout


class Window:
    def __init__(self, library: Library) -> None:
        self.screen = Screen("Arena", SIZE, resizable=True)
        pygame.key.set_repeat(300, 40)
        self.playback = Playback(library.entries)
        self.open = True
        self._title = "Sample matches" if library.notice else "Matches"
        self._first_row = 0
        self._followed = 0
        self._dragging = False
        self._scene = lru_cache(1)(self._paint_scene)

    def run(self) -> None:
        with closing(self.screen):
            while self.open:
                for event in pygame.event.get():
                    self.handle(event)
                self.draw()
                seconds = self.screen.show(None, FPS)
                self.playback.advance(0 if self._dragging else min(seconds, 0.25))

    def handle(self, event: pygame.Event) -> None:
        playback = self.playback
        if event.type == pygame.QUIT or (
            event.type == pygame.KEYDOWN and event.key in (pygame.K_q, pygame.K_ESCAPE)
        ):
            self.open = False
        elif event.type == pygame.KEYDOWN:
            if event.key in KEYS:
                KEYS[event.key](playback)
            elif event.unicode in SPEED_KEYS:
                playback.change_speed(SPEED_KEYS[event.unicode])
            elif event.unicode.isdecimal():
                playback.seek(playback.ticks * int(event.unicode) // 10)
        elif event.type == pygame.MOUSEWHEEL:
            self._first_row -= event.y
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._dragging = self.timeline().inflate(20, 28).collidepoint(event.pos)
            row = self._first_row + (event.pos[1] - TITLE_HEIGHT) // ROW_HEIGHT
            if event.pos[0] < LIST_WIDTH and self._first_row <= row < len(playback.entries):
                playback.select(row)
        elif event.type == pygame.MOUSEBUTTONUP:
            self._dragging = False
        if self._dragging and event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION):
            bar = self.timeline()
            playback.seek(round((event.pos[0] - bar.left) / bar.width * playback.ticks))

    def timeline(self) -> pygame.Rect:
        width, height = self.screen.surface.get_size()
        return pygame.Rect(
            LIST_WIDTH + 2 * PAD, height - CONTROLS_HEIGHT + 12, max(width - LIST_WIDTH - 180, 1), 6
        )

    def draw(self) -> None:
        surface, playback = self.screen.surface, self.playback
        width, height = surface.get_size()
        surface.fill(BACKGROUND)
        stage = max(width - LIST_WIDTH, 50), max(height - CONTROLS_HEIGHT, 50)
        surface.blit(self._scene(playback.selected, playback.tick, stage), (LIST_WIDTH, 0))
        self._draw_controls(surface)
        self._draw_list(surface)

    def _paint_scene(self, selected: int, tick: int, size: tuple[int, int]) -> pygame.Surface:
        if self.playback.replay:
            return scene(self.playback.replay, tick, size)
        surface = pygame.Surface(size)
        surface.fill(BACKGROUND)
        fault = self.playback.entries[selected].fault.encode("utf-8", "replace").decode().replace("\0", "")
        message = font(24).render(fault[:500], True, FAULT, wraplength=max(size[0] - 80, 40))
        surface.blit(message, message.get_rect(center=surface.get_rect().center))
        return surface

    def _draw_controls(self, surface: pygame.Surface) -> None:
        bar, playback = self.timeline(), self.playback
        played = round(bar.width * playback.tick / max(playback.ticks, 1))
        pygame.draw.rect(surface, SELECTED, bar, border_radius=3)
        pygame.draw.rect(surface, ACCENT, (*bar.topleft, played, bar.height), border_radius=3)
        pygame.draw.aacircle(surface, BRIGHT, (bar.left + played, bar.centery), 7)
        state = label(f"{'Paused' if playback.paused else 'Playing'}  {playback.speed:g}×", 22, BRIGHT, 130)
        surface.blit(state, state.get_rect(midleft=(bar.right + 20, bar.centery)))
        surface.blit(label(HINTS, 20, DIM, bar.width + 140), (bar.left, bar.bottom + 20))

    def _draw_list(self, surface: pygame.Surface) -> None:
        entries, selected = self.playback.entries, self.playback.selected
        rows = max((surface.get_height() - TITLE_HEIGHT) // ROW_HEIGHT, 1)
        if selected != self._followed:
            self._first_row = max(selected - rows + 1, min(self._first_row, selected))
            self._followed = selected
        self._first_row = max(0, min(self._first_row, len(entries) - rows))

        surface.fill(PANEL, (0, 0, LIST_WIDTH, surface.get_height()))
        surface.blit(label(self._title, 28, BRIGHT, LIST_WIDTH), (PAD, PAD))
        count = label(f"{selected + 1} of {len(entries)}", 20, DIM, LIST_WIDTH)
        surface.blit(count, count.get_rect(topright=(LIST_WIDTH - PAD, PAD + 4)))
        for row, entry in enumerate(entries[self._first_row : self._first_row + rows + 1]):
            top = TITLE_HEIGHT + row * ROW_HEIGHT
            if self._first_row + row == selected:
                surface.fill(SELECTED, (0, top, LIST_WIDTH, ROW_HEIGHT))
                surface.fill(ACCENT, (0, top, 4, ROW_HEIGHT))
            title, detail = _summary(entry)
            surface.blit(
                label(title, 23, FAULT if entry.fault else BRIGHT, LIST_WIDTH - 2 * PAD), (PAD, top + 10)
            )
            surface.blit(label(detail, 19, DIM, LIST_WIDTH - 2 * PAD), (PAD, top + 31))


def _summary(entry: Entry) -> tuple[str, str]:
    if entry.header is None or entry.fault:
        return entry.path.name, "Does not open"
    sides = {player.team: player.name for player in entry.header.players}
    return " v ".join(
        sides.values()
    ), f"{verdict(entry.header)} · {entry.header.ticks} ticks · {entry.header.game}"
