"""From what a user types as PLAYER to a player."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

import torch

from arena.errors import InputError, unknown
from arena.nn.policy import Policy, PolicyCard, PolicyFile, WrongRole
from arena.nn.tensor_file import read_header, read_tensors, within
from arena.players.agent import Agent
from arena.players.function import FunctionPlayer
from arena.players.mixture import Mixture
from arena.players.player import Bot, Player
from arena.players.program import Program
from arena.runs.folder import CHECKPOINT_FORMAT, Run
from arena.runs.ledger import Member
from arena.search.budget import Budget
from arena.search.guides import RolloutGuide, require_searchable
from arena.search.player import SearchPlayer, player_of, searching
from arena.sim.catalogue import split_id
from arena.sim.spec import GameSpec
from arena.sim.user_code import reference_to

NEWEST, NASH = "latest", "nash"
SEARCH, PRETRAINED = "search:", "pretrained:"


@dataclass(frozen=True)
class PlayOptions:
    """How the players of one series are to play."""

    generator: torch.Generator
    greedy: bool = False
    move_seconds: float = 1.0
    code: Sequence[str] = ()
    """The encoders that the user has named, and so trusts."""


def resolve_player(text: str, spec: GameSpec, role: str, play_options: PlayOptions) -> Player:
    if text.startswith(SEARCH):
        return _searching(*split_search(text), spec, role, play_options)
    if text.startswith("bot:"):
        return Bot(spec, text.removeprefix("bot:"))
    if text.startswith("cmd:"):
        return Program(spec, text.removeprefix("cmd:"), play_options.move_seconds)
    if text.rpartition(":")[0].endswith(".py"):
        return FunctionPlayer(spec, role, text)
    if text.endswith(".py"):
        raise InputError(
            f'say how {text} plays: as a function, {text}:NAME, or as a program, "cmd:python {text}".'
        )
    return _of_policies(
        text,
        spec,
        role,
        play_options,
        partial(player_of, generator=play_options.generator, greedy=play_options.greedy),
    )


def split_search(text: str) -> tuple[Budget, str]:
    """The budget and the guide in `search:BUDGET:PLAYER`."""
    budget, _, guide = text.removeprefix(SEARCH).partition(":")
    if not guide:
        raise InputError(
            f"{text} needs a budget and a guide, as in search:600:RUN or search:10ms:bot:random."
        )
    return Budget.parse(budget), guide


def _searching(budget: Budget, guide: str, spec: GameSpec, role: str, play_options: PlayOptions) -> Player:
    require_searchable(spec)
    if guide.startswith("bot:"):
        if (bot := guide.removeprefix("bot:")) not in spec.bots:
            raise unknown("bot", bot, spec.bots)
        return SearchPlayer(spec, RolloutGuide(bot), budget, play_options.generator)
    if (
        guide.startswith(("cmd:", SEARCH))
        or guide.endswith(".py")
        or guide.rpartition(":")[0].endswith(".py")
    ):
        raise InputError(f"{guide} cannot guide a search. A policy can, and so can one of the game's bots.")
    return _of_policies(
        guide, spec, role, play_options, partial(searching, budget=budget, generator=play_options.generator)
    )


def _of_policies(
    text: str,
    spec: GameSpec,
    role: str,
    play_options: PlayOptions,
    seat: Callable[[Policy, GameSpec, str], Player],
) -> Player:
    if text in spec.bots and not Path(text).exists():
        raise InputError(f"there is no run or file {text}. Did you mean 'bot:{text}'?")
    found, players = find_policies(text, [role, spec.parent_role(role)]), []
    for file, _ in found:
        policy = Policy.assemble(file, play_options.code)
        policy.require_fit(spec, role, text)
        players.append(seat(policy, spec, role))
    return players[0] if len(players) == 1 else Mixture(players, [weight for _, weight in found])


def pretrained_games() -> dict[str, Path]:
    """The policies that ship with built-in games, by each game's name without its version."""
    found = Path(str(files("arena_games"))).glob("*/pretrained.safetensors")
    return {path.parent.name: path for path in sorted(found)}


def pretrained_file(game: str) -> Path:
    shipped = pretrained_games()
    if split_id(game)[0] not in shipped:
        raise unknown("pretrained game", game, shipped)
    return shipped[split_id(game)[0]]


def find_policy(text: str, roles: Sequence[str] = ()) -> PolicyFile:
    (first, _), *others = find_policies(text, roles)
    if others:
        raise InputError(
            f"{text} is a mixture of {1 + len(others)} policies, and one is needed here. Name one."
        )
    return first


