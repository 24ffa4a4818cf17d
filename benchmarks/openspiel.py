"""Which of OpenSpiel's games train and are rated, with which sides, and why the rest are refused.

python benchmarks/openspiel.py [NAME...]    # about 10 minutes for all
"""

import sys
import tempfile
import warnings
from collections import Counter
from contextlib import closing

import pyspiel
from machine import describe

import arena
from arena.sim.arrangement import Arrangement
from arena.sim.catalogue import open_game

BRIEF = {"game.workers": 0, "run.matches": 8, "run.ticks": 16, "rating.matches": 2, "rating.finalists": 1}


def trial(game: str) -> tuple[str, str]:
    """One short league, in this process."""
    try:
        with closing(open_game(game, arrangement=Arrangement(workers=0))) as spec:
            kind = next(
                kind
                for kind in ("cooperative", "general_sum", "has_stakes", "has_winners")
                if getattr(spec, kind)
            )
            sides = "".join(map(str, spec.teams))
        with tempfile.TemporaryDirectory() as scratch:
            ladder = arena.train(game=game, steps=200, out=f"{scratch}/run", overrides=BRIEF)
    except arena.InputError as error:
        return "refused", str(error).splitlines()[0].removeprefix(f"{game}: ")
    rated = sum(player.matches for player in ladder.players if player.steps)
    return "trained" if rated else "unrated", f"sides {sides}, {kind}, {rated} rated matches"


def main() -> None:
    print(describe())
    warnings.simplefilter("ignore")
    results = Counter[str]()
    for name in sys.argv[1:] or pyspiel.registered_names():
        result, detail = trial(f"spiel:{name}")
        results[result] += 1
        print(f"{name}: {result}: {detail}", flush=True)
    print(dict(results))


if __name__ == "__main__":
    main()
