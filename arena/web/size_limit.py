"""Fitting a file into `--max-size`, and measuring what that costs its player."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import torch

from arena.errors import InputError
from arena.evaluation.entrants import Entrants
from arena.evaluation.match import contest
from arena.nn.policy import Policy
from arena.players.player import Bot
from arena.search.player import player_of
from arena.sim.compiled.spec import CompiledSpec
from arena.web.engine import Exported
from arena.web.quantising import Quantiser

FINEST, COARSEST, HALVINGS = 1e-7, 3e-2, 9  # the search for an error
FINEST_TUNED = 1e-4  # below it, there is next to nothing to make up for
SHARE_BEFORE_TUNING = 0.99  # of the limit, since tuning changes the size a little
MATCHES, OPENING = 200, 2


class Cost(NamedTuple):
    """How the rounded player did against the original. With no rivals, the change in its mean return."""

    matches: int
    score: float | None
    low: float | None
    high: float | None
    return_change: float

    def in_words(self) -> str:
        found = f"mean return changes by {self.return_change:+.3g}"
        if self.score is not None:
            found = f"score against the original is {self.score:.3f} ({self.low:.3f} to {self.high:.3f})"
        return f"With its weights rounded, its {found}, in {self.matches} matches."


def fitted(spec: CompiledSpec, player: Exported, text_of: Callable[[Exported], str], limit: int) -> Exported:
    """The player whose weights are rounded least. It is the same one if they need not be."""
    policies = {role: guide for role, guide in player.guides.items() if isinstance(guide, Policy)}
    weights = sum(policy.network.parameter_count for policy in policies.values())
    if (weights < limit or not policies) and len(text_of(player)) <= limit:
        return player
    quantisers = {role: Quantiser(spec, policy, role) for role, policy in policies.items()}

    def rounded(error: float, tuned: bool = False) -> Exported:
        guides = {role: each.rounded(error, tuned) for role, each in quantisers.items()}
        return replace(player, guides={**player.guides, **guides})

    fine, coarse, best = FINEST, COARSEST, rounded(COARSEST)
    if (size := len(text_of(best))) > limit:
        how = (
            ", even with its weights rounded as far as is of use. Train a smaller network, or allow more"
            * bool(policies)
        )
        raise InputError(f"it does not fit in {limit:,} characters. It needs {size:,}{how}.")
    for _ in range(HALVINGS):
        error = math.sqrt(fine * coarse)
        if len(text_of(tried := rounded(error))) <= limit * SHARE_BEFORE_TUNING:
            coarse, best = error, tried
        else:
            fine = error
    tuned = rounded(coarse, tuned=True) if coarse > FINEST_TUNED else best
    return tuned if len(text_of(tuned)) <= limit else best


def cost(spec: CompiledSpec, original: Exported, rounded: Exported) -> Cost:
    """Both play as they were rated. Random first moves keep the matches from repeating."""
    entrants, generator = (
        Entrants(spec, ["rounded", "original"], opening=OPENING),
        torch.Generator().manual_seed(0),
    )
    for number, player in enumerate((rounded, original)):
        entrants.seat(
            number,
            {
                role: player_of(guide, spec, role, generator)
                if isinstance(guide, Policy)
                else Bot(spec, guide)
                for role, guide in player.guides.items()
            },
        )
    own, other = contest(entrants, MATCHES).tallies
    return Cost(MATCHES, own.score, own.low, own.high, own.mean_return - other.mean_return)
