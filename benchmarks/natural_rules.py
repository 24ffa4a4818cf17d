"""Rules in ordinary Python: how much compiling gains, whether memory stays flat, and whether they are right.

python benchmarks/natural_rules.py hex [--seconds 10]       # compiled, beside the same functions in CPython
python benchmarks/natural_rules.py memory [--steps 100000000]
python benchmarks/natural_rules.py backgammon [--games 1000]    # beside OpenSpiel's

`hex` needs the machine to itself.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
import torch
from machine import describe

from arena.sim.catalogue import open_game
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "examples"), str(ROOT / "tests/support")]
HEX, BACKGAMMON = f"{ROOT}/examples/hex.py:game", f"{ROOT}/examples/backgammon.py:backgammon"
MATCHES, ROUNDS = 4096, 5

Stretches = Iterator[tuple[int, float]]
"""Endless random play: steps, and the seconds that the rules took over them."""


def compiled_play(spec: CompiledSpec) -> Stretches:
    sim, generator = make_simulator(spec, MATCHES, CPU), np.random.default_rng(0)
    rows, seeds = torch.arange(sim.acting.numel()), torch.arange(MATCHES)
    sim.restart(sim.over, seeds)
    while True:
        acting = sim.acting.flatten().bool()
        sim.submit(rows, acting, sim.random_actions(rows, acting, generator.random((len(rows), 1))))
        seeds += MATCHES
        began = time.perf_counter()
        sim.step()
        sim.restart(sim.over, seeds)
        yield MATCHES, time.perf_counter() - began


def interpreted_play(spec: CompiledSpec) -> Stretches:
    generator = np.random.default_rng(0)
    while True:
        match = np.zeros(1, spec.dtype).view(np.recarray)[0]
        match.acting[:] = match.legal[:] = True
        began = time.perf_counter()
        spec.rules.start(match)
        seconds = time.perf_counter() - began
        while not match.over:
            mover = match.acting.argmax()
            match.action[mover] = generator.choice(np.flatnonzero(match.legal[mover]))
            began = time.perf_counter()
            spec.rules.step(match)
            seconds += time.perf_counter() - began
            match.tick += 1
        yield int(match.tick), seconds


def rate(play: Stretches, seconds: float) -> float:
    steps, spent, end = 0, 0.0, time.perf_counter() + seconds
    while time.perf_counter() < end:
        more_steps, more_seconds = next(play)
        steps, spent = steps + more_steps, spent + more_seconds
    return steps / spent


def hex_speed(seconds: float) -> None:
    """The two take turns, as the machine's speed drifts."""
    spec = open_game(HEX, {"size": 7})
    plays = compiled_play(spec), interpreted_play(spec)
    for _ in range(200):  # compile, and let the matches fall out of step
        next(plays[0])
    rates = [[rate(play, seconds / ROUNDS / 2) for play in plays] for _ in range(ROUNDS)]
    compiled, interpreted = np.median(rates, axis=0)
    print(f"Hex on 7×7, one core: {compiled:,.0f} steps/s compiled, and {interpreted:,.0f} in CPython")
    print(f"  {compiled / interpreted:.0f} times as fast (the target is 50)")


def memory(steps: int) -> None:
    play, played = compiled_play(open_game(HEX)), 0
    for tenth in range(1, 11):
        while played < steps * tenth / 10:
            played += next(play)[0]
        print(f"{played:>12,} steps of Hex: {psutil.Process().memory_info().rss / 1e6:.1f} MB", flush=True)


def backgammon(games: int) -> None:
    from backgammon_reference import compare  # only this part needs OpenSpiel

    counts = list(compare(open_game(BACKGAMMON), range(games)))
    print(f"Backgammon agrees with OpenSpiel's in {games:,} random games, and on their outcomes")
    print(f"  {len(counts):,} rolls, {counts.count(0):,} with no move, reached {sum(counts):,} positions")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["hex", "memory", "backgammon"])
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--steps", type=int, default=100_000_000)
    parser.add_argument("--games", type=int, default=1000)
    flags = parser.parse_args()
    torch.set_num_threads(1)
    print(describe())
    if "hex" in flags.parts:
        hex_speed(flags.seconds)
    if "memory" in flags.parts:
        memory(flags.steps)
    if "backgammon" in flags.parts:
        backgammon(flags.games)


if __name__ == "__main__":
    main()
