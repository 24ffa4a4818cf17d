"""One moment of a match: who plays, the board, and how it stands. The windows and the exports share it."""

import pygame

from arena.draw.frames import Frame, Printout, Shown
from arena.draw.motion import Motion
from arena.draw.picture import BACKGROUND, Painter, lettering
from arena.matches.replay import Header, Participant, Replay
from arena.viewer.style import BRIGHT, DIM, PAD, Size, blank, label, seat_colours, write
from arena.viewer.summary import verdict

NAME_HEIGHT, CAPTION_HEIGHT = 28, 34
MOST_NAMES = 8
SMALL = 420  # pixels wide, below which the lettering shrinks


def _named(header: Header) -> list[tuple[int, Participant]]:
    """With their seats. In the only team, a player that holds most seats is named once."""
    seated = list(enumerate(header.players))
    names = {player.name for player in header.players}
    if len({player.team for player in header.players}) == 1 and (len(names) == 1 or len(seated) > MOST_NAMES):
        seated = sorted({player.name: (seat, player) for seat, player in reversed(seated)}.values())
    return seated[:MOST_NAMES]


def natural_size(header: Header, board_width: int) -> Size:
    """Its sides are even, as video needs."""
    width, height = header.canvas or (1, 0.2)
    tall = round(board_width * min(height / width, 1.5)) + _furniture_height(header)
    return board_width + 2 * PAD, tall + tall % 2


def _furniture_height(header: Header) -> int:
    return PAD + NAME_HEIGHT * ((len(_named(header)) + 1) // 2) + 4 + CAPTION_HEIGHT


class Scene:
    def __init__(self, header: Header, size: Size, first_frame: list[Shown]) -> None:
        self.size, (width, height) = size, size
        room = max(width - 2 * PAD, 1), max(height - _furniture_height(header), 1)
        self._painter = Painter(header.canvas, room) if header.canvas else None
        self._lettering = 26 if width >= SMALL else 20
        self.board = pygame.Rect((0, 0), self._painter.size if self._painter else room)
        self.board.center = width // 2, height - CAPTION_HEIGHT - (room[1] + 1) // 2
        self._furniture = blank(size)
        if not self._painter:
            text = f"{header.game} has no drawing."
            write(self._furniture, text, 26, DIM, room[0], center=self.board.center)

        # An outside env has colours of its own, so ours cannot tell who is who.
        named, colours = _named(header), seat_colours([player.team for player in header.players])
        name_seats = len(named) > 1 and any(isinstance(shape, Frame | Printout) for shape in first_frame)
        span = max(self.board.width, min(room[0], SMALL))
        top = self.board.top - _furniture_height(header) + CAPTION_HEIGHT
        for place, (seat, player) in enumerate(named):
            tag = self._name_tag(player, colours[seat], span // min(len(named), 2) - 6, name_seats)
            left = (width - span) // 2 if place % 2 == 0 else (width + span) // 2 - tag.get_width()
            self._furniture.blit(tag, (left, top + PAD + NAME_HEIGHT * (place // 2)))

    def picture(self, shapes: list[Shown], caption: str, stressed: bool) -> pygame.Surface:
        surface = self._furniture.copy()
        if self._painter:
            surface.blit(self._painter.paint(shapes), self.board)
        middle = self.board.centerx, self.board.bottom + CAPTION_HEIGHT // 2
        pixels, colour = (self._lettering - 2, BRIGHT) if stressed else (self._lettering - 4, DIM)
        write(surface, caption, pixels, colour, self.size[0] - 2 * PAD, center=middle)
        return surface

    def _name_tag(self, player: Participant, colour: str, width: int, name_seat: bool) -> pygame.Surface:
        large, small = self._lettering, self._lettering * 3 // 4 + 1
        elo = "" if player.elo is None else f"  {round(player.elo)} Elo"
        rating = lettering(f"  {player.seat}{elo}" if name_seat else elo, small, DIM)
        if rating.get_width() + lettering(player.name, large, DIM).get_width() > width:
            rating = label(f"  {player.seat}" * name_seat, small, DIM, width // 2)
        name = label(player.name, large, colour, width - rating.get_width())
        tag = blank((name.get_width() + rating.get_width(), NAME_HEIGHT), BACKGROUND)
        tag.blit(name, (0, 0))
        tag.blit(rating, (name.get_width(), 3))
        return tag


class Showing:
    """A replay's pictures. A position counts ticks, and may fall between two."""

    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        self._scene: Scene | None = None
        self._motion: tuple[int, Motion] | None = None
        self._last: tuple[object, pygame.Surface] | None = None

    def picture(self, position: float, size: Size) -> pygame.Surface:
        header = self.replay.header
        if self._scene is None or self._scene.size != size:
            self._scene = Scene(header, size, self.replay.frame(0))
        tick, fraction = int(min(position, header.ticks)), min(position, header.ticks) % 1
        shapes = self._between(tick).at(fraction) if fraction and header.canvas else self.replay.frame(tick)
        if self._last is None or self._last[0] != (tick, size, shapes):
            ended = tick == header.ticks
            caption = f"{verdict(header)} after {tick} ticks" if ended else f"Tick {tick} of {header.ticks}"
            caption += f", as {self.replay.viewer} sees it" * (self.replay.viewer is not None)
            self._last = (tick, size, shapes), self._scene.picture(shapes, caption, ended)
        return self._last[1]

    def _between(self, tick: int) -> Motion:
        if self._motion is None or self._motion[0] != tick:
            frames = self.replay.frame(tick), self.replay.frame(tick + 1)
            self._motion = tick, Motion(*frames, self.replay.header.canvas or (1, 1))
        return self._motion[1]
