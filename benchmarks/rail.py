"""Rail beside the real Flatland, and how many trains each player brings in.

python benchmarks/rail.py rules --flatland PYTHON      # 200 episodes, side by side
python benchmarks/rail.py speed --flatland PYTHON
python benchmarks/rail.py play FILE... --players PLAYER... [--flatland PYTHON]

PYTHON has flatland-rl 4.3.0, in an environment of its own. With it, `play` runs the policies inside Flatland.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from machine import describe

from arena.evaluation.entrants import Entrants
from arena.matches.seating import on_shared_seeds
from arena.rating.head_to_head import mean_interval
from arena.sim.catalogue import open_game
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
from rail_traces import check, manoeuvres

SECONDS, MATCHES = 4, 256


def in_flatland(python: str, *words: object) -> list[Any]:
    command = [python, Path(__file__).with_name("flatland_side.py"), *map(str, words)]
    return [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines()]


def rules(python: str) -> None:
    traces = in_flatland(python, "traces", 200)
    print(f"{len(traces)} episodes agree, over {check(traces, end_early=False)[0]:,} train-steps.")
    print(f"{check(traces, end_early=True)[1]} can end early, with the same returns.")
    print("They hold {} turns at dead ends and {} rotations of a full ring.".format(*manoeuvres(traces)))


def steps_per_second(options: dict[str, Any], view: str | None) -> float:
    """Of whole matches under shortest-path play. The bot is off the clock, and restarts are on it."""
    sim = make_simulator(open_game("rail", options | {"end_early": False}), MATCHES, CPU)
    rows, seeds, steps, elapsed = torch.arange(sim.acting.numel()), torch.arange(MATCHES), 0, 0.0
    sim.restart(sim.over, seeds)
    sim.observe("branches-v1", rows[:1], rows[:1] == 0)
    while elapsed < SECONDS:
        asked = sim.acting.flatten().nonzero().flatten()
        everyone = asked >= 0
        actions = sim.bot_actions("shortest", asked, everyone)
        began = time.process_time()
        if view:
            sim.observe(view, asked, everyone)
            sim.legal(asked)
        sim.submit(asked, everyone, actions)
        sim.step()
        sim.restart(sim.over, seeds.add_(sim.over * MATCHES))
        steps, elapsed = steps + MATCHES, elapsed + time.process_time() - began
    return steps / elapsed


def speed(python: str) -> None:
    torch.set_num_threads(1)
    bare, tree = in_flatland(python, "speed")
    same_maps = {"scenarios": "".join(json.dumps(own) + "\n" for own in bare["scenarios"])}
    cases = {
        "its maps": same_maps,
        "its maps, asking always": same_maps | {"ask": "always"},
        "ours": {"level": 2},
    }
    for theirs, view in ((bare, None), (tree, "branches-v1")):
        print(f"Flatland, observation {theirs['observation']}: {theirs['steps_per_second']:,.0f} steps/s")
        for name, options in cases.items():
            rate = steps_per_second(options, view)
            print(
                f"  {view or 'none'}, on {name}: {rate:,.0f}, {rate / theirs['steps_per_second']:.0f} times",
                flush=True,
            )


def play(files: list[Path], players: list[str], seeds: int, greedy: bool, python: str | None) -> None:
    for file in files:
        spec = open_game("rail", {"scenarios": file})
        entrants = Entrants(spec, players, greedy=greedy)
        for number, player in enumerate(players):
            if python:
                played = in_flatland(python, "drive", file, player, sys.executable, seeds)
                scenario, arrived, score = np.array([[*own.values()] for own in played]).T
            else:
                seating = [[number] * len(spec.seats)]
                results = entrants.play(*on_shared_seeds(seating, seeds * spec.rota, entrants.first_seed))
                scenario, (arrived, score, _) = results.seeds % spec.rota, results.metrics[:, 0].T
            low, high = np.clip(mean_interval(100 * arrived, scenario), 0, 100)
            print(
                f"{file.name}, {player}: {arrived.mean():.1%} arrive "
                f"({low:.1f} to {high:.1f}), score {score.mean():.3f}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["rules", "speed", "play"])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--players", nargs="+", default=["bot:shortest", "bot:planner"])
    parser.add_argument("--seeds", type=int, default=20, help="of breakdowns, for each scenario")
    parser.add_argument("--sampled", action="store_true", help="policies sample, rather than play greedily")
    parser.add_argument("--flatland", metavar="PYTHON")
    flags = parser.parse_args()
    print(describe())
    if flags.part == "play":
        play(flags.files, flags.players, flags.seeds, not flags.sampled, flags.flatland)
    else:
        {"rules": rules, "speed": speed}[flags.part](
            flags.flatland or parser.error("this part needs --flatland")
        )


if __name__ == "__main__":
    main()
