"""What the policies thought: their chances for each action, their values, and what a search found."""

from bisect import bisect_right
from collections import defaultdict
from statistics import fmean

import pygame

from arena.draw.frames import Opinion, SearchOpinion
from arena.matches.replay import Replay
from arena.viewer.style import (
    BRIGHT,
    DIM,
    PAD,
    PANEL,
    RAISED,
    Size,
    blank,
    label,
    seat_colour,
    seat_colours,
    write,
)

WIDTH = 250
CHART_HEIGHT, HEADING_HEIGHT, BAR_HEIGHT = 150, 34, 20
MOST_SEATS, MOST_CURVES = 4, 8
LINE_ROWS = 2
SHORTEST_BAR = 22


class Thoughts:
    def __init__(self, replay: Replay) -> None:
        self._header, players = replay.header, replay.header.players
        self._opinions = sorted(replay.footage.opinions, key=lambda opinion: opinion[:2])
        self._colours = seat_colours([player.team for player in players])
        self._thinkers = len({seat for _, seat, _ in self._opinions})
        first_seats = {(each.name, each.team): seat for seat, each in reversed(list(enumerate(players)))}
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

    def natural_height(self) -> int:
        """With room for the chart and two seats."""
        tallest = max(_height(opinion) for _, _, opinion in self._opinions)
        return 2 * PAD + CHART_HEIGHT * bool(self._curves) + min(self._thinkers, 2) * tallest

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
            x = PAD + (WIDTH - 2 * PAD) * tick / max(self._header.ticks, 1)
            pygame.draw.line(surface, BRIGHT, (x, box.top + 24), (x, box.top + CHART_HEIGHT - 8))
            top += CHART_HEIGHT
        for decided, seat, opinion in self.latest(tick):
            height = _height(opinion)
            if top + height <= size[1]:
                self._draw_opinion(surface, top + 8, decided, seat, opinion, is_now=decided == tick)
            top += height
        return surface

    def _draw_chart(self) -> pygame.Surface:
        chart = blank((WIDTH, CHART_HEIGHT), PANEL)
        box = pygame.Rect(PAD, 24, WIDTH - 2 * PAD, CHART_HEIGHT - 32)
        curves = {
            seat: {tick: fmean(value) for tick, value in ticks.items()}
            for seat, ticks in self._curves.items()
        }
        values = [0.0, *(value for curve in curves.values() for value in curve.values())]
        low, high = min(values), max(values)

        def at(tick: int, value: float) -> tuple[float, float]:
            share = (value / 2 - low / 2) / (high / 2 - low / 2 or 1)
            x = box.left + box.width * tick / self._header.ticks
            return x, box.bottom - 4 - (box.height - 8) * share

        write(chart, "Value", 22, BRIGHT, 130, topleft=(PAD, 0))
        write(chart, f"{low:.3g} to {high:.3g}", 18, DIM, 100, topright=(WIDTH - PAD, 3))
        pygame.draw.rect(chart, RAISED, box, 1)
        pygame.draw.line(chart, RAISED, at(0, 0), at(self._header.ticks, 0))
        for seat, curve in list(curves.items())[:MOST_CURVES]:
            points = [at(*point) for point in curve.items()]
            for offset in (0, 0.7):
                shifted = [(x, y + offset) for x, y in [points[0], *points]]
                pygame.draw.aalines(chart, self._colours[seat], False, shifted)
        return chart

    def _draw_opinion(
        self, surface: pygame.Surface, top: int, tick: int, seat: int, opinion: Opinion, is_now: bool
    ) -> None:
        players, colour = self._header.players, self._colours[seat]
        player = players[seat]
        shares_a_name = sum(each.name == player.name for each in players) > 1
        write(surface, player.seat if shares_a_name else player.name, 22, colour, 110, topleft=(PAD, top))
        notes = [] if is_now else [f"tick {tick}"]
        notes += [] if opinion.value is None else [f"value {opinion.value:.2f}"]
        write(surface, ", ".join(notes), 18, DIM, 125, topright=(WIDTH - PAD, top + 2))
        if opinion.search:
            _draw_search(surface, top + 24, colour, opinion.chances, opinion.search)
            return
        names = [name for name, _ in (*opinion.chances, *opinion.means)]
        for row, (name, number) in enumerate([*opinion.chances, *opinion.means]):
            is_chance = row < len(opinion.chances)
            bar = _named_bar(surface, name, names, top + 24 + row * BAR_HEIGHT, right=PAD + 180)
            share = max(-1, min(number, 1))
            start, end = (0, max(share, 0)) if is_chance else sorted((0.5, (1 + share) / 2))
            _fill_bar(surface, bar, colour, start, end)
            text = f"{number:.0%}" if is_chance else f"{number:+.2f}"
            write(surface, text, 18, DIM, 42, midright=(WIDTH - PAD, bar.centery))


def _height(opinion: Opinion) -> int:
    rows = len(opinion.chances) + len(opinion.means) + (1 + LINE_ROWS) * bool(opinion.search)
    return HEADING_HEIGHT + BAR_HEIGHT * rows


def _named_bar(surface: pygame.Surface, name: str, names: list[str], top: int, right: int) -> pygame.Rect:
    """Writes the name, and returns the room for its bar: what the longest of the `names` leaves."""
    room = right - PAD - SHORTEST_BAR
    left = PAD + 4 + max(50, *(label(each, 19, BRIGHT, room).get_width() for each in names))
    bar = pygame.Rect(left, top, right - left, BAR_HEIGHT - 7)
    write(surface, name, 19, BRIGHT, room, midleft=(PAD, bar.centery))
    return bar


def _fill_bar(surface: pygame.Surface, bar: pygame.Rect, colour: str, start: float, end: float) -> None:
    """Colour it between two shares of its width."""
    surface.fill(RAISED, bar)
    surface.fill(colour, (bar.left + start * bar.width, bar.top, (end - start) * bar.width, bar.height))


def _draw_search(
    surface: pygame.Surface, top: int, colour: str, shares: list[tuple[str, float]], search: SearchOpinion
) -> None:
    """A row for each action, with its visits and its value, and then the line in its movers' colours."""
    heading = f"{search.simulations:,} simulation{'s' * (search.simulations != 1)}"
    write(surface, heading + ", proven" * search.proven, 18, DIM, 170, topleft=(PAD, top))
    write(surface, "value", 18, DIM, 42, topright=(WIDTH - PAD, top))
    for (name, share), visits, value in zip(shares, search.visits, search.values, strict=False):
        top += BAR_HEIGHT
        bar = _named_bar(surface, name, [name for name, _ in shares], top, right=PAD + 146)
        _fill_bar(surface, bar, colour, 0, max(0, min(share, 1)))
        write(surface, f"{visits:,}", 18, DIM, 38, midright=(bar.right + 38, bar.centery))
        text = "" if value is None else f"{value:+.2f}"
        write(surface, text, 18, BRIGHT, 42, midright=(WIDTH - PAD, bar.centery))
    words = [("line", DIM)] if search.line else []
    words += [(name, seat_colour(seat)) for moves in search.line for seat, name in moves]
    left, row = PAD, 1
    for word, its_colour in words:
        letters = label(word, 19, its_colour, 150)
        left, row = (PAD, row + 1) if left + letters.get_width() > WIDTH - PAD else (left, row)
        if row <= LINE_ROWS:
            left = surface.blit(letters, (left, top + row * BAR_HEIGHT)).right + 7
