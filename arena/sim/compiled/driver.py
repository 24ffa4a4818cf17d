"""What happens round an author's functions, for one match of a batch.

Each factory returns `body(index, arrays)` in portable Python; a back end runs it for every index.
`arrays` starts with the matches and the tables.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.game import Match, Rules, View, random_below
from arena.sim.record import LAST_PLACE
from arena.sim.spec import ENDLESS_TICKS

Body = Callable[[int, Any], None]
Bounds = NDArray[np.float32]
"""(2, seats, numbers): the least and the greatest of continuous actions."""

RANDOM_LEVELS = 2**24


def random_bot(match: Match, seat: int) -> int:
    """Uniform over the legal actions."""
    choice, legal = 0, 0
    for action in range(match.legal.shape[1]):
        if match.legal[seat, action]:
            legal += 1
            if random_below(match, legal) == 0:
                choice = action
    return choice


def with_tables(function: Callable[..., Any]) -> Callable[..., Any]:
    """The author's function in a form that always takes `tables` last."""
    parameters = list(inspect.signature(function).parameters)
    if parameters[-1] == "tables":
        return function

    def of_match(match: Match, tables: Any) -> Any:
        return function(match)

    def of_seat(match: Match, seat: int, tables: Any) -> Any:
        return function(match, seat)

    def of_view(match: Match, seat: int, out: Any, tables: Any) -> Any:
        return function(match, seat, out)

    adapters: dict[int, Callable[..., Any]] = {1: of_match, 2: of_seat, 3: of_view}
    return adapters[len(parameters)]


def _settle(match: Match) -> None:
    for seat in range(len(match.acting)):
        match.done[seat] = match.done[seat] != 0 or (match.over != 0 and match.timed_out == 0)
        idle = match.over != 0 or match.done[seat] != 0 or match.absent[seat] != 0
        match.acting[seat] = match.acting[seat] != 0 and not idle


def restart(rules: Rules, action_counts: tuple[int, ...]) -> Body:
    start = with_tables(rules.start)

    def body(index: int, arrays: Any) -> None:
        matches, tables, words, which, seeds = arrays
        if not which[index]:
            return
        for word in range(words.shape[1]):
            words[index, word] = 0
        match = matches[index]
        match.seed = seeds[index]
        for seat in range(len(action_counts)):
            match.acting[seat] = True
            for action in range(action_counts[seat]):
                match.legal[seat, action] = True
        start(match, tables[0])
        _settle(match)

    return body


def _within(bounds: Bounds, play: Callable[..., None]) -> Callable[..., None]:
    def clipped(match: Match, tables: Any) -> None:
        for seat in range(bounds.shape[1]):
            for number in range(bounds.shape[2]):
                chosen = match.action[seat, number]
                match.action[seat, number] = min(
                    max(chosen, bounds[0, seat, number]), bounds[1, seat, number]
                )
        play(match, tables)

    return clipped


def _stand_in(match: Match, seat: int) -> None:
    draws = match.draws
    match.draws = _bots_draws(match, seat)
    match.action[seat] = random_bot(match, seat)
    match.draws = draws


def _keep_last_action(match: Match, seat: int) -> None:
    pass


def _bots_draws(match: Match, seat: int) -> Any:
    """Bots draw from a stream of their own, so the seed and the actions alone fix a match."""
    return (np.int64(match.tick) * len(match.acting) + seat + 1) << 32


def _pay_nothing(match: Match, teams: tuple[int, ...]) -> None:
    pass


def _pay_outcome(match: Match, teams: tuple[int, ...]) -> None:
    for seat in range(len(teams)):
        match.reward[seat] = mean_outcome(match)


def _pay_placing(match: Match, teams: tuple[int, ...]) -> None:
    for seat in range(len(teams)):
        match.reward[seat] = placing(match, teams, seat)


def mean_outcome(match: Match) -> float:
    total = 0.0
    for seat in range(len(match.outcome)):
        total += match.outcome[seat]
    return total / len(match.outcome)


def placing(match: Match, teams: Any, seat: int) -> float:
    """From −1 to 1: the share of rivals that the seat's team is above, less the share that it is below."""
    lead, pairs = 0, 0
    for mate in range(len(teams)):
        for rival in range(len(teams)):
            if teams[mate] == teams[seat] and teams[rival] != teams[seat]:
                lead += 1 if match.outcome[mate] > match.outcome[rival] else 0
                lead -= 1 if match.outcome[mate] < match.outcome[rival] else 0
                pairs += 1
    return lead / max(pairs, 1)


