"""One person's five keys."""

from collections import deque

import pygame

# By their places, so that they form a cross on every layout.
ARROWS = {
    pygame.KSCAN_UP: "up",
    pygame.KSCAN_DOWN: "down",
    pygame.KSCAN_LEFT: "left",
    pygame.KSCAN_RIGHT: "right",
    pygame.KSCAN_RETURN: "fire",
}
LETTERS = {
    pygame.KSCAN_W: "up",
    pygame.KSCAN_S: "down",
    pygame.KSCAN_A: "left",
    pygame.KSCAN_D: "right",
    pygame.KSCAN_SPACE: "fire",
}
TAPS_REMEMBERED = 2  # enough for a U-turn within one tick, and too few to lag


class Pad:
    def __init__(self, keys: dict[int, str]) -> None:
        self._keys = keys
        self._held: list[int] = []
        self._taps: deque[str] = deque(maxlen=TAPS_REMEMBERED)

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame.WINDOWFOCUSLOST:
            self._held.clear()
        elif event.type in (pygame.KEYDOWN, pygame.KEYUP) and event.scancode in self._keys:
            self._held = [code for code in self._held if code != event.scancode]
            if event.type == pygame.KEYDOWN:
                self._held.append(event.scancode)
                self._taps.append(self._keys[event.scancode])

    def uses(self, event: pygame.Event) -> bool:
        return event.scancode in self._keys

    def tap(self) -> str | None:
        """The oldest press that has not been taken."""
        return self._taps.popleft() if self._taps else None

    def key(self) -> str | None:
        """A tap, however brief it was, or else the key that went down last of those still held."""
        return self.tap() or (self._keys[self._held[-1]] if self._held else None)

    def forget_taps(self) -> None:
        self._taps.clear()
