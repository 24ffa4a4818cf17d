"""Following one match of a simulator, to make its replay."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from arena.draw.frames import Opinion, Shown
from arena.matches.replay import REPLAY_FORMAT, Footage, Header, Participant, Replay
from arena.schema import plain
from arena.sim.simulator import Simulator


class Recording:
    def __init__(self, sim: Simulator, match: int) -> None:
        self._sim, self._match = sim, match
        self._shape_numbers: dict[tuple[str, Shown], int] = {}
        seats = range(len(sim.spec.seats) * sim.spec.draws_seats)
        self._frames: dict[int | None, list[list[int]]] = {viewer: [] for viewer in (None, *seats)}
        self._actions: list[list[Any]] = []
        self._rewards: list[list[float]] = []
        self._opinions: list[tuple[int, int, Opinion]] = []
        self._look()

    def add_tick(self, drawn: bool = True) -> None:
        """One that is not `drawn` shows the picture before it."""
        sim, match = self._sim, self._match
        played = zip(sim.spec.seats, sim.actions[match].tolist(), self._acting, self._resigned(), strict=True)
        actions = [
            plain(sim.spec.actions(seat.role).decode(numbers)) if acted and not resigned else None
            for seat, numbers, acted, resigned in played
        ]
        self._actions.append(actions)
        for seat in range(seats := len(sim.spec.seats)):
            if opinion := sim.opinions.pop(match * seats + seat, None):
                self._opinions.append((len(self._rewards), seat, opinion))
        self._rewards.append(sim.rewards[match].tolist())
        self._look(drawn)

    def rewind(self, ticks: int) -> None:
        """Keep only so many, once the simulator has been taken back to that point."""
        del self._actions[ticks:], self._rewards[ticks:]
        for frames in self._frames.values():
            del frames[ticks:]
        self._opinions = [opinion for opinion in self._opinions if opinion[0] < ticks]
        self._look()

    def header(self, names: Sequence[str], ratings: Sequence[float | None] | None = None) -> Header:
        """The match as it stands, with each seat's player named and perhaps rated."""
        sim, spec = self._sim, self._sim.spec
        participants = [
            Participant(
                name=names[index],
                elo=ratings[index] if ratings else None,
                seat=seat.name,
                role=seat.role,
                team=spec.teams[index],
                outcome=0 if spec.general_sum else float(sim.outcomes[self._match, index]),
                total_reward=float(sim.returns[self._match, index]),
                forfeited=self._resigned()[index],
            )
            for index, seat in enumerate(spec.seats)
        ]
        return Header(
            format=REPLAY_FORMAT,
            game=spec.id,
            options=spec.options,
            seed=int(sim.seeds[self._match]),
            recorded=datetime.now(UTC),
            ticks=len(self._actions),
            players=participants,
            canvas=spec.canvas,
            general_sum=spec.general_sum,
            ticks_per_second=spec.ticks_per_second,
        )

    def replay(
        self, names: Sequence[str], ratings: Sequence[float | None] | None = None, run: str | None = None
    ) -> Replay:
        shapes = [(kind, *shape) for kind, shape in self._shape_numbers]
        footage = {
            "actions": self._actions,
            "rewards": self._rewards,
            "shapes": shapes,
            "frames": self._frames[None],
            "seat_frames": list(self._frames.values())[1:],
            "opinions": self._opinions,
        }
        header = self.header(names, ratings).model_copy(update={"run": run})
        return Replay(header, Footage.parse(footage, f"{self._sim.spec.id}'s drawing"))

    def _resigned(self) -> list[bool]:
        return self._sim.resigned[self._match].tolist()

    def _look(self, drawn: bool = True) -> None:
        self.over = bool(self._sim.over[self._match])
        numbers = self._shape_numbers
        for viewer, frames in self._frames.items():
            if drawn or self.over:
                keys = ((type(each).__name__.lower(), each) for each in self._sim.shapes(self._match, viewer))
                frames.append([numbers.setdefault(key, len(numbers)) for key in keys])
            else:
                frames.append(frames[-1])
        self._acting: list[bool] = self._sim.acting[self._match].tolist()
