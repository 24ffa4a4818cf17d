"""The one place where players meet a simulator. Training, rating and recording all go through it."""

import math
import time
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from arena.accel.graphs import Graphed
from arena.accel.machine import on_host
from arena.accel.transfers import flagged_first, to_host, upload
from arena.matches.assignment import Assignment, Roster
from arena.matches.results import Integers, Results
from arena.nn.tensor_file import under, within
from arena.sim.simulator import Simulator

TICKS_A_GRAPH = 8  # of matches that are played to their ends


class Runner:
    """Seats change only between matches: a new seating waits until its match restarts.

    Each player is handed a fixed list of rows, with a mask for those that it should play now. So shapes do
    not change from tick to tick.
    """

    def __init__(
        self,
        sim: Simulator,
        roster: Roster,
        seating: Tensor,
        seeds: Tensor,
        generator: torch.Generator | None = None,
    ) -> None:
        """Given the `generator` that all its players draw from, it may replay ticks as a graph."""
        self.sim = sim
        self.seated: Integers = torch.stack([seating, seating]).numpy()
        """On the host, between rollouts: the present seating, and that of each match's successor."""
        self._seated = torch.from_numpy(self.seated).to(sim.device)
        self.seating, self._upcoming = self._seated
        self.seeds = seeds.to(sim.device, copy=True)
        self._assignment = Assignment(roster, self.seating)
        self._generator = generator if generator and generator.device.type == sim.device.type else None
        self.graph = Graphed(self._play_on, self._generator)
        self._stretch = Graphed(self._play_a_stretch, self._generator)
        self._most_ended = sim.matches
        sim.restart(torch.ones_like(sim.over), self.seeds)

    def seat(self, upcoming: Integers, at_once: bool = False) -> None:
        """For each match's successor or, `at_once`, for the matches in progress too."""
        self.seated[0 if at_once else 1 :] = upcoming
        upload(self.seated, self._seated)

    def gather_players(self, keep_layout: bool = False) -> None:
        """Call before the first tick."""
        self._assignment.gather(self.seated, keep_layout)
        self.sim.keep_history(self._assignment.needs_history)

    def tick(self) -> None:
        self._assignment.play_tick(self.sim)

    def advance(self) -> None:
        """One tick or, where they can be replayed as a graph, several."""
        if self._stretch.records and self._is_graph_safe():
            self._stretch(self._assignment.layout)
        else:
            self.tick()

    def _play_a_stretch(self) -> list[Tensor]:
        for _ in range(TICKS_A_GRAPH):
            self.tick()
        return []

    def _is_graph_safe(self) -> bool:
        return all(player.graph_safe for player, _ in self._assignment.parts)

    def roll_out(self, ticks: int, deadline: float = math.inf) -> Results:
        """Play on, starting a new match on a new seed wherever one ends. Returns those that ended.

        On the CPU, nobody moves on the ticks left at the `deadline`.
        """
        self.gather_players(keep_layout=not on_host(self.sim.device))
        timed = on_host(self.sim.device) or any(player.is_slow for player, _ in self._assignment.parts)
        self._ticks, self._deadline = ticks, deadline if timed else math.inf
        if not self._is_graph_safe():
            return self._ended(self._play_on())
        return self._ended(self.graph((ticks, self._assignment.layout)))

    @torch.no_grad()
    def _play_on(self) -> list[Tensor]:
        sim, log, (holders, next_holders) = self.sim, list[list[Tensor]](), self._assignment.holders
        for player, _ in self._assignment.parts:
            player.before_rollout()
        sim.expect(self.seeds + sim.matches)
        for _ in range(self._ticks):
            if log and time.monotonic() > self._deadline:
                self._stand_still()
                continue
            self.tick()
            log.append(self._standing())
            over = sim.over.clone()
            self.seeds += over * sim.matches
            torch.where(over[:, None], self._upcoming, self.seating, out=self.seating)
            torch.where(over[:, None], next_holders, holders, out=holders)
            sim.restart(over, self.seeds)
        for player, _ in self._assignment.parts:
            player.after_rollout()
        return [torch.cat(column) for column in zip(*log, strict=True)]

    def _stand_still(self) -> None:
        self.sim.rewards.zero_()
        for player, rows in self._assignment.parts:
            player.act(self.sim, rows, torch.zeros_like(rows, dtype=torch.bool))
            player.after_tick(self.sim, rows)

    def results(self) -> Results:
        """The matches that are over."""
        return self._ended(self._standing())

    def close(self) -> None:
        self._assignment.close()
        self.sim.close()

    def save(self) -> dict[str, Tensor]:
        matches = self.sim.save()
        notes = under("notes", self.sim.notes) if matches else {}
        return {"seating": self.seating, "upcoming": self._upcoming, "seeds": self.seeds, **matches, **notes}

    def restore(self, saved: Mapping[str, Tensor]) -> bool:
        """False if the matches in progress had to start again."""
        self.seated[0] = saved["seating"].numpy()
        self.seat(saved["upcoming"].numpy())
        self.seeds.copy_(saved["seeds"])
        self.sim.restart(torch.ones_like(self.sim.over), self.seeds)
        restored = self.sim.restore(saved)
        if restored:
            self.sim.notes = within("notes", saved)
        return restored

    def _standing(self) -> list[Tensor]:
        sim = self.sim
        of_matches = sim.finished_naturally(), sim.seeds, sim.ticks
        parts = *of_matches, self.seating, sim.outcomes, sim.returns, *sim.metrics.values()
        return [part.clone() for part in parts]

    def _ended(self, standing: Sequence[Tensor]) -> Results:
        flags, *columns = standing
        if on_host(flags.device):
            places = flags.nonzero().flatten()
            ended = [column[places] for column in columns]
        else:
            ended = self._fetch(flags, columns)
            self.sim.raise_if_failed()
        seeds, ticks, seating, *numbers = ended
        by_seat = torch.stack([part.double() for part in numbers], dim=-1).numpy()
        outcomes, returns, metrics = by_seat[..., 0], by_seat[..., 1], by_seat[..., 2:]
        return Results(seeds.numpy(), ticks.long().numpy(), seating.numpy(), outcomes, returns, metrics)

    def _fetch(self, flags: Tensor, columns: Sequence[Tensor]) -> list[Tensor]:
        """The flagged rows, and the seating. It guesses how many there are, so that it usually waits once."""
        places = flagged_first(flags)[: self._most_ended]
        total, seating, *rows = to_host([flags.sum(), self.seating, *(column[places] for column in columns)])
        self.seated[0], count = seating.numpy(), int(total)
        self._most_ended = max(self._most_ended, 2 * count)
        return [part[:count] for part in rows] if count <= len(places) else self._fetch(flags, columns)
