"""One start, played by a learner's successive snapshots."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from arena.errors import InputError
from arena.forms.source import PlayOptions
from arena.forms.table import resolve_player
from arena.matches.recording import Recording
from arena.matches.replay import replay_name
from arena.matches.seeds import Purpose, draw_seed, stream
from arena.matches.series import play_series
from arena.players.player import Player
from arena.runs.folder import Run
from arena.runs.ladder import ANCHOR, zeros
from arena.sim.devices import CPU
from arena.sim.spec import GameSpec

MOST = 9


def film_generations(run: Run, spec: GameSpec, seed: int, code: Sequence[str], folder: Path) -> None:
    """Each holds its role's seats on the first team, against the best bot. Champions hold any other seats.

    The earliest is written last, so that it is listed first.
    """
    ledger = run.database.ledger()
    members, zero = ledger.members, zeros(ledger) if ledger.members else {}
    champions = [ledger.champion(role) for role in spec.roles]
    if None in champions:
        raise InputError(f"{run.path} has no snapshots yet.")
    leader = members[champions[0] or 0]
    line = [number for number, member in enumerate(members) if member.learner == leader.learner]
    chosen = [line[place] for place in np.unique(np.linspace(0, len(line) - 1, MOST).round().astype(int))]
    bots = [n for n in ledger.order if members[n].kind == "bot" and members[n].name != ANCHOR]

    def holder(seat: int, generation: int) -> int:
        role, at_home = spec.seats[seat].role, spec.teams[seat] == spec.teams[0]
        if at_home and role == leader.role:
            return generation
        rivals = [] if at_home else [number for number in bots if members[number].role == role]
        return rivals[0] if rivals else champions[spec.role_numbers[seat]] or 0

    random = stream(seed, Purpose.EVALUATION)
    play_options = PlayOptions(torch.Generator().manual_seed(draw_seed(random)), code=code)
    players: dict[int, Player] = {}
    seating = np.array([[holder(seat, member) for seat in range(len(spec.seats))] for member in chosen])
    for number in np.unique(seating).tolist():
        member = members[number]
        text = member.name if member.kind == "bot" else str(run.policy_file(member.name))
        players[number] = resolve_player(text, spec, member.role, play_options)
    films: dict[int, Recording] = {}
    seeds = np.full(len(chosen), draw_seed(random))
    play_series(spec, CPU, players.__getitem__, seating, seeds, range(len(chosen)), films.__setitem__)
    for index in reversed(range(len(chosen))):
        names = [members[number].name for number in seating[index]]
        ratings = [float(ledger.fit.elo[number]) - zero[members[number].role] for number in seating[index]]
        films[index].replay(names, ratings).save(folder / replay_name(len(chosen) - index, names))
