"""Whether a league aims at a mixed equilibrium, and what it says of that."""

from contextlib import nullcontext, suppress

from arena.check.indices import checking_indices
from arena.config.resolve import Algorithms
from arena.config.schema import LeagueConfig
from arena.errors import GameError, InputError
from arena.nn.architecture import HEADS
from arena.sim.catalogue import names_code
from arena.sim.information import has_secrets, why_play_must_mix
from arena.sim.spec import GameSpec


def with_equilibrium_settled(
    config: LeagueConfig, spec: GameSpec, algorithms: Algorithms
) -> tuple[LeagueConfig, list[str]]:
    """A new league with `run.equilibrium` decided, unless it names its opponents, and lines that say why."""
    reason, learners = None, config.learners
    asks = config.run.equilibrium is None and any(each.plays_only_itself for each in learners.values())
    # Faulty rules are reported in full by the check that follows.
    with suppress(GameError), checking_indices(spec) if names_code(config.game.id) else nullcontext():
        reason = why_play_must_mix(spec) if asks else None
        searchers = [
            name for name, each in learners.items() if algorithms[each.algorithm].league_setup.searches
        ]
        if searchers and spec.can_resample and has_secrets(spec):
            raise InputError(
                f"learners.{searchers[0]}.algorithm: in {spec.id} rivals hide things from one another, and "
                "AlphaZero would learn to give its hand away. "
                'Use "ppo", and put search:BUDGET: before the result.'
            )
    if asks:
        config = config.with_run(equilibrium=bool(reason))
    if not reason:
        return config, []
    lines = [f"Good play must mix its moves here, because {reason}."]
    for name, learner in learners.items():
        algorithm = algorithms[learner.algorithm]
        if learner.plays_only_itself and algorithm.league_setup.defaults_for_an_equilibrium(spec):
            lines.append(
                f"So {name} aims at an equilibrium, by self-play with a magnet and averaged weights."
            )
        elif not HEADS[algorithm.league_setup.outputs].gives_chances:
            lines.append(
                f'{name} learns one best move, so a rival can take advantage of it. "ppo" learns to mix.'
            )
    return config, lines
