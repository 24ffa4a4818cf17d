"""What fills the middle of the window, or an export: one match, or a wall of them on one clock."""

import math
from collections.abc import Sequence

import pygame

from arena.matches.replay import Replay
from arena.viewer import thoughts
from arena.viewer.scene import Showing, natural_size
from arena.viewer.style import Size, blank

MOST_ON_A_WALL = 12
BOARD_PIXELS, TILE_PIXELS = 480, 300


class Stage:
    def __init__(self, replays: Sequence[Replay], viewer: str | None = None) -> None:
        """Those that have pictures for the `viewer`'s seat are shown as it saw them."""
        self.viewers = list(dict.fromkeys(seat for replay in replays for seat in replay.viewers))
        replays = [replay.seen_by(viewer) for replay in replays]
        self._showings = [Showing(replay) for replay in replays]
        self.ticks = max(replay.header.ticks for replay in replays)
        self.ticks_per_second = replays[0].header.ticks_per_second
        has_thoughts = len(replays) == 1 and replays[0].footage.opinions
        self._thoughts = thoughts.Thoughts(replays[0]) if has_thoughts else None
        self._header = replays[0].header

    def natural_size(self, with_thoughts: bool) -> Size:
        count = len(self._showings)
        width, height = natural_size(self._header, BOARD_PIXELS if count == 1 else TILE_PIXELS)
        columns = math.ceil(math.sqrt(count))
        if with_thoughts and self._thoughts:
            return width + thoughts.WIDTH, max(height, self._thoughts.natural_height())
        return width * columns, height * math.ceil(count / columns)

    def picture(self, position: float, size: Size, with_thoughts: bool) -> pygame.Surface:
        surface, (width, height) = blank(size), size
        if with_thoughts and self._thoughts and width > 2 * thoughts.WIDTH:
            width -= thoughts.WIDTH
            surface.blit(self._thoughts.picture(int(position), (thoughts.WIDTH, height)), (width, 0))
        for showing, tile in zip(self._showings, self.tiles((width, height)), strict=True):
            surface.blit(showing.picture(position, tile.size), tile)
        return surface

    def tiles(self, size: Size) -> list[pygame.Rect]:
        """In as many columns as make the boards largest."""
        count, (wide, tall) = len(self._showings), natural_size(self._header, TILE_PIXELS)
        columns = max(
            range(1, count + 1),
            key=lambda columns: min(size[0] / columns / wide, size[1] / math.ceil(count / columns) / tall),
        )
        width, height = max(size[0] // columns, 1), max(size[1] // math.ceil(count / columns), 1)
        return [pygame.Rect(n % columns * width, n // columns * height, width, height) for n in range(count)]
