"""Playing a fixed list of matches to their ends."""

import itertools
import math
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import replace
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from arena.errors import OutOfTime
from arena.matches.assignment import Roster
from arena.matches.recording import Recording
from arena.matches.results import Integers, Results
from arena.matches.runner import Runner
from arena.players.player import Player
from arena.sim.factory import make_simulator
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec

SHARES_OF_DRAWING = 12  # each such share of the time that goes on drawing halves the frames that follow


class Observer(Protocol):
    def tick(self, sim: Simulator, matches: Integers, seating: Integers) -> AbstractContextManager[None]:
        """It surrounds each tick on which the players move. `matches` are their numbers in the series."""


def play_series(
    spec: GameSpec,
    device: torch.device,
    roster: Roster,
    seating: Integers,
    seeds: Integers,
    watch: Collection[int] = (),
    recorded: Callable[[int, Recording], None] = lambda index, recording: None,
    hash_actions: bool = False,
    opening: int = 0,
    seconds: float = math.inf,
    observer: Observer | None = None,
    generator: torch.Generator | None = None,
) -> Results:
    """Every match counts, so short ones are not favoured. Those in `watch` are handed to `recorded`.

    With `hash_actions`, each result has a hash of its moves, to detect repeated matches. The first
    `opening` ticks are played at random, alike on each seed whoever is seated. Given the `generator` that the
    players draw from, ticks that nobody watches may be replayed as a graph.
    """
    # A runner keeps tables by player number, so it is given small ones.
    numbers, renumbered = np.unique(seating, return_inverse=True)
    players, renumbered = list(map(roster, numbers.tolist())), renumbered.reshape(seating.shape)
    batches = list(_batches(spec, players, renumbered))
    parts, plays, deadline, drawing = [], [], time.monotonic() + seconds, 0.0
    with ExitStack() as stack:
        for player in players:
            stack.enter_context(player.kept_ready())
        for batch in batches:
            if time.monotonic() >= deadline:
                raise OutOfTime
            filmed = {index: match for match, index in enumerate(batch.tolist()) if index in watch}
            sim = make_simulator(spec, len(batch), device, list(filmed.values()))
            sim.deadline = deadline
            its_seating, its_seeds = torch.from_numpy(renumbered[batch]), torch.from_numpy(seeds[batch])
            runner = Runner(sim, players.__getitem__, its_seating, its_seeds, generator)
            runner.gather_players()
            plays.append(torch.zeros(sim.matches, dtype=torch.float64, device=device))
            with closing(runner):
                recordings = {index: Recording(sim, match) for index, match in filmed.items()}
                for tick in itertools.count():
                    for index in [index for index, recording in recordings.items() if recording.over]:
                        recorded(index, recordings.pop(index))
                    if sim.over.all():
                        break
                    sim.raise_if_failed()
                    sim.keep_to_deadline()
                    moving = sim.acting.clone() if hash_actions else None
                    if tick < opening:
                        _move_at_random(sim)
                    elif not (recordings or observer or hash_actions):
                        runner.advance()
                    else:
                        with observer.tick(sim, batch, seating[batch]) if observer else nullcontext():
                            runner.tick()
                    if moving is not None:
                        plays[-1] += _action_hash(sim, moving)
                    began = time.monotonic()
                    for recording in recordings.values():
                        recording.add_tick(drawn=tick % 2 ** int(SHARES_OF_DRAWING * drawing / seconds) == 0)
                    drawing += time.monotonic() - began
            parts.append(runner.results())
    results = replace(Results.joined(parts), plays=torch.cat(plays).cpu().numpy() if hash_actions else None)
    return replace(results.take(np.concatenate(batches).argsort()), seating=seating.copy())


def _batches(spec: GameSpec, players: Sequence[Player], seating: Integers) -> Iterator[Integers]:
    """The matches to play at once. A slow player holds up only those that it is in."""
    most = np.array([min(player.most_matches, spec.most_matches) for player in players])
    limits = most[seating].min(1)
    for limit in np.unique(limits)[::-1].tolist():
        matches = np.flatnonzero(limits == limit)
        yield from np.split(matches, range(limit, len(matches), limit))


def _move_at_random(sim: Simulator) -> None:
    rows = torch.arange(sim.acting.numel(), device=sim.device)
    acting = sim.acting.take(rows)
    sim.submit(rows, acting, sim.bot_actions("random", rows, acting))
    sim.step()


def _action_hash(sim: Simulator, moved: Tensor) -> Tensor:
    """(matches,): this tick's actions, each weighed by when and where it was played."""
    places = torch.arange(sim.actions[0].numel(), dtype=torch.float64, device=sim.device)
    weights = (places.view_as(sim.actions[0]) * math.e + sim.ticks[:, None, None]).sin()
    return (weights * sim.actions * moved[..., None]).sum((1, 2))
