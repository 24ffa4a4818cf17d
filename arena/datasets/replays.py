"""Replays as a data set. Each is played again from its seed and its actions, so any view can be taken."""

from contextlib import closing
from pathlib import Path

import numpy as np

from arena.datasets.writer import DatasetWriter
from arena.errors import InputError
from arena.matches.reenactment import Reenactment
from arena.matches.replay import PEOPLE, SUFFIX, Replay, read_header
from arena.sim.catalogue import split_id
from arena.sim.spec import GameSpec


def dataset_from_replays(source: Path, spec: GameSpec, role: str, view: str, out: Path) -> None:
    """A replay, or a folder's of this game and these options. If people play in any, only they count."""
    paths = sorted(source.rglob(f"*{SUFFIX}")) if source.is_dir() else [source]
    found, game = {path: read_header(path) for path in paths}, split_id(spec.id)[0]
    of_the_game = {path: each for path, each in found.items() if split_id(each.game)[0] == game}
    # An option that the game has gained since counts as recorded at its default.
    defaults = {key: value for key, value in spec.options.items() if key not in spec.changed_options}
    headers = {path: each for path, each in of_the_game.items() if defaults | each.options == spec.options}
    if not headers:
        other = next((f" One has {each.options}." for each in of_the_game.values()), "")
        raise InputError(f"{source} has no replay of {spec.id} with the options {spec.options}.{other:.200}")
    names = list(dict.fromkeys(player.name for header in headers.values() for player in header.players))
    teachers = set(names) & set(PEOPLE) or set(names)

    with closing(DatasetWriter(out, spec, {role: view}, names)) as writer:
        for number, (path, header) in enumerate(headers.items()):
            seats = [seat for seat, player in enumerate(header.players) if player.name in teachers]
            seating = np.array([[names.index(player.name) for player in header.players]])
            with closing(Reenactment(Replay.load(path), spec)) as again:
                while again.choose():
                    with writer.tick(again.sim, np.array([number]), seating, seats):
                        again.step()
                if not again.was_alike():
                    raise InputError(f"{path} does not play out as it did: {spec.id} has changed since.")
        writer.finish()
