"""One moment of a replay: who plays, the board, and how it stands. The window and the exports share it."""

from functools import lru_cache

import pygame

from arena.draw.frames import Frame, Printout
from arena.draw.picture import BACKGROUND, lettering, paint
from arena.game import SEAT_COLOURS
from arena.matches.replay import Header, Participant, Replay

BRIGHT, DIM = "#e8edf5", "#8b98ad"
PAD, NAME_HEIGHT, CAPTION_HEIGHT = 14, 28, 34
MOST_NAMES = 8


def seat_colour(seat: int) -> str:
    return SEAT_COLOURS[seat % len(SEAT_COLOURS)]


@lru_cache(256)
def label(text: str, pixels: int, colour: str, width: int) -> pygame.Surface:
    """Shortened in the middle to fit: the end of a path or a snapshot's name tells most."""
    letters, kept = lettering(text, pixels, colour), min(len(text), 120)
    while letters.get_width() > width and kept > 2:
        kept -= 1
        letters = lettering(f"{text[: kept // 3]}…{text[kept // 3 - kept :]}", pixels, colour)
    return letters


def verdict(header: Header) -> str:
    players = header.players
    if len({player.team for player in players}) == 1:
        return f"Return {sum(player.total_reward for player in players) / len(players):.2f}"
    best = max(player.outcome for player in players)
    leaders = [player for player in players if player.outcome == best]
    if len({player.team for player in leaders}) > 1:
        return "Draw"
    winner = leaders[0]
    namesakes = any(player.name == winner.name and player.team != winner.team for player in players)
    how = " by forfeit" if any(player.forfeited for player in players) else ""
    return f"{winner.name}{f' ({winner.seat})' if namesakes else ''} wins{how}"


def _named(header: Header) -> list[Participant]:
    """A player that holds every seat of the only team is named once."""
    alone = len({(player.name, player.team) for player in header.players}) == 1
    return header.players[: 1 if alone else MOST_NAMES]


def furniture_height(header: Header) -> int:
    """What a scene needs besides the board."""
    return PAD + NAME_HEIGHT * ((len(_named(header)) + 1) // 2) + 4 + CAPTION_HEIGHT


def scene(replay: Replay, tick: int, size: tuple[int, int]) -> pygame.Surface:
    header, (width, height) = replay.header, size
    surface = pygame.Surface(size)
    surface.fill(BACKGROUND)
    room = max(width - 2 * PAD, 1), max(height - furniture_height(header), 1)
    if header.canvas:
        board = paint(replay.frame(tick), header.canvas, room)
    else:
        board = label(f"{header.game} has no drawing.", 26, DIM, room[0])
    place = board.get_rect(center=(width // 2, height - CAPTION_HEIGHT - room[1] // 2))
    surface.blit(board, place)

    # An outside env has colours of its own, so ours cannot tell who is who.
    name_seats = len(_named(header)) > 1 and any(isinstance(own, Frame | Printout) for own in replay.frame(0))
    span = max(place.width, min(room[0], 420))
    for seat, player in enumerate(_named(header)):
        tag = _name_tag(player, seat, span // 2 - 6, name_seats)
        left = (width - span) // 2 if seat % 2 == 0 else (width + span) // 2 - tag.get_width()
        surface.blit(tag, (left, PAD + NAME_HEIGHT * (seat // 2)))
    if tick == header.ticks:
        caption = label(f"{verdict(header)} after {tick} ticks", 24, BRIGHT, room[0])
    else:
        caption = label(f"Tick {tick} of {header.ticks}", 22, DIM, room[0])
    surface.blit(caption, caption.get_rect(center=(width // 2, height - CAPTION_HEIGHT // 2)))
    return surface


def _name_tag(player: Participant, seat: int, width: int, name_seat: bool) -> pygame.Surface:
    elo = "" if player.elo is None else f"  {round(player.elo)} Elo"
    rating = lettering(f"  {player.seat}{elo}" if name_seat else elo, 20, DIM)
    if name_seat and rating.get_width() + lettering(player.name, 26, DIM).get_width() > width:
        rating = label(f"  {player.seat}", 20, DIM, width // 2)
    name = label(player.name, 26, seat_colour(seat), width - rating.get_width())
    tag = pygame.Surface((name.get_width() + rating.get_width(), NAME_HEIGHT))
    tag.fill(BACKGROUND)
    tag.blit(name, (0, 0))
    tag.blit(rating, (name.get_width(), 3))
    return tag
