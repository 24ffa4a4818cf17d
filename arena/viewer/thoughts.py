"""What the policies thought: their chances for each action, and the return that they expected."""

from bisect import bisect_right
from collections import defaultdict
from statistics import fmean

import pygame

from arena.draw.frames import Opinion
from arena.matches.replay import Replay
from arena.viewer.style import BRIGHT, DIM, PAD, PANEL, RAISED, Size, blank, seat_colour, write

WIDTH = 250
CHART_HEIGHT, HEADING_HEIGHT, BAR_HEIGHT = 150, 34, 20
MOST_SEATS, MOST_CURVES = 4, 8


class Thoughts:
    def __init__(self, replay: Replay) -> None:
        self._replay, self._opinions = (
            replay,
            sorted(replay.footage.opinions, key=lambda opinion: opinion[:2]),
        )
        players = replay.header.players
        self._thinkers = len({seat for _, seat, _ in self._opinions})
        first_seats = {
            (player.name, player.team): seat for seat, player in reversed(list(enumerate(players)))
        }
        # A curve for each player on each team: the mean over its seats that decided on that tick.
        self._curves: dict[int, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
        for tick, seat, opinion in self._opinions:
            if opinion.value is not None:
                self._curves[first_seats[players[seat].name, players[seat].team]][tick].append(opinion.value)
        self._last: tuple[tuple[int, Size], pygame.Surface] | None = None
        self._chart: pygame.Surface | None = None

    def picture(self, tick: int, size: Size) -> pygame.Surface:
        if self._last is None or self._last[0] != (tick, size):
            self._last = (tick, size), self._draw(tick, size)
        return self._last[1]

    def latest(self, tick: int) -> list[tuple[int, int, Opinion]]:
        """The last decisions of the seats that decided most recently, in the order of the seats."""
        found: dict[int, tuple[int, int, Opinion]] = {}
        for place in reversed(range(bisect_right(self._opinions, tick, key=lambda pair: pair[0]))):
            found.setdefault(self._opinions[place][1], self._opinions[place])
            if len(found) == min(self._thinkers, MOST_SEATS):
                break
        return [found[seat] for seat in sorted(found)]

    def _draw(self, tick: int, size: Size) -> pygame.Surface:
        surface, top = blank(size, PANEL), PAD
        if self._curves:
            self._chart = self._chart or self._draw_chart()
            box = surface.blit(self._chart, (0, top))
            x = PAD + (WIDTH - 2 * PAD) * tick / max(self._replay.header.ticks, 1)
            pygame.draw.line(surface, BRIGHT, (x, box.top + 24), (x, box.top + CHART_HEIGHT - 8))
            top += CHART_HEIGHT
        for decided, seat, opinion in self.latest(tick):
            height = HEADING_HEIGHT + BAR_HEIGHT * (len(opinion.chances) + len(opinion.means))
            if top + height <= size[1]:
                self._draw_opinion(surface, top + 8, decided, seat, opinion, is_now=decided == tick)
            top += height
        return surface

    def _draw_chart(self) -> pygame.Surface:
        chart, box = (
            blank((WIDTH, CHART_HEIGHT), PANEL),
            pygame.Rect(PAD, 24, WIDTH - 2 * PAD, CHART_HEIGHT - 32),
        )
        curves = {
            seat: {tick: fmean(value) for tick, value in ticks.items()}
            for seat, ticks in self._curves.items()
        }
        values = [0.0, *(value for curve in curves.values() for value in curve.values())]
        low, high = min(values), max(values)

        def at(tick: int, value: float) -> tuple[float, float]:
            share = (value / 2 - low / 2) / (high / 2 - low / 2 or 1)
            return box.left + box.width * tick / self._replay.header.ticks, box.bottom - 4 - (
                box.height - 8
            ) * share

        write(chart, "Expected return", 22, BRIGHT, 130, topleft=(PAD, 0))
        write(chart, f"{low:.3g} to {high:.3g}", 18, DIM, 100, topright=(WIDTH - PAD, 3))
        pygame.draw.rect(chart, RAISED, box, 1)
        pygame.draw.line(chart, RAISED, at(0, 0), at(self._replay.header.ticks, 0))
        for seat, curve in list(curves.items())[:MOST_CURVES]:
            points = [at(*point) for point in curve.items()]
            for offset in (0, 0.7):
                pygame.draw.aalines(
                    chart, seat_colour(seat), False, [(x, y + offset) for x, y in [points[0], *points]]
                )
        return chart

    def _draw_opinion(
        self, surface: pygame.Surface, top: int, tick: int, seat: int, opinion: Opinion, is_now: bool
    ) -> None:
        players, colour = self._replay.header.players, seat_colour(seat)
        player = players[seat]
        shares_a_name = sum(each.name == player.name for each in players) > 1
        write(surface, player.seat if shares_a_name else player.name, 22, colour, 110, topleft=(PAD, top))
        notes = [f"tick {tick}"] * (not is_now) + (
            [] if opinion.value is None else [f"value {opinion.value:.2f}"]
        )
        write(surface, ", ".join(notes), 18, DIM, 125, topright=(WIDTH - PAD, top + 2))
        for row, (name, number) in enumerate([*opinion.chances, *opinion.means]):
            is_chance = row < len(opinion.chances)
            bar = pygame.Rect(PAD + 66, top + 24 + row * BAR_HEIGHT, 114, BAR_HEIGHT - 7)
            write(surface, name, 19, BRIGHT, 62, midleft=(PAD, bar.centery))
            surface.fill(RAISED, bar)
            share = max(-1, min(number, 1))
            start, end = (0, max(share, 0)) if is_chance else sorted((0.5, (1 + share) / 2))
            surface.fill(
                colour, (bar.left + start * bar.width, bar.top, (end - start) * bar.width, bar.height)
            )
            text = f"{number:.0%}" if is_chance else f"{number:+.2f}"
            write(surface, text, 18, DIM, 42, midright=(WIDTH - PAD, bar.centery))
