"""A run's notable matches, as small GIFs."""

import base64
from collections.abc import Collection
from typing import NamedTuple

from arena.matches.replay import Header
from arena.runs.folder import Run
from arena.viewer.export import as_gif
from arena.viewer.library import Entry, Library
from arena.viewer.scene import natural_size
from arena.viewer.stage import Stage
from arena.viewer.summary import sides, upset, verdict

BOARD_PIXELS, MOST_FRAMES = 300, 120


class Clip(NamedTuple):
    why: str
    caption: str
    gif: str
    """In base 64."""


def notable_clips(run: Run, champions: Collection[str]) -> list[Clip]:
    entries = Library(
        [Entry.of(path) for paths in run.replays_by_round().values() for path in paths]
    ).entries()
    headers = {entry: entry.header for entry in entries if entry.header and entry.header.canvas}

    def rivals_rating(header: Header) -> float:
        return max((player.elo or 0 for player in header.players if player.name not in champions), default=0)

    of_champions = [
        entry for entry, header in headers.items() if any(seat.name in champions for seat in header.players)
    ]
    upsets = [entry for entry, header in headers.items() if (upset(header) or 0) >= 1]
    ranked = {
        "The champion's hardest match": sorted(
            of_champions, key=lambda entry: -rivals_rating(headers[entry])
        ),
        "The greatest upset": sorted(upsets, key=lambda entry: -(upset(headers[entry]) or 0)),
        "The longest": sorted(headers, key=lambda entry: -headers[entry].ticks),
        "The earliest": list(reversed(headers)),
    }
    reasons: dict[Entry, str] = {}
    for why, candidates in ranked.items():
        for entry in candidates[:1]:
            reasons.setdefault(entry, why)
    clips = []
    for entry, why in reasons.items():
        if replay := entry.load():
            gif = as_gif(Stage([replay]), natural_size(replay.header, BOARD_PIXELS), False, MOST_FRAMES)
            clips.append(
                Clip(why, f"{sides(replay.header)}: {verdict(replay.header)}", base64.b64encode(gif).decode())
            )
    return clips
