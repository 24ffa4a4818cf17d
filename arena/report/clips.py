"""A run's notable matches, as small GIFs."""

import base64
from collections.abc import Collection
from typing import NamedTuple

from arena.matches.replay import Replay
from arena.runs.folder import Run
from arena.viewer.export import as_gif
from arena.viewer.library import Entry, Library
from arena.viewer.scene import natural_size
from arena.viewer.stage import Stage
from arena.viewer.summary import caption, upset

BOARD_PIXELS, MOST_FRAMES = 300, 120


class Clip(NamedTuple):
    why: str
    caption: str
    gif: str
    """In base 64."""
    replay: Replay


def notable_clips(run: Run, champions: Collection[str]) -> list[Clip]:
    paths = [path for of_round in run.replays_by_round().values() for path in of_round]
    entries = Library(list(map(Entry.of, paths))).entries()
    headers = {entry: entry.header for entry in entries if entry.header and entry.header.canvas}

    def rivals_rating(entry: Entry) -> float:
        rivals = (player for player in headers[entry].players if player.name not in champions)
        return max((player.elo or 0 for player in rivals), default=0)

    of_champions = [each for each in headers if any(seat.name in champions for seat in headers[each].players)]
    upsets = {entry: gap for entry, header in headers.items() if (gap := upset(header) or 0) >= 1}
    notable = {
        "The champion's hardest match": max(of_champions, key=rivals_rating, default=None),
        "The greatest upset": max(upsets, key=upsets.__getitem__, default=None),
        "The longest": max(headers, key=lambda entry: headers[entry].ticks, default=None),
        "The earliest": next(reversed(headers), None),
    }
    reasons: dict[Entry, str] = {}
    for why, entry in notable.items():
        if entry:
            reasons.setdefault(entry, why)
    clips = []
    for entry, why in reasons.items():
        if replay := entry.load():
            gif = as_gif(Stage([replay]), natural_size(replay.header, BOARD_PIXELS), False, MOST_FRAMES)
            clips.append(Clip(why, caption(replay.header), base64.b64encode(gif).decode(), replay))
    return clips
