"""What a critic with a network of its own may see. It serves training only, and is in no policy file."""

import torch
from gymnasium.spaces import Discrete, Tuple
from torch import Tensor

from arena.errors import InputError
from arena.learn.context import Critic
from arena.nn.architecture import Architecture
from arena.nn.encoders.convolutions import USUAL_PICTURE
from arena.nn.policy import PolicyCard
from arena.sim.simulator import Parts, Simulator
from arena.sim.spaces import Space, leaves
from arena.sim.spec import GameSpec


class CriticInput:
    """The seat's own observation and, for a central critic, its number with the state or its team's views."""

    def __init__(self, critic: Critic, card: PolicyCard, spec: GameSpec) -> None:
        self._card = card
        self._with_state = critic == "central" and spec.state_space is not None
        self._with_team = critic in ("central", "team") and not self._with_state
        self.fit(spec)
        self.architecture = card.network
        if critic != "separate" and not card.network.encoder_class.takes_pictures:
            pictures = any(leaf.is_picture() for leaf in leaves(self.space))
            encoder = {"encoder": "conv", "resize": USUAL_PICTURE} if pictures else {"encoder": "flat"}
            self.architecture = Architecture(**(card.network.model_dump() | encoder))

    def fit(self, spec: GameSpec) -> None:
        """Sets the `space` that it has in this game."""
        role, view = self._card.role, self._card.view
        self.space: Space = spec.views(role)[view]
        more = [spec.state_space] if self._with_state and spec.state_space is not None else []
        if self._with_team:
            teams = [_mates(spec, seat) for seat in range(len(spec.seats))]
            make_ups = {
                tuple(spec.seats[mate].role for mate in team)
                for team, seat in zip(teams, spec.seats, strict=True)
                if seat.role == role
            }
            if len(make_ups) > 1:
                raise InputError(f"a critic that sees the team needs all of {role}'s teams to be made alike.")
            self._roles = make_ups.pop()
            self._views = {each: view if each == role else spec.view(each) for each in (role, *self._roles)}
            self._role_numbers = torch.tensor(spec.role_numbers)
            blank = [0] * len(self._roles)
            self._mates = torch.tensor(
                [team if seat.role == role else blank for team, seat in zip(teams, spec.seats, strict=True)]
            )
            more = [spec.views(mates_role)[self._views[mates_role]] for mates_role in self._roles]
        if self._with_state or self._with_team:
            self.space = Tuple([Discrete(len(spec.seats)), self.space, *more])

    def __call__(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> Parts:
        observed = sim.observe(self._card.view, rows, wanted)
        if not (self._with_state or self._with_team):
            return observed
        seats = rows % len(sim.spec.seats)
        parts = [seats, *(part.clone() for part in observed)]
        if self._with_state:
            return *parts, *(part[rows // len(sim.spec.seats)] for part in sim.state())
        everyone, seen = torch.arange(sim.done.numel(), device=sim.device), {}
        self._mates, self._role_numbers = self._mates.to(sim.device), self._role_numbers.to(sim.device)
        for role in dict.fromkeys(self._roles):
            playing = ~sim.done & (self._role_numbers == sim.spec.roles.index(role))
            observed = sim.observe(self._views[role], everyone, playing.flatten())
            seen[role] = [part.clone() for part in observed]
        mates = (rows - seats)[:, None] + self._mates[seats].long()
        parts += [part[mates[:, place]] for place, role in enumerate(self._roles) for part in seen[role]]
        return tuple(parts)


def _mates(spec: GameSpec, seat: int) -> list[int]:
    """By role, so that each place among them always has the same space."""
    mates = [other for other, team in enumerate(spec.teams) if team == spec.teams[seat] and other != seat]
    return sorted(mates, key=spec.role_numbers.__getitem__)
