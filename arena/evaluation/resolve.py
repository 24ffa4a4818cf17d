"""From what a user types as PLAYER to a player."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from warnings import warn

import torch

from arena.errors import InputError, ResultWarning
from arena.nn.policy import Policy, PolicyCard, PolicyFile
from arena.players.function import users_player
from arena.players.mixture import Mixture
from arena.players.names import BOT, ONNX, PROGRAM, SEARCH, is_python, label_of, runs_code, split_search
from arena.players.onnx import OnnxPlayer, card_in, open_session
from arena.players.player import Bot, Player
from arena.players.program import Program
from arena.runs.policies import find_policies, find_policy
from arena.search.budget import Budget
from arena.search.guides import RolloutGuide, require_searchable
from arena.search.player import SearchPlayer, player_of, searching
from arena.search.policy_step import PolicyStepPlayer
from arena.sim.information import has_secrets
from arena.sim.spec import GameSpec


@dataclass(frozen=True)
class PlayOptions:
    """How the players of one series are to play."""

    generator: torch.Generator
    greedy: bool = False
    move_seconds: float | None = None
    """With none, each kind of player has its usual limit."""
    code: Sequence[str] = ()
    """The encoders that the user has named, and so trusts."""
    on_kernels: bool = False


@dataclass(frozen=True)
class PlayerSource:
    """A PLAYER with its stored files read, so that it can be sent to another rank."""

    text: str
    """Without any `search:BUDGET:`."""
    budget: Budget | None = None
    policies: Sequence[tuple[PolicyFile, float]] = ()
    """With their weights, if there are several."""
    onnx: bytes | None = None

    @classmethod
    def find(cls, text: str, roles: Sequence[str] = (), any_role: bool = False) -> "PlayerSource":
        """Of a run, it takes the policy for one of those `roles`. This runs no code."""
        budget, guide = _budget_and_guide(text)
        source = cls(guide, budget)
        if budget and (runs_code(guide) or guide.startswith(SEARCH) or guide.endswith((".py", ONNX))):
            raise InputError(
                f"{guide} cannot guide a search. A policy can, and so can one of the game's bots."
            )
        if guide.startswith(BOT) or runs_code(guide):
            return source
        if guide.endswith(".py"):
            raise InputError(
                f'say how {text} plays: as a function, {text}:NAME, or as a program, "cmd:python {text}".'
            )
        if guide.endswith(ONNX) and (path := Path(guide).expanduser()).is_file():
            return replace(source, onnx=path.read_bytes())
        return replace(source, policies=find_policies(guide, roles, any_role))

    def card(self) -> PolicyCard | None:
        if self.onnx is not None:
            return card_in(open_session(self.onnx, self.text), self.text)
        return self.policies[0][0].card() if self.policies else None

    def player(self, spec: GameSpec, role: str, options: PlayOptions) -> Player:
        text, generator = self.text, options.generator
        if self.budget:
            require_searchable(spec)
        if text.startswith(BOT):
            bot = spec.bot(text.removeprefix(BOT))
            return (
                SearchPlayer(spec, RolloutGuide(bot), self.budget, generator, Bot(spec, bot))
                if self.budget
                else Bot(spec, bot)
            )
        if self.onnx is not None:
            return OnnxPlayer(spec, role, self.onnx, text, None if options.greedy else generator)
        if self.policies:
            players = [self._of_policy(file, spec, role, options) for file, _ in self.policies]
            return (
                players[0] if len(players) == 1 else Mixture(players, [weight for _, weight in self.policies])
            )
        if is_python(text):
            return users_player(spec, role, text, label_of(text), options.move_seconds)
        return Program(spec, text.removeprefix(PROGRAM), options.move_seconds)

    def _of_policy(self, file: PolicyFile, spec: GameSpec, role: str, options: PlayOptions) -> Player:
        policy = Policy.assemble(file, options.code)
        policy.card.require_fit(spec, role, self.text)
        if (
            self.budget
            and has_secrets(spec)
            and policy.card.outputs == "policy"
            and not policy.card.simulations
        ):
            return self._stepping(policy, spec, role, options)
        if self.budget:
            return searching(policy, spec, role, self.budget, options.generator)
        if options.on_kernels:
            policy.use_kernels()
        return player_of(policy, spec, role, options.generator, options.greedy)

    def _stepping(self, policy: Policy, spec: GameSpec, role: str, options: PlayOptions) -> Player:
        """Its search needs a policy for every role, which only a run can give."""
        assert self.budget is not None
        policies = {role: policy}
        for other in (other for other in spec.roles if other != role):
            try:
                policies[other] = Policy.assemble(
                    find_policy(self.text, [other, spec.parent_role(other)]), options.code
                )
                policies[other].card.require_fit(spec, other, self.text)
            except InputError:
                warn(
                    f"{self.text} plays without its search, which would need a policy for the role '{other}' "
                    "to judge hidden moves by. Name a whole run.",
                    ResultWarning,
                    stacklevel=1,
                )
                return player_of(policy, spec, role, options.generator, options.greedy)
        for each in policies.values():
            each.use_kernels()
        return PolicyStepPlayer(require_searchable(spec), policies, self.budget, options.generator)


def _budget_and_guide(text: str) -> tuple[Budget | None, str]:
    search, guide = split_search(text)
    return Budget.parse(search.removeprefix(SEARCH).removesuffix(":")) if search else None, guide


def find_player(text: str, spec: GameSpec, role: str) -> PlayerSource:
    budget, name = _budget_and_guide(text)
    if budget:
        require_searchable(spec)
    if name in spec.bots and not Path(name).exists():
        raise InputError(f"there is no run or file {name}. Did you mean 'bot:{name}'?")
    return PlayerSource.find(text, [role, spec.parent_role(role)])


def resolve_player(text: str, spec: GameSpec, role: str, options: PlayOptions) -> Player:
    return find_player(text, spec, role).player(spec, role, options)


def cards_of(players: Sequence[str]) -> list[PolicyCard]:
    """Of the policies among the players, in order."""
    cards = []
    for text in players:
        with suppress(InputError, OSError):  # `resolve_player` will say what is wrong
            cards.append(PlayerSource.find(text, any_role=True).card())
    return [card for card in cards if card]
