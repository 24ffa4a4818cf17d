"""The viewer: frames a second and seeking on level 4 rail, and listing 5,000 replays.

xvfb-run -s "-screen 0 1400x900x24" python benchmarks/viewer.py [PLAYER]    # or on a real display
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from machine import arena_json, describe

from arena.viewer.library import find_replays
from arena.viewer.playback import Playback
from arena.viewer.window import Window

LISTED = 5000


def play_and_seek(folder: Path) -> None:
    began = time.perf_counter()
    window = Window(Playback(find_replays(folder)))
    window.draw()
    playback, frames, seeks = window.playback, [], []
    print(f"{playback.ticks} ticks of level 4 rail open in {1000 * (time.perf_counter() - began):.0f} ms")
    while playback.tick < playback.ticks:  # at the pace of 60 frames a second, but without waiting
        began = time.perf_counter()
        window.draw()
        window.screen.show(None, 0)
        playback.advance(1 / 60)
        frames.append(time.perf_counter() - began)
    for position in np.random.default_rng(0).uniform(0, playback.ticks, 200):
        began = time.perf_counter()
        playback.seek(position)
        window.draw()
        window.screen.show(None, 0)
        seeks.append(time.perf_counter() - began)
    late = np.mean(np.array(frames) > 1 / 60)
    slow = 1000 * np.quantile(frames, 0.99)
    print(f"{1 / np.mean(frames):.0f} frames/s; 99% take under {slow:.1f} ms; {late:.1%} miss 60/s")
    print(f"a seek takes {1000 * np.median(seeks):.1f} ms, and at most {1000 * max(seeks):.1f}")
    window.screen.close()


def list_many(source: Path, folder: Path) -> None:
    originals = sorted(source.iterdir())
    folder.mkdir()
    for number in range(LISTED):
        shutil.copy(originals[number % len(originals)], folder / f"{number}.replay")
    began = time.perf_counter()
    window = Window(Playback(find_replays(folder)))
    window.draw()
    seconds = time.perf_counter() - began
    print(f"{len(window.playback.entries):,} replays of {source.name} are listed in {seconds:.2f} s")
    window.screen.close()


def main() -> None:
    print(describe())
    with tempfile.TemporaryDirectory() as scratch:
        folder, player = Path(scratch), next(iter(sys.argv[1:]), "bot:planner")
        arena_json(
            "match",
            "rail",
            player,
            "--option",
            "level=4",
            "--matches",
            1,
            "--record",
            folder / "rail",
            folder=Path(),
        )
        arena_json("match", "tron", "bot:flood", "bot:hugger", "--record", "tron", folder=folder)
        play_and_seek(folder / "rail")
        for game in ("tron", "rail"):
            list_many(folder / game, folder / f"many-{game}")


if __name__ == "__main__":
    main()
