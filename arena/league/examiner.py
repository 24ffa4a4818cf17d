"""Whether a new snapshot has reached a target: a lesson's, or the one that ends the run."""

import numpy as np
import torch

from arena.league.config import Target
from arena.league.pool import LineUp, Pool
from arena.matches.seating import both_sides, on_shared_seeds
from arena.matches.seeds import draw_seed
from arena.matches.series import play_series
from arena.players.bot import Bot
from arena.players.player import Player
from arena.sim.setup import Setup

RIVAL = -1


def examine(
    target: Target, snapshot: int, pool: Pool, setup: Setup, device: torch.device, random: np.random.Generator
) -> str | None:
    """What it achieved, in words, if that meets the target. These matches count for no rating."""
    member = pool.members[snapshot]
    if target.learner not in (None, member.learner):
        return None
    own: LineUp = tuple(pool.contemporary(snapshot, role) for role in setup.roles)
    players: dict[int, Player] = {number: pool.fresh_player(number, target.greedy) for number in own}
    meets_a_bot = target.against is not None and (target.score is not None or not setup.cooperative)
    if meets_a_bot:
        players[RIVAL] = Bot(setup, str(target.against).removeprefix("bot:"))
    seatings = both_sides(setup, own, (RIVAL,) * len(own) if meets_a_bot else own)
    matches = target.matches * (len(seatings) if setup.cooperative else 1)
    seating, seeds = on_shared_seeds(seatings, matches + -matches % len(seatings), draw_seed(random))
    results = play_series(setup, device, players.__getitem__, seating, seeds)

    held, duels = results.seating == snapshot, results.duels(setup.teams)
    marks: list[tuple[str, float, float | None, float | None]] = []
    if target.score is not None:
        score = duels.score[duels.player == snapshot].mean()
        marks.append((f"score against {target.against}", score, target.score, None))
    if target.mean_return is not None:
        marks.append(("mean return", results.returns[held].mean(), target.mean_return, None))
    if target.metric is not None:
        value = results.metrics[held][:, list(setup.metrics).index(target.metric)].mean()
        marks.append((target.metric, value, target.at_least, target.at_most))
    if any(
        (least is not None and value < least) or (most is not None and value > most)
        for _, value, least, most in marks
    ):
        return None
    return f"{member.name} has {', '.join(f'{name} {value:.4g}' for name, value, _, _ in marks)}"
