"""How well the default league's champion plays, on seeds that it never trained or was rated on.

python benchmarks/strength.py [--view local-v1] [--time 2m] [--seed 0]    # needs the machine to itself
"""

import argparse
import tempfile
from pathlib import Path

from machine import arena_json, describe

FOLLOWER = f"{Path(__file__).resolve().parents[1]}/examples/tron_function.py:act"
RIVALS = {f"bot:{bot}": f"bot:{bot}" for bot in ("random", "hugger", "flood", "voronoi", "search")}
RIVALS["territory follower"] = FOLLOWER


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--view", default="territory-v1")
    parser.add_argument("--time", default="2m")
    parser.add_argument("--seed", default=0)
    parser.add_argument("--out", type=Path, help="keep the run here")
    flags = parser.parse_args()

    print(describe())
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run = flags.out.resolve() if flags.out else folder / "run"
        training = ["--time", flags.time, "--seed", flags.seed, "--set", f"learners.main.view={flags.view}"]
        ladder = arena_json("league", "--device", "cpu", "--out", run, *training, folder=folder)
        print(f"{flags.view}, seed {flags.seed}: {ladder['steps']:,} steps in {ladder['seconds']:.0f} s")
        for name, rival in RIVALS.items():
            own = arena_json("match", "tron", run, rival, "--matches", 1000, folder=folder)["players"][0]
            print(
                f"against {name}: {own['score']:.3f} ({own['low']:.3f} to {own['high']:.3f}), "
                f"{own['wins']} won, {own['draws']} drawn, {own['losses']} lost"
            )


if __name__ == "__main__":
    main()
