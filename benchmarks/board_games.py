"""How well three minutes of self-play learn connect four and tic-tac-toe, from each seat.

python benchmarks/board_games.py [--time 3m] [NAME ...]    # needs the machine to itself
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from machine import arena_json, describe

from arena.forms.source import PlayOptions
from arena.forms.table import resolve_player
from arena.matches.seeds import Purpose, draw_seed, stream
from arena.matches.series import play_series
from arena.sim.catalogue import open_game
from arena.sim.devices import CPU

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
MATCHES = 1000
CASES = {
    "connect-four": ("classic/connect_four-v3", None, "bot:random"),
    "tictactoe": ("classic/tictactoe-v3", None, "bot:random"),
    "compiled": (f"{EXAMPLES}/connect_four.py:connect_four", EXAMPLES / "connect_four.toml", "bot:tactician"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(CASES))
    parser.add_argument("--time", default="3m")
    parser.add_argument("--set", action="append", default=[], help="as for arena league")
    flags = parser.parse_args()
    print(describe())
    for name in flags.names or CASES:
        game, league, rival = CASES[name]
        with tempfile.TemporaryDirectory() as scratch:
            words = [*([league] if league else ["--game", game]), *(f"--set={key}" for key in flags.set)]
            ladder = arena_json("league", *words, "--time", flags.time, "--out", "run", folder=Path(scratch))
            print(f"{name}: {ladder['steps']:,} steps in {ladder['seconds']:.0f} s")
            with closing(open_game(game)) as spec:
                play_options = PlayOptions(torch.Generator().manual_seed(0))
                players = [
                    resolve_player(text, spec, "player", play_options) for text in (f"{scratch}/run", rival)
                ]
                seeds = draw_seed(stream(0, Purpose.EVALUATION)) + np.arange(MATCHES)
                for seat in range(2):
                    seating = np.tile([seat, 1 - seat], (MATCHES, 1))
                    outcomes = play_series(spec, CPU, players.__getitem__, seating, seeds).outcomes
                    lead = np.sign(outcomes[:, seat] - outcomes[:, 1 - seat])
                    print(
                        f"  seat {seat} against {rival}, sampling: score {(lead.mean() + 1) / 2:.3f}, "
                        f"lost {(lead < 0).mean():.1%}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
