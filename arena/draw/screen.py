"""A window on the user's display."""

import os

import pygame

from arena.errors import InputError

_INVISIBLE_DRIVERS = ("offscreen", "dummy")


def require_display() -> None:
    try:
        pygame.display.init()
        # With no display SDL falls back on a driver that shows nothing. Only an explicit wish gets that.
        visible = "SDL_VIDEODRIVER" in os.environ or pygame.display.get_driver() not in _INVISIBLE_DRIVERS
    except pygame.error:
        visible = False
    if not visible:
        raise InputError(
            "there is no display to open a window on. "
            "`arena watch PATH --export match.gif` and render_mode='rgb_array' need none."
        )


class Screen:
    def __init__(self, title: str, size: tuple[int, int], resizable: bool = False) -> None:
        require_display()
        if pygame.display.get_driver() == "x11":
            # SDL would send each picture through OpenGL, which takes a whole frame where there is no GPU.
            os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
        pygame.display.set_caption(title)
        pygame.display.set_mode(size, pygame.RESIZABLE if resizable else 0)
        self._clock = pygame.time.Clock()

    @property
    def surface(self) -> pygame.Surface:
        surface = pygame.display.get_surface()
        assert surface is not None
        return surface

    def name(self, title: str) -> None:
        if title != pygame.display.get_caption()[0]:
            pygame.display.set_caption(title)

    def show(self, picture: pygame.Surface | None, fps: float) -> float:
        """Show the picture, or the surface as it stands. Returns the seconds since the last frame."""
        if picture is not None:
            self.surface.blit(picture, (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        return self._clock.tick(fps) / 1000

    def close(self) -> None:
        pygame.display.quit()
