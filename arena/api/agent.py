"""`arena.load`: any player, for an env of your own loop."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from arena.api.arguments import Player, listed, require_named
from arena.errors import InputError
from arena.forms.source import PlayOptions
from arena.forms.stored import StoredSource
from arena.forms.table import parse_player, read_player
from arena.nn.policy import Policy
from arena.players.chooser import Chooser
from arena.players.observing import ObservingPolicy
from arena.sim.spec import GameSpec
from arena.user_code.references import references


class Agent:
    """Any player can `choose` in an env of `arena.make`. One policy can also work from observations alone.

    An observation is one agent's, as its env gives it, or a batch of them. The mask is read from there, or
    from `info`. `agent` names the seat. Without it, a shared policy plays what suits all its seats together.
    """

    def __init__(self, player: Player, seed: int | None, code: Any) -> None:
        self.loaded_from, self._code = getattr(player, "loaded_from", player), listed(code)
        self._generator = torch.Generator().manual_seed(int(np.random.default_rng(seed).integers(2**62)))
        self._chooser, self._observing = Chooser(self._player_for), None
        with references(player, self._code) as (text, named):
            self._name, self._source = parse_player(require_named("player", text)).label, read_player(text)
            if isinstance(self._source, StoredSource) and len(self._source.policies) == 1:
                policy = Policy.assemble(self._source.policies[0][0], named)
                self._observing = ObservingPolicy(policy, self._generator)

    @property
    def view(self) -> str | None:
        """The view to ask `arena.make` for. None for a player that is no policy."""
        card = self._source.card()
        return card.view if card else None

    def reset(self, rows: Any = None) -> None:
        """Call before each match. In a batch, `rows` marks those whose matches begin again."""
        self._chooser.reset()
        if self._observing:
            self._observing.reset(rows)

    def choose(self, env: Any, agent: str, greedy: bool = False) -> Any:
        """That agent's action. The env is left as it is."""
        return self._chooser.choose(env, agent, greedy)

    def act(self, observation: Any, greedy: bool = False, info: Any = None, agent: Any = None) -> Any:
        """Only this moves a policy's memory on."""
        return self._policy().act(observation, greedy, info, agent)

    def probabilities(self, observation: Any, info: Any = None, agent: Any = None) -> NDArray[np.float64]:
        """One for each flag of the mask, and 0 where it forbids."""
        return self._policy().probabilities(observation, info, agent)

    def value(self, observation: Any, info: Any = None, agent: Any = None) -> Any:
        """The discounted return that it expects or, if it was trained by search, its placing from −1 to 1."""
        return self._policy().value(observation, info, agent)

    def _policy(self) -> ObservingPolicy:
        if self._observing is None:
            raise InputError(
                f"{self._name} is not one policy, so an observation is not enough for it. "
                "Use choose(env, agent), with an env of arena.make."
            )
        return self._observing

    def _player_for(self, spec: GameSpec, role: str, greedy: bool) -> Any:
        with references(self.loaded_from, self._code) as (text, named):
            source = parse_player(text) if self._source.runs_code else self._source
            return source.player(spec, role, PlayOptions(self._generator, greedy, code=named))


def load(player: Player, seed: int | None = None, *, code: Any = None) -> Agent:
    """Any PLAYER. `seed` fixes its sampling. `code` names its encoder, if that is your own."""
    return Agent(player, seed, code)
