"""Who plays with whom, and who plays alike: inferred from how the env pays its seats."""

import json
import re
import shlex
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components

from arena.sim.arrangement import OWN_RETURN
from arena.sim.payoffs import ZERO_SUM, Flags, Payoffs, sides_of

# Of agreement, in pairs of matches that differ in one seat's actions.
CLEARLY_ALLIED, ALLIED, ALLIED_KINDS, OPPOSED = 0.95, 0.5, 1 / 3, -0.4
# In training, whose pairs of matches are unrelated, and so are noisier.
CLEARLY_OPPOSED, CLEARLY_UNBALANCED, CLEARLY_BALANCED = -0.6, 0.7, 0.1
NAMES_A_SIDE = re.compile(
    r"(?<![a-z])(team|side|red|blue|green|black|white|home|away|left|right|adversar|enem|opponent|predator|prey)"
)

Groups = dict[str, list[str]]
"""Seats' names, by the name of their role or team."""


def stem(seat: str) -> str:
    """'adversary_2' is an 'adversary'."""
    return re.sub(r"[_\- ]*\d+$", "", seat) or seat


def _has_kinds(seats: Sequence[str]) -> bool:
    """Whether some seats share a stem, but not all."""
    return 1 < len(set(map(stem, seats))) < len(seats)


def infer_teams(seats: Sequence[str], payoffs: Payoffs) -> Groups:
    """Seats that gain together are a team. So are namesakes among other kinds, unless they are opposed."""
    kinds, agreement = _kinds(seats), payoffs.agreement()
    pooled, alike = payoffs.agreement(kinds), np.equal.outer(kinds, kinds)
    allied = payoffs.shared() | (agreement > CLEARLY_ALLIED)
    crosses_kinds = (allied & ~alike & (pooled < ALLIED_KINDS)).any()  # as with an archer on each side
    named = len(set(kinds)) > 1 and not crosses_kinds
    allied |= ((pooled > ALLIED_KINDS) | (alike & (pooled > OPPOSED))) if named else agreement > ALLIED
    teams = connected_components(allied & ~payoffs.beaten(), directed=False)[1].tolist()

    # Several kinds of hero, each paid for its own deeds and never at another's cost, are one party.
    only_gains = payoffs.least == 0 and payoffs.most > 0 and (pooled > OPPOSED).all()
    is_party = named and only_gains and min(map(kinds.count, kinds)) > 1 and not _is_zero_sum(payoffs, teams)
    if is_party and not any(NAMES_A_SIDE.search(kind.lower()) for kind in kinds):
        teams = [0] * len(seats)
    return _named(seats, teams, only="team")


def _kinds(seats: Sequence[str]) -> list[str]:
    """Each seat's stem. A 'lead_hunter' is a 'hunter' too, if there are hunters."""
    stems = list(map(stem, seats))
    numbered = {base for base, seat in zip(stems, seats, strict=True) if base != seat and len(base) > 3}
    return [min((kind for kind in numbered if base.endswith(kind)), key=len, default=base) for base in stems]


def infer_outcome(payoffs: Payoffs, teams: Sequence[str], in_turns: bool) -> str:
    """Sides try to outscore one another only where one's gain is another's loss, as in a board game."""
    if len(set(teams)) == 1 or _is_zero_sum(payoffs, teams):
        return "return"
    return "return" if in_turns and len(teams) == 2 and not (payoffs.ticks or payoffs.matches) else OWN_RETURN


def doubt(seats: Sequence[str], payoffs: Payoffs, teams: Sequence[str], may_presume: bool) -> str | None:
    """Why the evidence cannot decide the teams, if it cannot."""
    agreement = payoffs.agreement()
    for side in sides_of(teams):
        for one, other in combinations(side, 2):
            if agreement[one, other] < CLEARLY_OPPOSED and payoffs.unequal[one, other]:
                return (
                    f"{seats[one]} and {seats[other]} gain at each other's cost, yet have an ally in common"
                )
    named_apart = _has_kinds(seats) or all(NAMES_A_SIDE.search(seat.lower()) for seat in seats)
    if len(seats) == 1 or payoffs.ticks or payoffs.matches or may_presume or named_apart:
        return None
    return "random play " + ("always paid the same" if payoffs.least or payoffs.most else "met no reward")


def contradictions(
    seats: Sequence[str],
    payoffs: Payoffs,
    teams: Sequence[int],
    outcome: str,
    inferred: Collection[str],
    were_unequal: Flags,
) -> Iterator[str]:
    """What training matches show that cannot be, if what was `inferred` is right.

    Less is needed to part teammates that random play always paid alike than those that `were_unequal`.
    """
    sides, agreement, shared = sides_of(teams), payoffs.agreement(), payoffs.shared()
    if "teams" in inferred:
        together = np.equal.outer(teams, teams)
        opposed = agreement < np.where(were_unequal, CLEARLY_OPPOSED, OPPOSED / 2)
        for one, other in np.argwhere(together & opposed):
            yield f"{seats[one]} and {seats[other]} were taken for a team, but one gains as the other loses"
        for side in (side for side in sides if len(side) > 1):
            imbalance = payoffs.imbalance([[seat] for seat in side])
            if imbalance is not None and imbalance < CLEARLY_BALANCED:
                yield f"{seats[side[0]]} and {seats[side[-1]]} were taken for a team, but divide a fixed sum"
        for one, other in np.argwhere(~together & shared):
            yield f"{seats[one]} and {seats[other]} were put in different teams, but are always paid alike"
    if "outcome" in inferred and outcome != OWN_RETURN and len(sides) > 1:
        imbalance = payoffs.imbalance(sides)
        if imbalance is not None and imbalance > CLEARLY_UNBALANCED:
            yield "the sides were taken for rivals, but one's gain is not the other's loss"


def choices(seats: Sequence[str]) -> str:
    """The flags for each usual reading of a game."""
    apart = _named(seats, list(map(stem, seats)) if _has_kinds(seats) else seats, only="team")
    table = ", ".join(f"{json.dumps(name)} = {json.dumps(members)}" for name, members in apart.items())
    teams = f"--set {shlex.quote(f'game.teams={{{table}}}')}"
    return (
        f"  one team:         --set 'game.teams={{team = [\"*\"]}}'\n"
        f"  rivals:           {teams} --set game.outcome=return\n"
        f"  each for itself:  {teams} --set game.outcome={OWN_RETURN}\n"
        "The same keys go in a league file's [game] table, and that file serves as GAME in other commands."
    )


def _is_zero_sum(payoffs: Payoffs, teams: Sequence[object]) -> bool:
    imbalance = payoffs.imbalance(sides_of(teams))
    return imbalance is not None and imbalance < ZERO_SUM


def infer_roles(seats: Sequence[str], spaces: Sequence[int], teams: Sequence[str]) -> Groups:
    """Seats are alike if they have the same spaces, in teams of the same make-up."""
    make_up = {teams[side[0]]: tuple(sorted(spaces[seat] for seat in side)) for side in sides_of(teams)}
    return _named(seats, [(kind, make_up[team]) for kind, team in zip(spaces, teams, strict=True)], "player")


def _named(seats: Sequence[str], keys: Sequence[Hashable], only: str) -> Groups:
    """Groups of equal key, named by their stems or, where those clash, by their first seats."""
    groups = [[seats[seat] for seat in side] for side in sides_of(keys)]
    if len(groups) == 1:
        return {only: groups[0]}
    names = ["+".join(dict.fromkeys(map(stem, group))) for group in groups]
    return {
        name if names.count(name) == 1 else group[0]: group for name, group in zip(names, groups, strict=True)
    }
