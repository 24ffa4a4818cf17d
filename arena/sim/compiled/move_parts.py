"""Rules whose moves have parts, as rules whose actions are whole moves. The core knows only those."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from arena.errors import InputError
from arena.game import Match, Move, Rules
from arena.sim.compiled.binding import mentions
from arena.sim.compiled.driver import with_tables


def with_whole_moves(rules: Rules) -> Rules:
    moves = [seat.actions for seat in rules.seats if isinstance(seat.actions, Move)]
    if not moves:
        return rules
    counts, seats = moves[0].counts, len(rules.seats)
    if len(moves) < seats or any(move.counts != counts for move in moves):
        raise InputError("if one seat's actions are a Move, all must be Moves with as many choices.")
    for name in rules.fields.keys() & {"move", "legal_move"}:
        raise InputError(f"a game with a Move already has a field named '{name}'. Rename the game's.")
    if any(mentions(rule, "legal") for rule in (rules.start, rules.step)):
        raise InputError("a game with a Move marks what is legal in match.legal_move, not match.legal.")
    if rules.resample and mentions(rules.resample, "action"):
        raise InputError("a game with a Move deals a move again in match.move, not match.action.")
    return replace(
        rules,
        seats=[
            replace(seat, action_names=seat.action_names or _names(move))
            for seat, move in zip(rules.seats, moves, strict=True)
        ],
        fields={"move": (np.int32, (seats, len(counts))), "legal_move": (np.bool_, (seats, *counts))}
        | dict(rules.fields),
        start=_offering(rules.start),
        step=_splitting(_offering(rules.step), counts),
        resample=rules.resample and _rejoining(_offering_again(rules.resample), counts),
        bots={name: _joining(bot, counts) for name, bot in rules.bots.items()},
    )


def _names(move: Move) -> list[str]:
    return [" ".join(filter(None, names)) for names in product(*move.parts.values())]


def _mark_all(match: Match, is_legal: bool) -> None:
    for place in range(match.legal_move.size):
        match.legal_move.flat[place] = is_legal


def _copy_to_the_mask(match: Match) -> None:
    for place in range(match.legal.size):
        match.legal.flat[place] = match.legal_move.flat[place]


def _offering(rule: Callable[..., None]) -> Callable[..., None]:
    """A rule that marks no moves allows them all."""
    play, allows_all = with_tables(rule), not mentions(rule, "legal_move")

    def offer(match: Match, tables: Any) -> None:
        _mark_all(match, allows_all)
        play(match, tables)
        _copy_to_the_mask(match)

    return offer


def _offering_again(resample: Callable[..., None]) -> Callable[..., None]:
    deal = with_tables(resample)

    def offer(match: Match, seat: int, tables: Any) -> None:
        _mark_all(match, False)
        deal(match, seat, tables)
        _copy_to_the_mask(match)

    return offer if mentions(resample, "legal_move") else deal


def _splitting(step: Callable[..., None], counts: tuple[int, ...]) -> Callable[..., None]:
    def split(match: Match, tables: Any) -> None:
        for seat in range(len(match.action)):
            rest = np.int64(match.action[seat])
            for part in range(len(counts) - 1, -1, -1):
                match.move[seat, part], rest = rest % counts[part], rest // counts[part]
        step(match, tables)

    return split


def _rejoining(resample: Callable[..., None], counts: tuple[int, ...]) -> Callable[..., None]:
    """A face-down move that is dealt again must not stay behind in `match.action`."""

    def rejoin(match: Match, seat: int, tables: Any) -> None:
        resample(match, seat, tables)
        for mover in range(len(match.action)):
            match.action[mover] = 0
            for part in range(len(counts)):
                match.action[mover] = match.action[mover] * counts[part] + match.move[mover, part]

    return rejoin


def _joining(bot: Callable[..., Any], counts: tuple[int, ...]) -> Callable[..., int]:
    """Indexing by the tuple takes any mix of integer types, and finds a part that is out of its range."""
    choose, numbers = with_tables(bot), np.arange(np.prod(counts)).reshape(counts)

    def join(match: Match, seat: int, tables: Any) -> Any:
        return numbers[choose(match, seat, tables)]

    return join
