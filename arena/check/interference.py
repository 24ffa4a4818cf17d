"""What changes a match though it should not: a bot, a view, a masked move, or the order of a set."""

from collections.abc import Iterator, Sequence
from contextlib import closing

import torch

from arena.errors import GameError
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.outside.spec import OutsideSpec
from arena.sim.random_play import RandomPlay, first_difference
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec

OTHER_HASH_SEEDS = (1, 2, 3)  # a set of two keeps its order half the time


def require_harmless(spec: GameSpec, bots: Sequence[str], matches: int, ticks: int) -> None:
    """Each is asked in one copy of a match and not in another. Scratch fields may differ; play may not."""
    if spec.is_slow:  # it has no bots of its own, and its observations come with its steps
        return
    for bot in (bot for bot in bots if bot != "random"):
        if what := _first_effect(spec, bot, matches, ticks):
            raise GameError(
                f"{spec.id}: bot:{bot} changes the match: {what}. Its scores would be wrong. "
                "A bot that tries a move must undo it, or try it in a scratch field."
            )
    if what := _first_effect(spec, None, matches, ticks):
        raise GameError(f"{spec.id}: a view changes the match: {what}. Let it write only to `out`.")


def _first_effect(spec: GameSpec, bot: str | None, matches: int, ticks: int) -> str | None:
    """Of the bot or, with none, of the views."""
    with (
        closing(make_simulator(spec, matches, CPU)) as asked,
        closing(make_simulator(spec, matches, CPU)) as spared,
    ):
        plays = RandomPlay(asked), RandomPlay(spared)
        rows = plays[0].rows
        for tick in range(ticks):
            for play in plays:
                play.choose()
            if bot is None:
                list(plays[0].observations())
            else:
                acting = asked.acting.take(rows)
                answers = asked.bot_actions(bot, rows, acting).clone()
                _require_legal(asked, bot, rows[acting], answers[acting])
                by_bot = acting & (rows % 4 < 3)  # mostly its own moves, which lead where random ones do not
                for sim in (asked, spared):
                    sim.submit(rows, by_bot, answers)
            for sim in (asked, spared):
                sim.step()
            for (what, one), (_, other) in zip(*(_effects(play, bool(bot)) for play in plays), strict=True):
                if not torch.equal(one.nan_to_num(), other.nan_to_num()):
                    return f"after it was asked at step {tick}, a seat {what}"
            for play in plays:
                play.restart_finished()
    return None


def _require_legal(sim: Simulator, bot: str, rows: torch.Tensor, answers: torch.Tensor) -> None:
    """Nothing holds a game's own bots to the mask as they play, so it is done here."""
    spec, masks = sim.spec, sim.legal(rows).numpy()
    for row, mask, answer in zip(rows.tolist(), masks, answers.numpy(), strict=True):
        match, seat = divmod(row, len(spec.seats))
        actions = spec.actions(spec.seats[seat].role)
        if actions.continuous or spec.plays_illegal_actions or not mask.any():
            continue
        action = int(answer[0])
        exists = 0 <= action < actions.choices[0]
        if not (exists and mask[action]):
            raise GameError(
                f"{spec.id}: for {spec.seats[seat].name} at step {int(sim.ticks[match])}, bot:{bot} plays "
                f"{spec.action_name(seat, action) if exists else action}, which is not legal there."
            )


def _effects(play: RandomPlay, with_views: bool) -> Iterator[tuple[str, torch.Tensor]]:
    sim: Simulator = play.sim
    yield "has another outcome", sim.outcomes * sim.over[:, None]
    yield from play.evidence(None if with_views else ())


def hash_order(spec: OutsideSpec, ticks: int) -> str | None:
    """The fault, if an env that follows its seed in one process plays otherwise in another."""
    for seed in OTHER_HASH_SEEDS:
        with (
            closing(spec.under_hash_seed(seed)) as reordered,
            closing(make_simulator(spec, 2, CPU)) as one,
            closing(make_simulator(reordered, 2, CPU)) as other,
        ):
            if difference := first_difference(one, other, ticks):
                return (
                    f"{difference} Play depends on hash order, which differs from process to process: "
                    "go through a list, or sorted(...), in place of a set."
                )
    return None
