"""The interface between games and everything that plays them."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arena.draw.frames import Opinion, Shown
from arena.errors import OutOfTime
from arena.game import Match
from arena.sim.history import History, tick_of
from arena.sim.spaces import stacked
from arena.sim.spec import GameSpec

Parts = tuple[Tensor, ...]
"""A batch of observations: a tensor for each leaf of their space."""

NO_SEAT = -1
HIDE_SEAT_EVERY = 8  # training matches


def torch_dtype(dtype: Any) -> torch.dtype:
    return torch.from_numpy(np.empty(0, dtype)).dtype


def end_to_end(parts: Parts) -> Tensor:
    """(rows, numbers)"""
    flat = [part.reshape(len(part), -1) for part in parts]
    return flat[0] if len(flat) == 1 else torch.cat(flat, 1)


class Simulator(ABC):
    """Many matches of one game, stepped together.

    The tensors below are updated in place. A *row* is one seat of one match, numbered
    `match * seats + seat`; `tensor.take(rows)` reads them from any (matches, seats) tensor.
    A match that is over stays as it ended, and can be observed and drawn, until it is restarted.
    """

    actions: Tensor
    """(matches, seats, numbers): what the next step plays. Ignored for seats that are not acting."""
    resigned: Tensor
    """(matches, seats): set it, and that seat's team is last. While others play on, it moves at random."""

    acting: Tensor
    """(matches, seats): who decides on this tick. Turns, death and late entry are all this mask."""
    done: Tensor
    """(matches, seats): whose part has ended. A time-out leaves it unset."""
    rewards: Tensor
    """(matches, seats): from the last step, for acting and idle seats alike."""
    returns: Tensor
    """(matches, seats): the rewards so far."""
    outcomes: Tensor
    """(matches, seats): once the match is over, the higher beat the lower."""
    metrics: Mapping[str, Tensor]
    """(matches, seats) each."""

    seeds: Tensor
    """(matches,)"""
    ticks: Tensor
    """(matches,): steps played."""
    over: Tensor
    """(matches,): ended or timed out."""
    timed_out: Tensor
    """(matches,): cut short, so the seats that are not done still had a future."""

    def __init__(self, spec: GameSpec, matches: int, device: torch.device, filmed: Collection[int]) -> None:
        self.spec, self.matches, self.device, self.filmed = spec, matches, device, filmed
        self.on_film = np.isin(np.arange(matches), list(filmed))
        self.opinions: dict[int, Opinion] = {}
        """By row: what policies thought in the filmed matches, until a recording takes it."""
        self.notes: dict[str, Tensor] = {}
        """(rows, ...) each: what players remember. It belongs to the seat, and is wiped with its match."""
        self.histories: list[History] | None = None
        """By match, while some player needs them."""
        self.seconds = 0.0
        """Spent on rules, views and bots."""
        self.deadline = math.inf
        """On `time.monotonic`. Past it, a slow player gives up the tick in hand."""
        self._teams = torch.tensor(spec.teams, device=device)
        self.places = torch.tensor(spec.places, device=device).repeat(matches, 1)
        """(matches, seats): each seat's place among its role's, as its player is told it."""

    def restart(self, which: Tensor, seeds: Tensor) -> None:
        """Begin a new match wherever `which` (matches,) is set, from its seed."""
        for note in self.notes.values():
            note.view(self.matches, -1).masked_fill_(which[:, None].to(note.device), 0)
        if self.histories is not None:
            for match in which.nonzero().flatten().tolist():
                self.histories[match] = []
        self._timed(self._begin, which, seeds)

    def expect(self, seeds: Tensor) -> None:  # noqa: B027
        """(matches,): those that the next restarts are likely to be given. It changes no result."""

    def step(self, paused: Tensor | None = None) -> None:
        """Play one tick of every match that is not over, or `paused` (matches,)."""
        step = self._step if self.histories is None else self._step_into_history
        if paused is None:
            self._timed(step)
        else:
            paused = paused & ~self.over
            self.over |= paused
            self._timed(step)
            self.over &= ~paused

    def keep_history(self, wanted: bool) -> None:
        """From now on. It costs time, and a GPU would wait on each tick."""
        self.histories = (self.histories or [[] for _ in range(self.matches)]) if wanted else None

    def history(self, match: int) -> History | None:
        """None if the match began before histories were kept, or was restored from a checkpoint."""
        if self.histories is None or len(self.histories[match]) != int(self.ticks[match]):
            return None
        return self.histories[match]

    def _step_into_history(self) -> None:
        assert self.histories is not None
        playing, moved = ~self.over, self.acting.cpu().numpy().copy()
        self._step()
        teams, resigned = np.array(self.spec.teams), self.resigned.cpu().numpy()
        actions = self.actions.cpu().numpy()
        for match in playing.nonzero().flatten().tolist():
            # A forfeit that ends the match does so before that tick's moves are played.
            is_cut_short = resigned[match].any() and len(set(teams[~resigned[match]])) < 2
            self.histories[match].append(() if is_cut_short else tick_of(moved[match], actions[match]))

    def raise_if_failed(self) -> None:  # noqa: B027
        """On a GPU, rules that fail raise nothing until this is called. It waits for them."""

    def keep_to_deadline(self) -> None:
        if time.monotonic() >= self.deadline:
            raise OutOfTime

    def _timed(self, work: Callable[..., None], *arguments: Any) -> None:
        began = time.perf_counter()
        work(*arguments)
        self.seconds += time.perf_counter() - began

    @abstractmethod
    def _begin(self, which: Tensor, seeds: Tensor) -> None: ...

    @abstractmethod
    def _step(self) -> None: ...

    @abstractmethod
    def observe(self, view: str, rows: Tensor, wanted: Tensor) -> Parts:
        """(rows, ...): zeros where not `wanted`. Valid until the next call."""

    @abstractmethod
    def state(self) -> Parts:
        """(matches, ...): each whole match, for a game with a `state_space`. Valid until the next call."""

    @abstractmethod
    def as_the_env_shows(self, view: str, rows: Tensor) -> list[tuple[Any, Any]]:
        """Each row's observation and info, as the game's own PettingZoo or Gymnasium env gives them."""

    def batch_as_the_env_shows(self, view: str, rows: Tensor) -> Any:
        """The observations of some rows of one role, with an array of them all at each leaf."""
        return stacked([observation for observation, _ in self.as_the_env_shows(view, rows)])

    @abstractmethod
    def legal(self, rows: Tensor) -> Tensor:
        """(rows, flags): the action masks, as wide as the widest."""

    @abstractmethod
    def bot_actions(self, bot: str, rows: Tensor, wanted: Tensor) -> Tensor:
        """(rows, numbers): what the game's bot of that name would play. Valid until the next call."""

    def own_fields(self) -> dict[str, NDArray[Any]] | None:
        """(matches, ...) each: copies of the game's own state, if that can be read."""
        return None

    def record(self, match: int) -> Match:
        """One match's state on the host. Only a compiled game is asked."""
        raise NotImplementedError

    @abstractmethod
    def shapes(self, match: int, seat: int | None = None) -> Sequence[Shown]:
        """One match's picture: a spectator's or, if the game `draws_seats`, that seat's."""

    def action_names(self, row: int, flags: Sequence[int]) -> list[str]:
        """As they read in that row's position."""
        return [self.spec.action_name(row % len(self.spec.seats), flag) for flag in flags]

    def random_actions(self, rows: Tensor, wanted: Tensor, draws: NDArray[np.float64]) -> Tensor:
        """From (rows, numbers) draws in [0, 1), on the CPU."""
        spec, masks, chosen = self.spec, self.legal(rows).numpy(), np.zeros_like(draws)
        for role in spec.roles:
            in_role = spec.plays(role)[rows.numpy() % len(spec.seats)] & wanted.numpy()
            numbers = in_role, slice(spec.actions(role).width)
            chosen[numbers] = spec.actions(role).at_random(masks[in_role], draws[numbers])
        return torch.from_numpy(chosen)

    @abstractmethod
    def save(self) -> dict[str, Tensor]:
        """Every match in progress, for `restore`."""

    @abstractmethod
    def restore(self, saved: Mapping[str, Tensor]) -> bool:
        """Take up saved matches. False, with nothing changed, if they no longer fit the game."""

    def begin_training(self) -> None:
        """Some matches name no seat, so that a policy also learns to play when its caller names none."""
        self.places[HIDE_SEAT_EVERY - 1 :: HIDE_SEAT_EVERY] = NO_SEAT

    def finished_naturally(self) -> Tensor:
        """(matches,): over, and not because training staggered it."""
        return self.over

    def contradiction(self) -> str | None:
        """What the training matches since the last call show to be wrong with the inferred teams."""
        return None

    def close(self) -> None:  # noqa: B027
        """Let go of the matches. The tensors can still be read."""

    def placings(self) -> Tensor:
        """(matches, seats), from −1 to 1: the share of rivals that a team is above, less that it is below."""
        mates = (self._teams[:, None] == self._teams).float()
        leads = (self.outcomes[:, :, None] - self.outcomes[:, None]).sign().float() * (1 - mates)
        return (leads.sum(2) @ mates) / ((1 - mates).sum(1) @ mates).clamp(min=1)

    def submit(self, rows: Tensor, wanted: Tensor, actions: Tensor) -> None:
        """Set the (rows, numbers) actions of the wanted rows, and leave the others to whoever holds them."""
        actions = actions.to(self.device).to(self.actions.dtype)
        places = rows[:, None]
        if self.actions.shape[2] > 1:
            places = places * self.actions.shape[2] + torch.arange(actions.shape[1], device=self.device)
        self.actions.put_(places, torch.where(wanted[:, None], actions, self.actions.take(places)))
