"""What to type after a run."""

from __future__ import annotations

import itertools
import shutil
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from arena.terminal import complain

if TYPE_CHECKING:
    from arena.league.launch import Launch
    from arena.league.progress import TrainingResult
    from arena.runs.folder import Run


def resumption(launch: Launch) -> list[object]:
    from arena.sim.catalogue import names_code

    game = launch.plan.config.game.id
    words = ["arena", "league", "--resume", launch.folder().path, *["--game", game] * names_code(game)]
    return [*words, *_code(launch.plan.training_code)]


def next_steps(launch: Launch, ladder: TrainingResult) -> list[list[object]]:
    from arena.sim.catalogue import installed_games, names_code, split_id
    from arena.sim.compiled.spec import CompiledSpec

    config, spec, run = launch.plan.config, launch.plan.spec, launch.folder()
    game = split_id(spec.id)[0] if config.game.id in installed_games() else config.game.id
    rival = next((player.name for player in ladder.players if player.kind == "bot"), "bot:random")
    twice_the_time = f"{round(2 * ladder.seconds)}s"
    longer = ["--steps", 2 * ladder.steps] if config.run.steps else ["--time", twice_the_time]
    playable = spec.controls is not None or not spec.actions(spec.roles[0]).continuous
    code, rules = _code(launch.plan.code), ["--game", game] * names_code(game)
    can_leave = isinstance(spec, CompiledSpec) and not code
    page: list[object] = ["arena", "export", run.path, *rules, "--html", f"{run.path.name or 'game'}.html"]
    play: list[object] = ["arena", "play", run.path, *rules, *code]
    return [
        ["arena", "watch", _copy_highlights(run)],
        *([play] if playable else []),
        *([page] if can_leave else []),
        ["arena", "report", run.path, *(rules if can_leave else [])],
        ["arena", "ladder", run.path],
        ["arena", "match", game, run.path, rival, *code],
        [*resumption(launch), *["--set", "run.stop_at={}"] * bool(ladder.reached), *longer],
        ["tensorboard", "--logdir", run.tensorboard],
    ]


def _code(references: Sequence[str]) -> list[str]:
    return [word for reference in references for word in ("--code", reference)]


def _copy_highlights(run: Run) -> Path:
    """Copy the final's replays to `replays/`, and say where to watch them."""
    from arena.viewer.library import HIGHLIGHTS

    rounds = run.replays_by_round()
    try:
        folder = _own_folder(run, HIGHLIGHTS)
        for path in rounds[max(rounds)] if rounds else ():
            if not (folder / path.name).exists():
                shutil.copy(path, folder)
    except OSError as error:
        complain(f"The highlights stay in the run: cannot write in {HIGHLIGHTS}: {error.strerror}.")
        return run.path
    return HIGHLIGHTS


def _own_folder(run: Run, parent: Path) -> Path:
    """The first of `NAME`, `NAME (2)` and so on that is new, or that has this run's mark."""
    name, place = run.path.resolve().name, zlib.crc32(bytes(run.path.resolve()))
    mark = f".run-{run.database.facts().id}-{place:08x}"  # a copy of a run has the same id
    parent.mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = parent / (name if number == 1 else f"{name} ({number})")
        with suppress(FileExistsError):
            folder.mkdir()
            (folder / mark).touch()
        if (folder / mark).exists():
            break
    return folder
