"""What seats cannot see of one another: from the game's declarations or, where it has none, from play."""

from contextlib import suppress
from functools import lru_cache

import numpy as np

from arena.errors import RulesFailed
from arena.sim import experiments
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.experiments import Sides
from arena.sim.payoffs import Flags
from arena.sim.spec import GameSpec
from arena.sim.tree_size import is_small

FEWEST_CLASHES = 0.06  # of ticks. Bids clash on many, and snakes on a board on few
TRIALS_AN_ACTION = 4  # against each other action, for a move to count as public where some are not
SHORTEST_IN_REAL_TIME = 20  # ticks of a match


def why_play_must_mix(spec: GameSpec) -> str | None:
    """Why a rival could take advantage of any fixed way to play, if one could."""
    if not spec.head_to_head:
        return None
    if spec.hides_information and has_secrets(spec):
        return "rivals hide things from one another"
    if experiments.moves_at_once(spec) and (
        is_small(spec) or experiments.share_of_clashes(spec) >= FEWEST_CLASHES
    ):
        return "rivals move at the same time"
    if not is_in_real_time(spec) and has_secrets(spec):
        return "in random play, rivals seem to hide things from one another"
    return None


def is_in_real_time(spec: GameSpec) -> bool:
    """There a view is often a narrow one of a scene that everyone is meant to see."""
    if spec.pace is None:
        return spec.controls is not None
    movers = spec.pace.movers_a_tick
    return movers > 1 and spec.pace.decisions_a_match / movers >= SHORTEST_IN_REAL_TIME


def has_secrets(spec: GameSpec, from_teammates_too: bool = False) -> bool:
    """Whether a seat may have seen or done something that a rival has not seen.

    What nobody has seen, such as the order of a deck, is only chance.
    """
    return _has_secrets(spec, _sides(spec, from_teammates_too))


def public_moves(spec: GameSpec) -> Flags:
    """(flags,): the actions that every other seat sees being played."""
    sides = _sides(spec, from_teammates_too=True)
    if not (_has_secrets(spec, sides) and _has_unseen_moves(spec, sides)):
        return np.ones(spec.most_flags, np.bool_)
    noticed, unseen = experiments.moves_noticed(spec, sides)[:, : spec.most_flags]
    return np.asarray((noticed >= TRIALS_AN_ACTION * np.count_nonzero(noticed + unseen)) & (unseen == 0))


@lru_cache(16)
def resamples_idle_seats(spec: CompiledSpec) -> bool:
    """Whether `resample` seems right for a seat whose turn it is not. Only movers' is promised."""
    sides = _sides(spec, from_teammates_too=True)
    with suppress(RulesFailed):
        own, others = np.any([*experiments.effects_of_resample(spec, sides, idle=True), (False, False)], 0).T
        # People who steer by keys need a picture on every tick, so only a secret deal stands in the way.
        hides = _deals_secrets if spec.controls else _has_secrets
        return bool(not own and (others or not hides(spec, sides)))
    return False


def _sides(spec: GameSpec, from_teammates_too: bool) -> Sides:
    return tuple(range(len(spec.seats)) if from_teammates_too else spec.teams)


@lru_cache(16)
def _has_secrets(spec: GameSpec, sides: Sides) -> bool:
    if len(set(sides)) == 1 or spec.hides_information is False:
        return False
    if spec.hides_information:
        if not isinstance(spec, CompiledSpec) or _deals_secrets(spec, sides):
            return True
    else:
        with suppress(RulesFailed):  # a view need not work for an idle seat
            if experiments.has_unseen_draws(spec, sides) or experiments.has_unseen_deal(spec, sides):
                return True
    return _has_unseen_moves(spec, sides)


def _deals_secrets(spec: CompiledSpec, sides: Sides) -> bool:
    """Idle seats are tried too, since a view may show nothing to one, or show it the mover's cards."""
    try:
        return any(
            of_rivals or (idle and own)
            for idle in (False, True)
            for own, of_rivals in experiments.effects_of_resample(spec, sides, idle)
        )
    except RulesFailed:
        return True


def _has_unseen_moves(spec: GameSpec, sides: Sides) -> bool:
    return bool(experiments.moves_noticed(spec, sides)[1].any())