def step(
    rules: Rules, teams: tuple[int, ...], payoff: str, bounds: Bounds | None, paid_by_outcome: bool
) -> Body:
    """A team that resigns is last, and is paid −1. While two others remain, it moves at random."""
    play = with_tables(rules.step) if bounds is None else _within(bounds, with_tables(rules.step))
    stand_in = _stand_in if bounds is None and max(teams) > 1 else _keep_last_action
    max_ticks = rules.max_ticks or ENDLESS_TICKS
    by_return = payoff == "return"
    pay = _pay_nothing if not paid_by_outcome else _pay_placing if max(teams) else _pay_outcome

    def take_resignations(match: Match) -> tuple[bool, int]:
        """Whether rivals remain, and a bit for each seat that has just given up."""
        for seat in range(len(teams)):
            for mate in range(len(teams)):
                if match.resigned[mate] and teams[mate] == teams[seat]:
                    match.resigned[seat] = True
        first, rivals_remain, new = -1, False, 0
        for seat in range(len(teams)):
            if not match.resigned[seat]:
                first = teams[seat] if first < 0 else first
                rivals_remain |= teams[seat] != first
            elif match.outcome[seat] > LAST_PLACE / 2:
                new |= 1 << seat % 63
        return rivals_remain, new

    def body(index: int, arrays: Any) -> None:
        matches, tables = arrays
        match = matches[index]
        forfeited, goes_on, new = False, True, 0
        for seat in range(len(teams)):
            match.reward[seat] = 0
            forfeited |= match.resigned[seat] != 0
        if match.over:
            return
        if forfeited:
            goes_on, new = take_resignations(match)
            for seat in range(len(teams)):
                if goes_on and match.resigned[seat] and match.acting[seat]:
                    stand_in(match, seat)
        if goes_on:
            play(match, tables[0])
        match.tick += 1
        ended = not goes_on or match.over != 0
        match.timed_out = match.tick == max_ticks and not ended
        match.over = match.tick == max_ticks or ended
        for seat in range(len(teams)):
            if match.resigned[seat]:
                match.outcome[seat] = LAST_PLACE
        if match.over and goes_on:
            pay(match, teams)
        for seat in range(len(teams)):
            if match.resigned[seat]:
                match.reward[seat] = -(new >> seat % 63 & 1)
            elif not goes_on and not match.done[seat]:
                match.reward[seat] = 1
            match.total[seat] += match.reward[seat]
            if by_return and not match.resigned[seat]:
                match.outcome[seat] = match.total[seat]
        _settle(match)

    return body


def step_with_chosen(step: Body, continuous: bool) -> Body:
    """Actions wait in `chosen` until the step, so no view or bot can read a rival's move on the same tick."""
    take, give_back = (_take_numbers, _give_numbers) if continuous else (_take_index, _give_index)

    def body(index: int, arrays: Any) -> None:
        matches, tables, chosen = arrays
        match = matches[index]
        for seat in range(chosen.shape[1]):
            if match.acting[seat]:
                take(match, seat, chosen, index)
        step(index, (matches, tables))
        for seat in range(chosen.shape[1]):
            give_back(match, seat, chosen, index)

    return body


def _take_index(match: Match, seat: int, chosen: Any, index: int) -> None:
    match.action[seat] = chosen[index, seat, 0]


def _give_index(match: Match, seat: int, chosen: Any, index: int) -> None:
    chosen[index, seat, 0] = match.action[seat]


def _take_numbers(match: Match, seat: int, chosen: Any, index: int) -> None:
    for number in range(chosen.shape[2]):
        match.action[seat, number] = chosen[index, seat, number]


def _give_numbers(match: Match, seat: int, chosen: Any, index: int) -> None:
    for number in range(chosen.shape[2]):
        chosen[index, seat, number] = match.action[seat, number]


def resample(deal_again: Callable[..., None]) -> Body:
    deal = with_tables(deal_again)

    def body(index: int, arrays: Any) -> None:
        matches, tables, seat = arrays
        deal(matches[index], seat[0], tables[0])

    return body


def observe(view: View) -> Body:
    """`slots[match, seat]` is where in `out` that seat's observation goes, or −1 for nowhere."""
    fill = with_tables(view.observe)

    def body(index: int, arrays: Any) -> None:
        matches, tables, slots, out = arrays
        for seat in range(slots.shape[1]):
            if slots[index, seat] >= 0:
                fill(matches[index], seat, out[slots[index, seat]], tables[0])

    return body


def bots(rules: Rules, bounds: Bounds | None) -> dict[str, Body]:
    """As `observe`, for each bot's actions."""
    if bounds is None:
        writers = {name: _an_index(bot) for name, bot in {"random": random_bot, **rules.bots}.items()}
    else:
        writers = {"random": _uniform(bounds)} | {name: _numbers(bot) for name, bot in rules.bots.items()}
    return {name: _consult(write) for name, write in writers.items()}


def _an_index(bot: Callable[..., Any]) -> Callable[..., None]:
    choose = with_tables(bot)

    def write(match: Match, seat: int, out: Any, tables: Any) -> None:
        out[0] = choose(match, seat, tables)

    return write


def _numbers(bot: Callable[..., Any]) -> Callable[..., None]:
    choose = with_tables(bot)

    def write(match: Match, seat: int, out: Any, tables: Any) -> None:
        chosen = choose(match, seat, tables)
        for number in range(len(chosen)):
            out[number] = chosen[number]

    return write


def _uniform(bounds: Bounds) -> Callable[..., None]:
    def write(match: Match, seat: int, out: Any, tables: Any) -> None:
        for number in range(len(out)):
            low, high = np.float64(bounds[0, seat, number]), np.float64(bounds[1, seat, number])
            out[number] = low + (high - low) * (random_below(match, RANDOM_LEVELS) + 0.5) / RANDOM_LEVELS

    return write


def _consult(write: Callable[..., None]) -> Body:
    def body(index: int, arrays: Any) -> None:
        matches, tables, slots, out = arrays
        match = matches[index]
        for seat in range(slots.shape[1]):
            if slots[index, seat] >= 0:
                draws = match.draws
                match.draws = _bots_draws(match, seat)
                write(match, seat, out[slots[index, seat]], tables[0])
                match.draws = draws

    return body
