"""Replays as one page."""

import base64
import gzip
from collections.abc import Sequence
from typing import Any

from arena.draw.frames import Printout
from arena.matches.replay import Replay
from arena.sim.catalogue import short_name
from arena.viewer.style import seat_colours
from arena.viewer.summary import sides, verdict
from arena.web.page import page, title_of
from arena.web.sources import literal, static

MOST_REPLAYS = 24


def replays_page(replays: Sequence[Replay]) -> str:
    """One that is `seen_by` a seat takes nothing else along."""
    packed = [
        {
            "title": title_of(short_name(each.header.game)),
            "caption": sides(each.header),
            "packed": _packed(each),
        }
        for each in replays
    ]
    own = static("elements.js", "picture.js", "thoughts.js", "watch.js")
    script = f"const replays = {literal(packed)};\n{own}"
    return page(f"{packed[0]['title']}: replays", "watch.html", script)


def _plain(shape: Any) -> Any:
    return ("printout", "\n".join(Printout(shape[1]).lines())) if shape[0] == "printout" else shape


def _packed(replay: Replay) -> str:
    header, footage = replay.header, replay.footage
    colours = seat_colours([player.team for player in header.players])
    viewers = [] if replay.viewer else list(zip(replay.viewers, footage.seat_frames, strict=True))
    content: dict[str, Any] = {
        "canvas": header.canvas,
        "ticksPerSecond": header.ticks_per_second,
        "verdict": verdict(header),
        "players": [
            {
                "name": each.name,
                "seat": each.seat,
                "elo": each.elo,
                "colour": colour,
            }
            for each, colour in zip(header.players, colours, strict=True)
        ],
        "viewers": [[replay.viewer, footage.frames], *viewers],
        "opinions": footage.opinions,
    }
    shown = {number for _, frames in content["viewers"] for frame in frames for number in frame}
    content["shapes"] = [
        _plain(shape) if number in shown else None for number, shape in enumerate(footage.shapes)
    ]
    return base64.b64encode(gzip.compress(literal(content).encode(), 6, mtime=0)).decode()
