"""A user's function, class or model as a player: observation in, action out, as the game's env has them."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arena.errors import InputError, PlayerFailed, Terminated
from arena.nn.policy import WrongRole
from arena.players.player import Player
from arena.players.purity import keeps_no_state
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec
from arena.user_code.loading import users_frames
from arena.user_code.scope import scope_of
from arena.user_code.time_limit import Overdue, call_within

USUAL_MOVE_SECONDS = 10.0
START_UP_SECONDS = 5.0  # on top of its first move's time, in which it may load or compile
USUAL_MATCHES_AT_ONCE = 16  # for a class, each of whose instances may hold a process or a model


def setting(found: Any, name: str) -> Any:
    """An attribute of a player or, for a method, of its object."""
    return getattr(found, name, getattr(getattr(found, "__self__", None), name, None))


def matches_at_once(found: type, name: str) -> int:
    most = getattr(found, "matches_at_once", USUAL_MATCHES_AT_ONCE)
    if not isinstance(most, int) or most < 1:
        raise InputError(f"{name}.matches_at_once must be a whole number from 1, not {most!r:.40}.")
    return min(most, Player.most_matches)


def _place(error: BaseException) -> str:
    """The innermost line that is not Arena's."""
    theirs = users_frames(error)
    return f" at {theirs[-1].filename}, line {theirs[-1].lineno}" if theirs else ""


class UsersPlayer(Player):
    def __init__(self, spec: GameSpec, role: str, name: str, found: Any, seconds: float) -> None:
        super().__init__()
        if (its_role := setting(found, "role")) not in (None, role, spec.parent_role(role)):
            raise WrongRole(f"{name} plays the role '{its_role}', but its seat here is for '{role}'.")
        view = setting(found, "view")
        self._view, self._actions = (
            spec.view(role, view if isinstance(view, str) else None),
            spec.actions(role),
        )
        self._name, self._found, self._seconds, self._has_moved = name, found, seconds, False
        method = getattr(found, "act", found)
        self._takes_info = inspect.isroutine(method) and "info" in inspect.signature(method).parameters

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        rows = rows[wanted & ~sim.resigned.take(rows)]
        if not len(rows):
            return
        chosen = self._choose(sim, rows)
        if not sim.spec.plays_illegal_actions:
            self.forfeit_illegal(sim, rows, self._actions, sim.legal(rows), chosen)
        sim.submit(rows, torch.ones_like(rows, dtype=torch.bool), torch.from_numpy(chosen))

    @abstractmethod
    def _choose(self, sim: Simulator, rows: Tensor) -> NDArray[Any]:
        """(rows, numbers)"""

    def _call(self, function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        try:
            if self._has_moved:
                return call_within(self._seconds, function, *arguments, **named)
            with scope_of(getattr(function, "act", function)):
                return call_within(self._seconds + START_UP_SECONDS, function, *arguments, **named)
        except Overdue as error:
            raise PlayerFailed(
                f"{self._name} took more than {self._seconds:g} s over a move{_place(error)}. "
                "If it needs longer, raise --move-time, or run.move_time in a league."
            ) from None
        except Terminated:
            raise
        except (Exception, SystemExit) as error:
            raise PlayerFailed(f"{self._name} raised {error!r}{_place(error)}.") from error

    def _ask(self, player: Any, observation: Any, info: Any, count: int = 1) -> NDArray[Any]:
        answer = self._call(
            getattr(player, "act", player), observation, **{"info": info} if self._takes_info else {}
        )
        self._has_moved = True
        numbers = self._actions.encode_batch(
            answer.cpu().detach() if isinstance(answer, Tensor) else answer, count
        )
        if numbers is None:
            wanted = "an action" if count == 1 else f"{count:,} actions"
            raise PlayerFailed(
                f"{self._name} returned {answer!r:.60}, not {wanted} in {self._actions.space}."
            )
        return numbers


class BatchedPlayer(UsersPlayer):
    """It is called once a tick, for all its seats. They come in no fixed order, so it can keep no state."""

    stateless = True

    def __init__(self, spec: GameSpec, role: str, name: str, found: Any, seconds: float) -> None:
        super().__init__(spec, role, name, found, seconds)
        self._model = self._call(found) if isinstance(found, type) else found

    def _choose(self, sim: Simulator, rows: Tensor) -> NDArray[Any]:
        infos = [info for _, info in sim.as_the_env_shows(self._view, rows)] if self._takes_info else None
        return self._ask(self._model, sim.batch_as_the_env_shows(self._view, rows), infos, len(rows))


class SeatBySeat(UsersPlayer):
    """Each seat is given a player on its first move, and keeps it until its match ends."""

    def __init__(self, spec: GameSpec, role: str, name: str, found: Any, seconds: float) -> None:
        super().__init__(spec, role, name, found, seconds)
        self._seated: dict[int, Any] = {}

    def _choose(self, sim: Simulator, rows: Tensor) -> NDArray[Any]:
        chosen = []
        for row, (observation, info) in zip(
            rows.tolist(), sim.as_the_env_shows(self._view, rows), strict=True
        ):
            sim.keep_to_deadline()
            if row not in self._seated:
                self._seated[row] = self._begin_match()
            chosen.append(self._ask(self._seated[row], observation, info))
        return np.concatenate(chosen)

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        for row in self._seated.keys() & rows[sim.over[rows // len(sim.spec.seats)]].tolist():
            self._end_match(self._seated.pop(row))

    def close(self) -> None:
        while self._seated:
            self._end_match(self._seated.popitem()[1])

    @abstractmethod
    def _begin_match(self) -> Any: ...

    def _end_match(self, player: Any) -> None:
        pass


class ClassPlayer(SeatBySeat):
    """An instance for each seat of each match."""

    def __init__(self, spec: GameSpec, role: str, name: str, found: type, seconds: float) -> None:
        super().__init__(spec, role, name, found, seconds)
        self.most_matches = matches_at_once(found, name)

    def _begin_match(self) -> Any:
        return self._call(self._found)


class FunctionPlayer(SeatBySeat):
    """A function or an object. If it may keep state, it is copied for each seat that it holds at once."""

    def __init__(
        self, spec: GameSpec, role: str, name: str, found: Any, seconds: float, copy: Callable[[], Any]
    ) -> None:
        super().__init__(spec, role, name, found, seconds)
        self.stateless, self._copy, self._idle = keeps_no_state(found), copy, [found]
        self.most_matches = Player.most_matches if self.stateless else 1

    def _begin_match(self) -> Any:
        if self.stateless:
            return self._found
        self._has_moved &= bool(self._idle)  # a new copy has its own start-up
        player = self._idle.pop() if self._idle else self._copy()
        if reset := setting(player, "reset"):
            self._call(reset)
        return player

    def _end_match(self, player: Any) -> None:
        if not self.stateless:
            self._idle.append(player)