def find_policies(
    text: str, roles: Sequence[str] = (), any_role: bool = False
) -> list[tuple[PolicyFile, float]]:
    """The policies that a policy file, `RUN` or `RUN:NAME` stands for, with their weights."""
    if text.startswith(SEARCH):
        raise InputError(f"{text} is a search, and a policy is needed here. Name its guide alone.")
    if text.startswith(PRETRAINED):
        return [(PolicyFile.read(pretrained_file(text.removeprefix(PRETRAINED))), 1)]
    path, name = Path(text).expanduser(), None
    if path.is_file():
        return [(PolicyFile.read(path), 1)]
    if not path.exists():
        folder, _, name = text.rpartition(":")  # the last colon: Windows paths have one too
        path = Path(folder).expanduser()
        if not folder or not path.exists():
            raise InputError(
                f"there is no run or file {text}. "
                "A player is bot:NAME, RUN, RUN:NAME, a policy file, pretrained:GAME, search:BUDGET:PLAYER, "
                "FILE.py:FUNCTION or cmd:COMMAND."
            )
    run = Run.open(path)
    ledger = run.database.ledger()
    snapshots = [
        ledger.members[number] for number in ledger.order if ledger.members[number].kind == "snapshot"
    ]

    def as_of_now(member: Member) -> PolicyFile:
        """Until the final, a learner's latest weights have had no chance to show that they are its best."""
        if member.learner in ledger.facts.restarting or not is_unfinished(run):
            return PolicyFile.read(run.policy_file(member.name))
        return newest_policy(
            run, next(other for other in reversed(ledger.members) if other.learner == member.learner)
        )

    if name is not None:
        if any(snapshot.name == name for snapshot in snapshots):
            return [(PolicyFile.read(run.policy_file(name)), 1)]
        if its_own := [snapshot for snapshot in snapshots if snapshot.learner == name]:
            champions = [ledger.members[ledger.champion(its_own[0].role) or 0]]
            return [
                (
                    as_of_now(
                        next(snapshot for snapshot in (*champions, *its_own) if snapshot.learner == name)
                    ),
                    1,
                )
            ]
        if name not in (NEWEST, NASH):
            learners = dict.fromkeys(str(snapshot.learner) for snapshot in snapshots)
            raise unknown(
                "player", name, [*learners, NEWEST, NASH, *(snapshot.name for snapshot in snapshots)]
            )

    found = [snapshot for snapshot in snapshots if snapshot.role in roles or not roles]
    if not found:
        raise WrongRole(f"{path} has no snapshot{f' for the role {roles[0]!r}' if roles else ''} yet.")
    if len({member.role for member in found}) > 1 and not any_role:
        raise InputError(
            f"{path} has a champion for each role. Name a learner, as {path}:{found[0].learner}."
        )
    role = found[0].role
    if name != NASH:
        chosen = max(ledger.contenders(role)) if name == NEWEST else ledger.champion(role) or 0
        return [(as_of_now(ledger.members[chosen]), 1)]
    numbers = sorted(ledger.snapshots(role))
    mixture = zip(numbers, ledger.mixture(numbers).tolist(), strict=True)
    return [
        (PolicyFile.read(run.policy_file(ledger.members[n].name)), weight) for n, weight in mixture if weight
    ]


def cards_of(players: Sequence[str]) -> list[PolicyCard]:
    """Of the policies among the players, in order."""
    cards = []
    for text in players:
        with suppress(InputError, OSError):  # it is no policy, or `resolve_player` will say what is wrong
            policy = split_search(text)[1] if text.startswith(SEARCH) else text
            cards.append(find_policies(policy, any_role=True)[0][0].card())
    return cards


def listed(code: str | type | Sequence[str | type] | None) -> list[str]:
    return list(map(reference_to, [code] if isinstance(code, str | type) else code or ()))


def load(
    player: str | os.PathLike[str], seed: int | None = None, *, code: str | Sequence[str] | None = None
) -> Agent:
    """A run's champion, `RUN:NAME` or a policy file, for a PettingZoo or Gymnasium env.

    `seed` fixes its sampling. `code` names its encoder, if that is your own.
    """
    return Agent(Policy.assemble(find_policy(os.fspath(player)), listed(code)), seed)


def is_unfinished(run: Run) -> bool:
    """It was stopped, or is still training."""
    with suppress(InputError):
        if path := run.newest_checkpoint():
            progress = read_header(path, "checkpoint", CHECKPOINT_FORMAT)["progress"]
            return bool(progress["steps"] and progress["steps_at_final"] != progress["steps"])
    return False


def newest_policy(run: Run, snapshot: Member) -> PolicyFile:
    """The learner of that `snapshot`, which is its newest, as it stood at the last checkpoint."""
    file = PolicyFile.read(run.policy_file(snapshot.name))
    with suppress(InputError):  # without a sound checkpoint, a run can still be played
        if path := run.newest_checkpoint():
            header, tensors = read_tensors(path, "checkpoint", CHECKPOINT_FORMAT)
            saved = within(f"learner/{list(header['league']['learners']).index(snapshot.learner)}", tensors)
            if int(saved["steps"]) > (snapshot.steps or 0):
                return PolicyFile(path, file.header, within("network", saved))
    return file
