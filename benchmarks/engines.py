"""The Go example against GNU Go: its legal moves, a long series, and `arena engine` under a referee.

python benchmarks/engines.py legal             # 1,000 random games on 7×7
python benchmarks/engines.py series            # 200 matches, counting processes
python benchmarks/engines.py referee TWOGTP    # the Perl script in GNU Go's interface/gtp_examples
"""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from machine import describe

import arena

GO = f"{Path(__file__).resolve().parents[1]}/examples/go.py:go"
GNU_GO = [shutil.which("gnugo") or "/usr/games/gnugo", "--mode", "gtp", "--level", "1", "--chinese-rules"]
RIVAL = shlex.join([*GNU_GO, "--positional-superko", "--capture-all-dead"])
ARENA = [sys.executable, "-m", "arena"]
SIZE, GAMES, MATCHES = 7, 1000, 200


def legal() -> None:
    """GNU Go has simple ko here. A move that only it allows must repeat a position on its own board."""
    env, counts = arena.make(GO, api="aec", size=SIZE), Counter[str]()
    names = [f"{column}{row}" for row in range(SIZE, 0, -1) for column in "ABCDEFGHJ"[:SIZE]] + ["pass"]
    with subprocess.Popen(GNU_GO, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as gnu_go:

        def ask(command: str) -> frozenset[str]:
            print(command, file=gnu_go.stdin, flush=True)
            sign, *words = "".join(iter(gnu_go.stdout.readline, "\n")).split()
            assert sign == "=", (command, words)
            return frozenset(words)

        def position() -> tuple[frozenset[str], ...]:
            return ask("list_stones black"), ask("list_stones white")

        ask(f"boardsize {SIZE}")
        for seed in range(GAMES):
            env.reset(seed=seed)
            ask("clear_board")
            random, positions = np.random.default_rng(seed), {position()}
            while not any(env.terminations.values()):
                colour, (actions,) = env.agent_selection, env.last()[0]["action_mask"].nonzero()
                ours, theirs = {names[action] for action in actions[:-1]}, ask(f"all_legal {colour}")
                counts.update({"positions": 1, "legal only here": len(ours - theirs)})
                for move in theirs - ours:
                    ask(f"play {colour} {move}")
                    counts["barred by superko" if position() in positions else "legal only there"] += 1
                    ask("undo")
                action = int(random.choice(actions))
                env.step(action)
                ask(f"play {colour} {names[action]}")
                positions.add(position())
    print(f"{GAMES:,} games: { ({'legal only there': 0} | counts) }")


def series() -> None:
    words = ["match", GO, "bot:capturer", f"cmd:{RIVAL}", f"--matches={MATCHES}", f"--option=size={SIZE}"]
    began, children, engines, peak = time.monotonic(), set[psutil.Process](), set[psutil.Process](), 0
    with psutil.Popen([*ARENA, *words, "--json"], stdout=subprocess.PIPE) as command:
        while command.poll() is None:
            with suppress(psutil.Error):
                children.update(now := command.children(recursive=True))
                engines.update(running := [child for child in now if child.name() == "gnugo"])
                peak = max(peak, len(running))
            time.sleep(0.02)
        theirs = json.load(command.stdout)["players"][1]
    print(
        f"{MATCHES} matches in {time.monotonic() - began:.0f} s. GNU Go won {theirs['wins']}, lost "
        f"{theirs['losses']} and forfeited {theirs['forfeits']}. Its processes: {peak} at most at once, "
        f"{len(engines)} in all. Children left: {sum(child.is_running() for child in children)}."
    )


def referee(twogtp: str) -> None:
    ours = shlex.join([*ARENA, "engine", GO, "bot:capturer"])
    script, terms = Path(twogtp).resolve(), ["--size", str(SIZE), "--komi", "5.5", "--games", "1"]
    for black, white in ((ours, RIVAL), (RIVAL, ours)):
        with tempfile.TemporaryDirectory() as scratch:
            words = ["perl", script, "--black", black, "--white", white, *terms, "--sgffile", "game"]
            subprocess.run(words, cwd=scratch, check=True)
            for record in Path(scratch).glob("*.sgf"):
                print(
                    f"Arena as {'black' if black == ours else 'white'}:", "".join(record.read_text().split())
                )


if __name__ == "__main__":
    print(describe(), flush=True)
    {"legal": legal, "series": series, "referee": referee}[sys.argv[1]](*sys.argv[2:])
