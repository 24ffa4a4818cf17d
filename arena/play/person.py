"""A person in a seat, and one who plays by the game's own keys."""

from abc import abstractmethod

import numpy as np
import pygame
import torch
from torch import Tensor

from arena.errors import InputError
from arena.play.pad import Pad
from arena.players.player import Player
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec


class Person(Player):
    """Holds one seat of a simulator's only match."""

    def __init__(self, spec: GameSpec, seat: int, pad: Pad) -> None:
        super().__init__()
        self.seat, self.pad, self._spec = seat, pad, spec
        self._actions = spec.actions(spec.seats[seat].role)
        self._decision: list[float] | None = None

    def has_decided(self, sim: Simulator) -> bool:
        if self._decision is None:
            self._decision = self._decide(sim)
        return self._decision is not None

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        if wanted.any():
            sim.submit(rows, wanted, torch.tensor([self._decision], dtype=torch.float64))
            self._decision = None

    def handle(self, event: pygame.Event) -> bool:
        """Whether the event was meant for it alone."""
        self.pad.handle(event)
        return False

    def forget(self) -> None:
        """Whatever it was about to play."""
        self._decision = None
        self.pad.forget_taps()

    def suggest(self, action: int) -> None:
        """Show a hint, if it has a way to."""

    def height(self, width: int) -> int:
        """Of the box that it needs for asking, in a window so wide."""
        return 0

    def draw(self, surface: pygame.Surface, box: pygame.Rect, board: pygame.Rect) -> None:
        """What it is being asked, if anything: in the `box`, and on the `board`."""

    @abstractmethod
    def instructions(self, alone: bool) -> str:
        """How to play, for a person who has the keyboard alone or shares it."""

    @abstractmethod
    def _decide(self, sim: Simulator) -> list[float] | None: ...

    def _legal(self, sim: Simulator) -> np.ndarray:
        return sim.legal(torch.tensor([self.seat]))[0].numpy()


class Steerer(Person):
    def __init__(self, spec: GameSpec, seat: int, pad: Pad) -> None:
        super().__init__(spec, seat, pad)
        assert spec.controls is not None
        self._press, self._help = spec.controls.press, spec.controls.help

    def instructions(self, alone: bool) -> str:
        if not alone:
            return f"WASD and Space, or arrows and Enter: {self._help}"
        return f"Arrows or WASD: {self._help}{' (fire is Enter or Space)' * ('fire' in self._help)}"

    def _decide(self, sim: Simulator) -> list[float] | None:
        answer = self._press(sim.record(0), self.seat, self.pad.key())
        if answer is None:
            return None
        numbers = self._actions.encode(answer)
        if numbers is None:
            raise InputError(
                f"{self._spec.id}'s controls gave {answer!r:.60}, not an action in {self._actions.space}."
            )
        if not (self._spec.plays_illegal_actions or self._actions.allows(self._legal(sim), numbers)):
            return None  # a slip of the finger should not forfeit the match
        return [float(number) for number in numbers]
