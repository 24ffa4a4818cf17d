"""A stored policy: its file, a run's snapshot or mixture, or a pretrained champion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from warnings import warn

from arena.accel.backend import Backend
from arena.errors import InputError, ResultWarning
from arena.exact import strategies
from arena.exact.best_response import Mixture as Strategies
from arena.exact.positions import NoExactAnswer
from arena.exact.tree import GameTree
from arena.forms.source import InAFile, Parser, PlayOptions
from arena.nn.policy import Policy, PolicyCard, PolicyFile
from arena.players.mixture import Mixture
from arena.players.player import Player
from arena.runs.policies import PRETRAINED, find_policies, find_policy
from arena.search.budget import Budget
from arena.search.guides import require_searchable
from arena.search.player import player_of, searching
from arena.search.policy_step import PolicyStepPlayer, needs_a_policy_step
from arena.sim.spec import GameSpec


@dataclass(frozen=True)
class StoredSource(InAFile):
    policies: Sequence[tuple[PolicyFile, float]] = ()
    """With their weights, if there are several."""

    usage, can_guide = "RUN, RUN:NAME, a policy file, pretrained:GAME", True

    @classmethod
    def parse(cls, text: str, parse_inner: Parser) -> Self:
        return cls(text)

    @classmethod
    def of(cls, name: str, file: PolicyFile) -> Self:
        return cls(name, [(file, 1)])

    def require_suited(self, spec: GameSpec) -> None:
        if self.text in spec.bots and not Path(self.text).exists():
            raise InputError(f"there is no run or file {self.text}. Did you mean 'bot:{self.text}'?")

    def read(self, roles: Sequence[str] = (), any_role: bool = False) -> Self:
        if (text := self.text).endswith(".py"):
            raise InputError(
                f'say how {text} plays: as a function, {text}:NAME, or as a program, "cmd:python {text}".'
            )
        return replace(self, policies=find_policies(text, roles, any_role))

    def player(self, spec: GameSpec, role: str, options: PlayOptions) -> Player:
        policies = self._assembled(spec, role, options.code)
        for policy in policies:
            policy.run_on(options.backend)
        players = [player_of(each, spec, role, options.generator, options.greedy) for each in policies]
        return self._mixed(players)

    def searching(self, budget: Budget, spec: GameSpec, role: str, options: PlayOptions) -> Player:
        def guided_by(policy: Policy) -> Player:
            if needs_a_policy_step(spec, policy):
                return self._stepping(policy, budget, spec, role, options)
            return searching(policy, spec, role, budget, options.generator)

        return self._mixed(list(map(guided_by, self._assembled(spec, role, options.code))))

    def require_sound(self, spec: GameSpec, role: str, code: Sequence[str]) -> None:
        self._assembled(spec, role, code)

    def card(self) -> PolicyCard:
        return self.policies[0][0].card()

    def in_folder(self, folder: Path) -> str:
        return self.text if self.text.startswith(PRETRAINED) else super().in_folder(folder)

    def keep_copy(self, policy_file: Path, code: Sequence[str]) -> None:
        if len(self.policies) == 1:
            Policy.assemble(self.policies[0][0], code).save(policy_file)

    def mixture(self, tree: GameTree, seat: int, options: PlayOptions) -> Strategies:
        if self.card().simulations:
            raise NoExactAnswer("a search's chances cannot be read.")
        policies = self._assembled(tree.spec, tree.spec.seats[seat].role, options.code)
        total = sum(weight for _, weight in self.policies)
        return [
            (strategies.of_policy(tree, seat, policy, options.greedy), weight / total)
            for policy, (_, weight) in zip(policies, self.policies, strict=True)
        ]

    def _assembled(self, spec: GameSpec, role: str, code: Sequence[str]) -> list[Policy]:
        return [Policy.assemble(file.fitted(spec, role, self.text), code) for file, _ in self.policies]

    def _mixed(self, players: Sequence[Player]) -> Player:
        return players[0] if len(players) == 1 else Mixture(players, [weight for _, weight in self.policies])

    def _stepping(
        self, policy: Policy, budget: Budget, spec: GameSpec, role: str, options: PlayOptions
    ) -> Player:
        """That search needs a policy for every role, which only a run can give."""
        policies = {role: policy}
        for other in (other for other in spec.roles if other != role):
            try:
                file = find_policy(self.text, [other, spec.parent_role(other)])
                (policies[other],) = self.of(self.text, file)._assembled(spec, other, options.code)
            except InputError:
                warn(
                    f"{self.text} plays without its search, which would need a policy for the role '{other}' "
                    "to judge hidden moves by. Name a whole run.",
                    ResultWarning,
                    stacklevel=1,
                )
                return player_of(policy, spec, role, options.generator, options.greedy)
        for each in policies.values():
            each.run_on(Backend.KERNELS)
        return PolicyStepPlayer(require_searchable(spec), policies, budget, options.generator)
