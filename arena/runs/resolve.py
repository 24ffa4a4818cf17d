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
from arena.players.function import FunctionPlayer
from arena.players.player import Player
from arena.players.policy import Policy, PolicyCard, PolicyPlayer
from arena.players.program import Program
from arena.runs.folder import Run
from arena.runs.ladder import read_ladder
from arena.sim.outside.arrangement import Inherited
from arena.sim.setup import Setup
from arena.sim.user_code import import_named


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
    policy = Policy.load(find_policy(text, [role, setup.parent_role(role)]), manner.code)
    policy.require_fit(setup, role, text)
    return PolicyPlayer(policy, manner.generator, manner.greedy)


def find_policy(text: str, roles: Sequence[str] = (), any_role: bool = False) -> Path:
    """A policy file, a run's champion, or `RUN:NAME` for a snapshot or for a learner's best."""
    path, name = Path(text).expanduser(), None
    if path.is_file():
        return path
    if not path.exists():
        folder, _, name = text.rpartition(":")  # the last colon: Windows paths have one too
        path = Path(folder).expanduser()
        if not folder or not path.exists():
            raise InputError(
                f"there is no run or file {text}. "
                "A player is bot:NAME, RUN, RUN:NAME, a policy file, FILE.py:FUNCTION or cmd:COMMAND."
            )
    run = Run.open(path)
    snapshots = [player for player in read_ladder(run.database).players if player.kind == "snapshot"]
    if name is None:
        found = [player for player in snapshots if player.role in roles or not roles]
        if not found:
            raise InputError(f"{path} has no snapshot{f' for the role {roles[0]!r}' if roles else ''} yet.")
        if len({player.role for player in found}) > 1 and not any_role:
            raise InputError(
                f"{path} has a champion for each role. Name a learner, as {path}:{found[0].learner}."
            )
    else:
        found = [player for player in snapshots if player.name == name]
        found += [player for player in snapshots if player.learner == name]
        if not found:
            learners = dict.fromkeys(str(player.learner) for player in snapshots)
            raise unknown("player", name, [*learners, *(player.name for player in snapshots)])
    return run.policy_file(found[0].name)


def arrangement_of(players: Sequence[str]) -> Inherited:
    """The wrappers, roles and teams of the first policy among the players that was trained under any."""
    for text in players:
        with suppress(InputError, OSError):  # it is no policy, or `resolve_player` will say what is wrong
            if arrangement := PolicyCard.read(find_policy(text, any_role=True)).arrangement:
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
