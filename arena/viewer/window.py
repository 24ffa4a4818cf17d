"""The replay window: a list of matches, the stage, and a timeline."""

from collections.abc import Callable
from contextlib import closing

import pygame

from arena.draw.picture import BACKGROUND
from arena.draw.screen import Screen
from arena.viewer import listing
from arena.viewer.playback import Live, Playback
from arena.viewer.style import ACCENT, BRIGHT, DIM, FAULT, FPS, PAD, RAISED, notice, show_keys, write

SIZE, CONTROLS_HEIGHT = (1280, 760), 66
LIVE_FPS = 30  # so that training keeps more of the machine
HINTS = "Space pause    Up/Down match    T thoughts    W wall    H all keys"
HELP = [
    ("Space", "Pause, or play"),
    ("Left, Right", "Step one tick"),
    ("0 to 9, Home, End", "Seek; or drag the timeline"),
    ("+, -", "Double or halve the speed"),
    ("Up, Down", "Another match; or click one"),
    ("G, S", "The next game; the next order"),
    ("/", "Type a player's name, then Enter"),
    ("T", "What the policies thought"),
    ("V", "As one seat saw it, if the game draws that"),
    ("W", "A wall of matches; click one to open it"),
    ("L", "Hide or show the list"),
    ("H, ?", "These keys"),
    ("Q, Esc", "Quit"),
]


