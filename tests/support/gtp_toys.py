"""Tic-tac-toe as a GTP game. It shares its compiled code with the search toy."""

from dataclasses import replace

from search_toys import NoughtsOptions, noughts

from arena.game import GTP, Game

NAMES = [f"{column}{row}" for row in "123" for column in "abc"]


class Options(NoughtsOptions):
    lines: int = 3
    bonus: float = 0.5
    last_name: str = "c3"


def rules(options):
    plain = noughts.rules(options)
    seats = [replace(seat, action_names=[*NAMES[:-1], options.last_name]) for seat in plain.seats]
    return replace(plain, seats=seats, protocol=GTP(size=min(options.lines, 5), komi=options.bonus))


spoken = Game(name="spoken", options=Options, rules=rules)
