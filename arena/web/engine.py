"""A game with its player: the entries to compile, and what JavaScript needs to call them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from arena.errors import InputError
from arena.nn.policy import MOST_SIMULATIONS, Policy
from arena.search.budget import Budget
from arena.search.forest import Guide, blank_tree, records_kept
from arena.search.guides import PolicyGuide, RolloutGuide, require_memoryless, require_searchable
from arena.search.policy_step import needs_a_policy_step
from arena.search.rolls import HIDDEN
from arena.search.tree import node_dtype
from arena.sim.compiled.spec import CompiledSpec
from arena.web.compiled.backend import Entries
from arena.web.compiled.policy import Evaluate, evaluator, policy_entry
from arena.web.compiled.rules import Entry, bot_entry, rules_entries
from arena.web.compiled.tree_search import Estimate, by_a_network, by_rollouts, tree_search_entry
from arena.web.compiled.turn_search import turn_search_entry
from arena.web.network import translate

TIMED_BYTES = 2**27 - 2**16  # for the nodes of a timed search, which a phone must be able to spare


@dataclass(frozen=True)
class Exported:
    """The player that leaves with its game."""

    name: str
    guides: Mapping[str, Policy | str]
    """For each role, a policy or a bot's name."""
    budget: Budget | None = None
    """Of its search, if that is not the one that its policy was rated with."""


def why_no_search(spec: CompiledSpec, guide: Policy | str) -> str | None:
    try:
        require_searchable(spec)
        if isinstance(guide, Policy):
            require_memoryless(guide.card)
    except InputError as error:
        return str(error)
    if isinstance(guide, Policy) and needs_a_policy_step(spec, guide):
        return "where rivals hide things, this policy's search runs only in Python. Export the policy alone."
    return None


def engine_entries(spec: CompiledSpec, player: Exported, bots: list[str]) -> Entries:
    entries = rules_entries(spec)
    entries |= {f"bot_{number}": bot_entry(spec, spec.consult[bot]) for number, bot in enumerate(bots)}
    for number, role in enumerate(spec.roles):
        guide, evaluate = player.guides[role], None
        if isinstance(guide, Policy):
            evaluate = evaluator(spec, guide, *translate(guide), HIDDEN)
            entries[f"decide_{number}"] = policy_entry(spec, guide, evaluate)
        if not why_no_search(spec, guide):
            entries[f"search_{number}"] = _search_entry(spec, role, guide, evaluate)
    return entries


def _search_entry(spec: CompiledSpec, role: str, guide: Policy | str, evaluate: Evaluate | None) -> Entry:
    def tree_search(settings: Guide, estimate: Estimate) -> Entry:
        kept = min(records_kept(spec, 1), max(TIMED_BYTES // 2 // spec.dtype.itemsize, 1))
        return tree_search_entry(spec, blank_tree(spec, settings, 1, False), estimate, kept)

    if isinstance(guide, str):
        return tree_search(RolloutGuide(guide), by_rollouts(spec, guide))
    assert evaluate is not None
    if guide.card.rolled:
        return turn_search_entry(spec, evaluate)
    return tree_search(settings := PolicyGuide(guide, role), by_a_network(evaluate, settings.temperature))


def describe(spec: CompiledSpec, player: Exported, bots: list[str]) -> dict[str, Any]:
    """For static/game.js."""
    fields = {
        name: [offset, f"{kind.base.kind.replace('b', 'u')}{8 * kind.base.itemsize}", *kind.shape]
        for name, (kind, offset, *_) in (spec.dtype.fields or {}).items()
        if kind.base.kind in "biuf"
    }
    a_node = node_dtype(len(spec.seats), max(spec.most_flags, 1)).itemsize
    return {
        "bytes": spec.dtype.itemsize,
        "fields": fields,
        "seats": [
            {"name": seat.name, "role": role}
            for seat, role in zip(spec.seats, spec.role_numbers, strict=True)
        ],
        "roles": [_describe_role(spec, role, player) for role in spec.roles],
        "bots": bots,
        "playsIllegalActions": spec.plays_illegal_actions,
        "mostSimulations": MOST_SIMULATIONS,
        "mostWhenTimed": int(np.clip(TIMED_BYTES // (2 * a_node) - 1, 1, MOST_SIMULATIONS)),
    }


def _describe_role(spec: CompiledSpec, role: str, player: Exported) -> dict[str, Any]:
    guide, actions = player.guides[role], spec.actions(role)
    described: dict[str, Any] = {
        "flags": actions.flags,
        "numbers": actions.continuous,
        "noSearch": why_no_search(spec, guide),
    }
    budget = player.budget or Budget(0 if isinstance(guide, str) else guide.card.simulations)
    described["usual"] = (
        {"milliseconds": 1000 * budget.seconds} if budget.is_timed else {"simulations": budget.simulations}
    )
    if isinstance(guide, str):
        return described | {"bot": guide}
    program, ports = translate(guide)
    return described | {"size": program.size, "state": ports.state}
