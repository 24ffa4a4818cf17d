"""The page of `--html`: what it is told of the game, and its text."""

import re
from html import escape
from typing import Any, NamedTuple

from arena.game import Move
from arena.play.lobby import search_budgets
from arena.play.seat_view import DrawnForTheSeat, InWords, WhatAllDealsShow, seat_view
from arena.search.budget import Budget
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.information import has_secrets, public_moves, resamples_idle_seats
from arena.sim.spaces import leaves
from arena.viewer.style import seat_colours
from arena.web.engine import Exported
from arena.web.sources import literal, static

PAGE = """<!doctype html>
<!-- {kind} exported from Arena. -->
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{allowed}">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
{body}
{scripts}
</html>
"""
ALLOWED = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; worker-src blob:; "
ALLOWED += "script-src 'unsafe-inline' 'wasm-unsafe-eval'"
KINDS = {"play.html": "A game", "watch.html": "Replays"}  # by which `outputs` knows them
SIGHTS = {InWords: "words", WhatAllDealsShow: "deals", DrawnForTheSeat: "seat"}


class Sight(NamedTuple):
    """How a person is shown the match, as in `arena play`."""

    kind: str
    is_private: bool

    @classmethod
    def of(cls, spec: CompiledSpec) -> "Sight":
        view = seat_view(spec, face_up=False)
        return cls(
            SIGHTS.get(type(view), "open"),
            type(view) in SIGHTS and has_secrets(spec, from_teammates_too=not spec.controls),
        )


def page(title: str, body: str, *scripts: str, tightly: bool = False) -> str:
    """`body` names a file in static/."""
    return PAGE.format(
        title=escape(title).encode("ascii", "xmlcharrefreplace").decode(),
        allowed=ALLOWED,
        kind=KINDS[body],
        style=static("page.css", tightly=tightly),
        body=static(body, tightly=tightly),
        scripts="\n".join(
            f'<script id="script-{number}">\n{script}</script>' for number, script in enumerate(scripts)
        ),
    )


def play_page(spec: CompiledSpec, player: Exported, sight: Sight, game_script: str, tightly: bool) -> str:
    names = (
        "elements.js",
        "picture.js",
        "thoughts.js",
        "picker.js",
        "pad.js",
        "sight.js",
        "rivals.js",
        "play.js",
    )
    own = f"const page = {literal(_describe(spec, player, sight))};\n{static(*names, tightly=tightly)}"
    return page(title_of(spec.game.name), "play.html", game_script, own, tightly=tightly)


def title_of(game: str) -> str:
    words = re.sub(r"(?<=[a-z])[-_](?=[a-z])", " ", game)
    return words[:1].upper() + words[1:]


def _describe(spec: CompiledSpec, player: Exported, sight: Sight) -> dict[str, Any]:
    controls, draws = spec.controls, sight.kind != "words"
    seats = zip(spec.teams, seat_colours(spec.teams), strict=True)
    names = [
        tuple(spec.action_name(seat, flag) for flag in range(spec.actions(each.role).flags))
        for seat, each in enumerate(spec.seats)
    ]
    return {
        "names": (distinct := list(dict.fromkeys(names))),
        "namesOfSeats": list(map(distinct.index, names)),
        "summary": spec.game.summary,
        "player": player.name,
        "strengths": [[text, 1000 * Budget.parse(text).seconds] for text in search_budgets(spec)],
        "seats": [{"team": team, "colour": colour} for team, colour in seats],
        "roles": [_describe_role(spec, role) for role in spec.roles],
        "generalSum": spec.general_sum,
        "canvas": spec.canvas if draws else None,
        "ticksPerSecond": spec.ticks_per_second,
        "hasAreas": bool(draws and spec.action_area),
        "controls": controls
        and {
            "help": controls.help,
            "ticksPerSecond": controls.ticks_per_second or spec.ticks_per_second,
            "hasPlaces": bool(draws and controls.where),
        },
        "sight": sight.kind,
        "isPrivate": sight.is_private,
        "dealsForIdleSeats": sight.kind == "deals" and resamples_idle_seats(spec),
        "hiddenMoves": (~public_moves(spec)).nonzero()[0].tolist() if sight.is_private else [],
    }


def _describe_role(spec: CompiledSpec, role: str) -> dict[str, Any]:
    seat = int(spec.plays(role).argmax())
    space = spec.seats[seat].actions
    return {
        "parts": list(space.parts.items()) if isinstance(space, Move) else None,
        "observed": [
            [leaf.name if leaf.path else "", leaf.shape] for leaf in leaves(spec.views(role)[spec.view(role)])
        ],
    }
