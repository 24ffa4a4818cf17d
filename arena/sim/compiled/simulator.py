"""The simulator over compiled rules. All its tensors but `actions` are windows onto the match records."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arena.game import Match, Shape
from arena.sim.compiled.backends import Cpu, KernelCall, RulesBackend
from arena.sim.compiled.driver import Body
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.compiled.views import ViewMemory
from arena.sim.simulator import Parts, Simulator, torch_dtype
from arena.sim.spaces import nested, one_of, with_mask


def field_of(words: Tensor, record: Any, name: str) -> Tensor:
    """A window onto that field, in rows of 64-bit words that each hold one `record`."""
    dtype, offset = record.fields[name][:2]
    columns = words.view(torch.uint8)[:, offset : offset + dtype.itemsize]
    return columns.view(torch_dtype(dtype.base)).view(len(words), *dtype.shape)


def parts_of(rows: Tensor, memory: ViewMemory) -> Parts:
    """Windows onto rows of observations, one for each leaf."""
    if memory.record is None:
        return (rows,)
    return tuple(
        field_of(rows, memory.record, leaf.path[0]).view(torch_dtype(leaf.dtype)) for leaf in memory.leaves
    )


class CompiledSimulator(Simulator):
    spec: CompiledSpec

    def __init__(
        self,
        spec: CompiledSpec,
        matches: int,
        device: torch.device,
        backend: RulesBackend,
        filmed: Collection[int],
    ) -> None:
        super().__init__(spec, matches, device, filmed)
        self.backend = backend
        self._seats = len(spec.seats)

        self._words = self._zeros(matches, spec.dtype.itemsize // 8, dtype=torch.int64)
        played = self._field("action").view(matches, self._seats, -1)
        self.actions = self._zeros(*played.shape, dtype=played.dtype)
        self.resigned = self._field("resigned").view(torch.bool)
        self.acting = self._field("acting").view(torch.bool)
        self.done = self._field("done").view(torch.bool)
        self.rewards = self._field("reward")
        self.returns = self._field("total")
        self.outcomes = self._field("outcome")
        self.seeds = self._field("seed")
        self.draws = self._field("draws")
        self.ticks = self._field("tick")
        self.over = self._field("over").view(torch.bool)
        self.timed_out = self._field("timed_out").view(torch.bool)
        self.metrics = {
            name: self._field(name).view(matches, -1).expand(-1, self._seats) for name in spec.metrics
        }
        self._legal = self._field("legal")
        self.over.fill_(True)

        tables = torch.from_numpy(spec.tables.view(np.int64)).to(device)
        self.tables = backend.records(tables, spec.tables.dtype)
        self._shared = backend.records(self._words, spec.dtype), self.tables
        self._which = self._zeros(matches, dtype=torch.bool)
        self._seeds = self._zeros(matches, dtype=torch.int64)
        self._slots = self._zeros(matches, self._seats, dtype=torch.int32)
        self._counting = torch.arange(matches * self._seats, dtype=torch.int32, device=device)
        self._restart = self._launcher(spec.restart, self._words, self._which, self._seeds)
        self._advance = self._launcher(spec.step_with_chosen, self.actions)
        self._queries: dict[Body, tuple[KernelCall, Tensor]] = {}

    def _begin(self, which: Tensor, seeds: Tensor) -> None:
        self._which.copy_(which)
        self._seeds.copy_(seeds)
        self._restart()

    def _step(self) -> None:
        self._advance()

    def observe(self, view: str, rows: Tensor, wanted: Tensor) -> Parts:
        return self._observed(self.spec.observe[view], self.spec.memory[view], rows, wanted)

    def state(self) -> Parts:
        rows = self._counting[:: self._seats].long()
        return self._observed(
            self.spec.observe_state, self.spec.state_memory, rows, torch.ones_like(self.over)
        )

    def _observed(self, body: Body, memory: ViewMemory, rows: Tensor, wanted: Tensor) -> Parts:
        return parts_of(
            self._query(body, memory.shape, memory.dtype, rows, wanted, memory.for_a_kernel), memory
        )

    def as_the_env_shows(self, view: str, rows: Tensor) -> list[tuple[Any, Any]]:
        seen, masks = self._on_the_host(view, rows)
        flags = (self.spec.actions(self.spec.seats[row % self._seats].role).flags for row in rows.tolist())
        return [
            (with_mask(one_of(seen, place), masks[place, :count]), {}) for place, count in enumerate(flags)
        ]

    def batch_as_the_env_shows(self, view: str, rows: Tensor) -> Any:
        seen, masks = self._on_the_host(view, rows)
        return with_mask(
            seen, masks[:, : self.spec.actions(self.spec.seats[int(rows[0]) % self._seats].role).flags]
        )

    def _on_the_host(self, view: str, rows: Tensor) -> tuple[Any, NDArray[np.int8]]:
        """Copies of the observations, in their space's structure, and of the masks."""
        parts = self.observe(view, rows, torch.ones_like(rows, dtype=torch.bool))
        seen = nested(
            self.spec.rules.views[view].space, (part.to("cpu", copy=True).numpy() for part in parts)
        )
        return seen, self.legal(rows).cpu().numpy().astype(np.int8)

    def legal(self, rows: Tensor) -> Tensor:
        return self._legal.flatten(0, 1).index_select(0, rows) != 0

    def bot_actions(self, bot: str, rows: Tensor, wanted: Tensor) -> Tensor:
        kind = self.spec.dtype["action"].base
        return self._query(self.spec.consult[bot], self.actions.shape[2:], kind, rows, wanted)

    def record(self, match: int) -> Match:
        return self._words[match].cpu().numpy().view((np.record, self.spec.dtype))[0]

    def words(self, matches: NDArray[np.int64]) -> NDArray[np.int64]:
        """Copies of those matches' records, on the host, as rows of 64-bit words."""
        return self._words[torch.from_numpy(matches).to(self.device)].cpu().numpy()

    def copy_records(self) -> NDArray[Any]:
        """Of every match, on the host."""
        return self.spec.records(self.words(np.arange(self.matches)))

    def own_fields(self) -> dict[str, NDArray[Any]]:
        records = self.copy_records()
        return {name: records[name] for name in self.spec.rules.fields}

    def take_words(self, words: NDArray[np.int64]) -> None:
        """The reverse, for every match."""
        self._words.copy_(torch.from_numpy(words))

    def take_resampled(self, other: CompiledSimulator, seat: int, round_number: int) -> None:
        """The other's matches, dealt again for that seat. Each round has seeds of its own."""
        self._words.copy_(other._words)
        self.resample(seat, (round_number + 1) * self.matches + torch.arange(self.matches))

    def resample(self, seat: int, seeds: Tensor) -> None:
        """Give every match a new seed, and deal again what that seat cannot know."""
        assert self.spec.resample is not None
        self.seeds.copy_(seeds)
        self._launcher(self.spec.resample, torch.tensor([seat], device=self.device))()

    def shapes(self, match: int, seat: int | None = None) -> list[Shape]:
        return self.spec.shapes(self.record(match), seat)

    def save(self) -> dict[str, Tensor]:
        """Without the zeros that all the records end in, such as the scratch space of a view not in use."""
        width = len(np.trim_zeros(self._words.any(0).cpu().numpy(), "b"))
        return {self._layout(self.spec.dtype): self._words[:, :width].clone()}

    def restore(self, saved: Mapping[str, Tensor]) -> bool:
        """Fields that the game has added since, at the end of its record, start as zeros."""
        dtype = self.spec.dtype
        fields = [(name, dtype[name]) for name in dtype.names or ()]
        for count in range(len(fields), 0, -1):
            if (words := saved.get(self._layout(np.dtype(fields[:count], align=True)))) is not None:
                self._words.zero_()[:, : words.shape[1]] = words
                return True
        return False

    def _layout(self, dtype: np.dtype[Any]) -> str:
        return hashlib.sha256(repr((self.matches, dtype.descr)).encode()).hexdigest()[:16]

    def _query(
        self,
        body: Body,
        shape: tuple[int, ...],
        dtype: Any,
        rows: Tensor,
        wanted: Tensor,
        as_out: Callable[[Any], Any] = lambda out: out,
    ) -> Tensor:
        """Run a view or a bot for the wanted rows. Each compiles when it is first needed."""
        if body not in self._queries:
            out = self._zeros(self.matches * self._seats, *shape, dtype=torch_dtype(dtype))
            self._queries[body] = self._launcher(body, self._slots, as_out(self.backend.share(out))), out
        launch, out = self._queries[body]
        answers = self._deal_slots(rows, wanted, out)
        self._timed(launch)
        return answers

    def _deal_slots(self, rows: Tensor, wanted: Tensor, out: Tensor) -> Tensor:
        """Give each wanted row its place in the part of `out` that is returned, which is wiped."""
        self._slots.fill_(-1).put_(rows, torch.where(wanted, self._counting[: len(rows)], -1))
        return out[: len(rows)].zero_()

    def _launcher(self, body: Body, *arrays: Any) -> KernelCall:
        shared = (self.backend.share(each) if isinstance(each, Tensor) else each for each in arrays)
        if self.spec.threads > 1 and isinstance(self.backend, Cpu):
            return self.backend.shared_launcher(body, (*self._shared, *shared), self.spec.threads)
        return self.backend.launcher(body, *self._shared, *shared)

    def _field(self, name: str) -> Tensor:
        return field_of(self._words, self.spec.dtype, name)

    def _zeros(self, *shape: int, dtype: torch.dtype) -> Tensor:
        return torch.zeros(shape, dtype=dtype, device=self.device)