class Window:
    def __init__(self, playback: Playback, live: Live | None = None) -> None:
        self.screen = Screen("Arena", SIZE, resizable=True)
        pygame.key.set_repeat(300, 40)
        self.playback = playback
        self.listing, self._live = listing.Listing(playback), live
        self.open = True
        self.shows_help, self.shows_thoughts, self.shows_list = False, True, not playback.wall
        self._dragging = False
        self._held: int | None = None
        self._keys: dict[int, Callable[[], object]] = {
            pygame.K_SPACE: playback.toggle_pause,
            pygame.K_RIGHT: lambda: playback.step(1),
            pygame.K_LEFT: lambda: playback.step(-1),
            pygame.K_DOWN: lambda: playback.move(1),
            pygame.K_UP: lambda: playback.move(-1),
            pygame.K_HOME: lambda: playback.seek(0),
            pygame.K_END: lambda: playback.seek(playback.ticks),
            pygame.K_ESCAPE: lambda: self._toggle("shows_help" if self.shows_help else "open"),
        }
        # By the character typed, which suits every keyboard layout.
        self._letters: dict[str, Callable[[], object]] = {
            **dict.fromkeys("+=", lambda: playback.change_speed(2)),
            "-": lambda: playback.change_speed(0.5),
            "g": lambda: self.listing.change("game"),
            "s": lambda: self.listing.change("order"),
            "/": lambda: self.listing.change("player"),
            "t": lambda: self._toggle("shows_thoughts"),
            "l": lambda: self._toggle("shows_list"),
            **dict.fromkeys("h?", lambda: self._toggle("shows_help")),
            "v": playback.next_viewer,
            "w": playback.toggle_wall,
            "q": lambda: self._toggle("open"),
        }

    def run(self) -> None:
        with closing(self.screen):
            while self.open:
                self.frame(LIVE_FPS if self._live else FPS)

    def frame(self, fps: float) -> None:
        for event in pygame.event.get():
            if not self._is_stale_repeat(event):
                self.handle(event)
        if self._live:
            self._live.follow(self.playback)
        self.draw()
        seconds = self.screen.show(None, fps)
        self.playback.advance(0 if self._dragging or self.shows_help else min(seconds, 0.25))

    def handle(self, event: pygame.Event) -> None:
        playback = self.playback
        if event.type == pygame.QUIT:
            self.open = False
        elif event.type == pygame.KEYDOWN and self.listing.typing:
            self.listing.type(event)
        elif event.type == pygame.KEYDOWN:
            if action := self._keys.get(event.key) or self._letters.get(event.unicode.lower()):
                action()
            elif event.unicode.isdecimal():
                playback.seek(playback.ticks * int(event.unicode) // 10)
        elif event.type == pygame.MOUSEWHEEL:
            self.listing.scroll(-event.y)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._click(event.pos)
        elif event.type == pygame.MOUSEBUTTONUP:
            self._dragging = False
        if self._dragging and event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION):
            bar = self.timeline()
            playback.seek(round((event.pos[0] - bar.left) / bar.width * playback.ticks))

    def _is_stale_repeat(self, event: pygame.Event) -> bool:
        """While a long replay opens, pygame repeats the key that chose it, though that has been let go."""
        if event.type not in (pygame.KEYDOWN, pygame.KEYUP):
            return False
        before, self._held = self._held, event.key if event.type == pygame.KEYDOWN else None
        return before is not None and self._held == before and not pygame.key.get_pressed()[before]

    def stage(self) -> pygame.Rect:
        width, height = self.screen.surface.get_size()
        left = listing.WIDTH * (self.shows_list or self.listing.typing)
        return pygame.Rect(left, 0, max(width - left, 50), max(height - CONTROLS_HEIGHT, 50))

    def timeline(self) -> pygame.Rect:
        stage = self.stage()
        return pygame.Rect(stage.left + 2 * PAD, stage.bottom + 14, max(stage.width - 180, 1), 6)

    def draw(self) -> None:
        surface, stage = self.screen.surface, self.stage()
        surface.fill(BACKGROUND, (stage.left, stage.bottom, stage.width, CONTROLS_HEIGHT))
        surface.blit(self._picture(stage.size), stage)
        self._draw_controls(surface)
        if stage.left:
            usual = "Sample matches" if self.playback.library.notice else "Matches"
            self.listing.draw(surface, self._live.title if self._live else usual)
        if self.shows_help:
            show_keys(surface, HELP)
        playback = self.playback
        state = f"paused at tick {playback.tick}" if playback.paused else "playing"
        self.screen.name(f"Arena: match {playback.selected + 1} of {len(playback.entries)}, {state}")

    def _toggle(self, flag: str) -> None:
        setattr(self, flag, not getattr(self, flag))

    def _click(self, place: tuple[int, int]) -> None:
        playback, stage = self.playback, self.stage()
        self.listing.typing = False
        if self.shows_help:
            self.shows_help = False
        elif place[0] < stage.left:
            self.listing.click(place)
        elif self.timeline().inflate(20, 28).collidepoint(place):
            self._dragging = True
        elif stage.collidepoint(place) and playback.wall and playback.stage:
            for entry, tile in zip(playback.staged, playback.stage.tiles(stage.size), strict=True):
                if tile.move(stage.topleft).collidepoint(place) and entry in playback.entries:
                    playback.selected = playback.entries.index(entry)
                    playback.toggle_wall()
                    break
        elif stage.collidepoint(place):
            playback.toggle_pause()

    def _picture(self, size: tuple[int, int]) -> pygame.Surface:
        playback = self.playback
        if playback.stage:
            return playback.stage.picture(playback.position, size, self.shows_thoughts)
        if playback.entries:
            return notice(size, playback.entries[playback.selected].fault, FAULT)
        if playback.library.everything:
            return notice(size, "No match passes these filters.", DIM)
        return notice(size, "Waiting for the run's first match.", DIM)

    def _draw_controls(self, surface: pygame.Surface) -> None:
        bar, playback = self.timeline(), self.playback
        played = round(bar.width * playback.position / max(playback.ticks, 1))
        pygame.draw.rect(surface, RAISED, bar, border_radius=3)
        pygame.draw.rect(surface, ACCENT, (*bar.topleft, played, bar.height), border_radius=3)
        pygame.draw.aacircle(surface, BRIGHT, (bar.left + played, bar.centery), 7)
        state = f"{'Paused' if playback.paused else 'Playing'}  {playback.speed:g}×"
        write(surface, state, 22, BRIGHT, 130, midleft=(bar.right + 20, bar.centery))
        hints = "V one seat's view    " * bool(playback.stage and playback.stage.viewers) + HINTS
        write(surface, hints, 20, DIM, bar.width + 140, topleft=(bar.left, bar.bottom + 20))
