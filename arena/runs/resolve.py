"""From what a user types as PLAYER to a player."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch

from arena.errors import InputError, unknown
from arena.players.agent import Agent
from arena.players.bot import Bot
from arena.players.frozen import PolicyPlayer
from arena.players.function import FunctionPlayer
from arena.players.mixture import Mixture
from arena.players.player import Player
from arena.players.policy import Policy, PolicyCard, WrongRole
from arena.players.program import Program
from arena.runs.folder import Run
from arena.sim.outside.arrangement import Inherited
from arena.sim.setup import Setup
from arena.sim.user_code import import_named

NEWEST, NASH = "latest", "nash"


@dataclass(frozen=True)
class Manner:
    """How the players of one series are to play."""

    generator: torch.Generator
    greedy: bool = False
    move_seconds: float = 1.0
    code: Sequence[str] = ()
    """The encoders that the user has named, and so trusts."""


def resolve_player(text: str, setup: Setup, role: str, manner: Manner) -> Player:
    if text.startswith("bot:"):
        return Bot(setup, text.removeprefix("bot:"))
    if text.startswith("cmd:"):
        return Program(setup, text.removeprefix("cmd:"), manner.move_seconds)
    if text.rpartition(":")[0].endswith(".py"):
        return FunctionPlayer(setup, role, text, import_named(text))
    if text.endswith(".py"):
        raise InputError(
            f'say how {text} plays: as a function, {text}:NAME, or as a program, "cmd:python {text}".'
        )
    if text in setup.bots and not Path(text).exists():
        raise InputError(f"there is no run or file {text}. Did you mean 'bot:{text}'?")
    weights, players = find_policies(text, [role, setup.parent_role(role)]), []
    for path in weights:
        policy = Policy.load(path, manner.code)
        policy.require_fit(setup, role, text)
        players.append(PolicyPlayer(policy, manner.generator, manner.greedy))
    return players[0] if len(players) == 1 else Mixture(players, list(weights.values()))


def find_policy(text: str, roles: Sequence[str] = ()) -> Path:
    first, *others = find_policies(text, roles)
    if others:
        raise InputError(
            f"{text} is a mixture of {1 + len(others)} policies, and one is needed here. Name one."
        )
    return first


def find_policies(text: str, roles: Sequence[str] = (), any_role: bool = False) -> dict[Path, float]:
    """The files that a policy file, `RUN` or `RUN:NAME` stands for, with their weights."""
    path, name = Path(text).expanduser(), None
    if path.is_file():
        return {path: 1}
    if not path.exists():
        folder, _, name = text.rpartition(":")  # the last colon: Windows paths have one too
        path = Path(folder).expanduser()
        if not folder or not path.exists():
            raise InputError(
                f"there is no run or file {text}. "
                "A player is bot:NAME, RUN, RUN:NAME, a policy file, FILE.py:FUNCTION or cmd:COMMAND."
            )
    run = Run.open(path)
    ledger = run.database.ledger()
    snapshots = [
        ledger.members[number] for number in ledger.order if ledger.members[number].kind == "snapshot"
    ]
    if name is not None:
        named = [own for own in snapshots if own.name == name] + [
            own for own in snapshots if own.learner == name
        ]
        if named:
            return {run.policy_file(named[0].name): 1}
        if name not in (NEWEST, NASH):
            learners = dict.fromkeys(str(own.learner) for own in snapshots)
            raise unknown("player", name, [*learners, NEWEST, NASH, *(own.name for own in snapshots)])

    found = [own for own in snapshots if own.role in roles or not roles]
    if not found:
        raise WrongRole(f"{path} has no snapshot{f' for the role {roles[0]!r}' if roles else ''} yet.")
    if len({own.role for own in found}) > 1 and not any_role:
        raise InputError(
            f"{path} has a champion for each role. Name a learner, as {path}:{found[0].learner}."
        )
    role = found[0].role
    if name == NASH:
        numbers = sorted(ledger.snapshots(role))
        weights = dict(zip(numbers, ledger.mixture(numbers).tolist(), strict=True))
    else:
        weights = {max(ledger.contenders(role)) if name == NEWEST else ledger.champion(role) or 0: 1}
    return {run.policy_file(ledger.members[number].name): own for number, own in weights.items() if own}


def arrangement_of(players: Sequence[str]) -> Inherited:
    """The wrappers, roles and teams of the first policy among the players that was trained under any."""
    for text in players:
        with suppress(InputError, OSError):  # it is no policy, or `resolve_player` will say what is wrong
            if arrangement := PolicyCard.read(next(iter(find_policies(text, any_role=True)))).arrangement:
                return Inherited.parse(arrangement, text)
    return Inherited()


def listed(code: str | Sequence[str] | None) -> list[str]:
    return [code] if isinstance(code, str) else list(code or ())


def load(
    player: str | os.PathLike[str], seed: int | None = None, *, code: str | Sequence[str] | None = None
) -> Agent:
    """A run's champion, `RUN:NAME` or a policy file, for a PettingZoo or Gymnasium env.

    `seed` fixes its sampling. `code` names its encoder, if that is your own.
    """
    return Agent(Policy.load(find_policy(os.fspath(player)), listed(code)), seed)