class DeviceSimulator(CompiledSimulator):
    """A GPU's tick lasts as long as its slowest match, and making a map can take a thousand steps' time.

    So each match's successor is begun ahead, all in one launch, and a restart only copies it.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._successors: tuple[Tensor, Tensor, KernelCall] | None = None

    @property
    def records(self) -> Tensor:
        """(matches, words)"""
        return self._words

    def raise_if_failed(self) -> None:
        self.backend.raise_if_failed()

    def expect(self, seeds: Tensor) -> None:
        if self._successors is None:
            words = torch.zeros_like(self._words)
            shared = map(self.backend.share, (words, self._which, self._seeds))
            matches = self.backend.records(words, self.spec.dtype)
            launch = self.backend.launcher(self.spec.restart, matches, self.tables, *shared)
            self._successors = words, torch.full_like(seeds, -1), launch
        _, expected, launch = self._successors
        torch.ne(seeds, expected, out=self._which)
        self._seeds.copy_(expected.copy_(seeds))
        launch()

    def _begin(self, which: Tensor, seeds: Tensor) -> None:
        if self._successors:
            words, expected, _ = self._successors
            ready = which & (seeds == expected)
            which, seeds = which & ~ready, seeds.clone()  # both may be windows onto the records
            torch.where(ready[:, None], words, self._words, out=self._words)
        super()._begin(which, seeds)


class HostSimulator(CompiledSimulator):
    """On the CPU, NumPy picks rows out of the records several times as fast as torch."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._actions, masks = self.actions.flatten(0, 1).numpy(), self._legal
        starts = np.arange(self.matches)[:, None] * masks.stride(0) + int(masks.storage_offset())
        self._mask_places = (starts + np.arange(masks[0].numel())).reshape(-1, masks.shape[2])
        """(rows, flags): where they lie among the records' bytes."""
        self._flat_slots = self._slots.numpy().ravel()
        self._bytes = self._words.view(torch.bool).view(-1).numpy()

    def arrays(self) -> tuple[NDArray[Any], ...]:
        """The matches, the tables, and the matches as words: what a kernel of its own would start with."""
        return *self._shared, self._words.numpy()

    def submit(self, rows: Tensor, wanted: Tensor, actions: Tensor) -> None:
        (places,), chosen = wanted.numpy().nonzero(), actions.numpy(force=not actions.is_cpu)
        self._actions[rows.numpy()[places], : chosen.shape[1]] = chosen.take(places, 0)

    def legal(self, rows: Tensor) -> Tensor:
        return torch.from_numpy(self._bytes.take(self._mask_places.take(rows.numpy(), 0)))

    def _deal_slots(self, rows: Tensor, wanted: Tensor, out: Tensor) -> Tensor:
        flags = wanted.numpy()
        (places,), answers = flags.nonzero(), out.numpy()[: len(flags)]
        self._flat_slots.fill(-1)
        self._flat_slots[rows.numpy()[places]] = places
        answers.fill(0)
        return torch.from_numpy(answers)
