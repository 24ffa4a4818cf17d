"""Playing a replay's actions again, from its seed."""

import numpy as np
import torch

from arena.matches.replay import Replay
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.spec import GameSpec


class Reenactment:
    """Call `step` for as long as `choose` is true."""

    def __init__(self, replay: Replay, spec: GameSpec) -> None:
        self._header, self._footage, self._tick = replay.header, replay.footage, 0
        self._alike = len(self._header.players) == len(spec.seats)
        self.sim = make_simulator(spec, 1, CPU)
        self.sim.restart(self.sim.over, torch.tensor([self._header.seed]))

    def choose(self) -> bool:
        """Set the next tick's actions. False at the end, or once the match has parted from its replay."""
        sim, spec = self.sim, self.sim.spec
        if not self._alike or self._tick == len(self._footage.actions) or sim.over.all():
            return False
        masks = sim.legal(torch.arange(len(spec.seats))).numpy()
        for seat, action in enumerate(self._footage.actions[self._tick]):
            space = spec.actions(spec.seats[seat].role)
            if action is None:
                sim.resigned[0, seat] |= sim.acting[0, seat]
                self._alike &= self._header.players[seat].forfeited or not sim.acting[0, seat]
            elif (numbers := space.encode(action)) is None or not sim.acting[0, seat]:
                self._alike = False
            else:
                self._alike &= spec.plays_illegal_actions or bool(space.allows(masks[seat], numbers))
                sim.actions[0, seat, : len(numbers)] = torch.from_numpy(numbers)
        return self._alike

    def step(self) -> None:
        self.sim.step()
        if not self.sim.spec.paid_by_outcome:  # the outcome is compared at the end
            self._alike &= np.allclose(self.sim.rewards[0], self._footage.rewards[self._tick], 1e-3, 1e-4)
        self._tick += 1

    def was_alike(self) -> bool:
        if not (self._alike and self._tick == len(self._footage.actions) and self.sim.over.all()):
            return False
        outcomes = [player.outcome for player in self._header.players]
        return self._header.general_sum or np.allclose(self.sim.outcomes[0], outcomes, 1e-3, 1e-3)

    def close(self) -> None:
        self.sim.close()
