"""How often a player errs in solved connect four positions.

python benchmarks/connect_four.py POSITIONS.json search:600:RUN search:50ms:RUN

The file maps each set's name to a list of `[moves, good]`: the columns played so far, and those that keep the
best result. Each is a string of digits from 1.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean

import torch

from arena.forms.source import PlayOptions
from arena.forms.table import resolve_player
from arena.sim.catalogue import open_game
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator

GAME = f"{Path(__file__).parents[1]}/examples/connect_four.py:connect_four"


def set_up(spec, histories):
    """A match for each. Shorter ones start later, so that all arrive together."""
    sim, longest = make_simulator(spec, len(histories), CPU), max(map(len, histories))
    for left in range(longest, 0, -1):
        sim.restart(torch.tensor([len(moves) == left for moves in histories]), torch.arange(sim.matches))
        columns = [int(moves[-left]) - 1 if len(moves) >= left else 0 for moves in histories]
        sim.actions[:] = torch.tensor(columns)[:, None, None]
        sim.step()
    sim.restart(torch.tensor([not moves for moves in histories]), torch.arange(sim.matches))
    return sim


def mistakes(spec, player, positions):
    """In 100."""
    sim = set_up(spec, [moves for moves, _ in positions])
    with torch.no_grad():
        player.act(sim, torch.arange(sim.acting.numel()), sim.acting.flatten())
    played = sim.actions[sim.acting][:, 0].tolist()
    return 100 * fmean(
        str(column + 1) not in good for column, (_, good) in zip(played, positions, strict=True)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("positions", type=Path)
    parser.add_argument("players", nargs="+")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    sets, spec = json.loads(arguments.positions.read_text(encoding="utf-8")), open_game(GAME)
    print("| player |", " | ".join(sets), "| mean |")
    for name in arguments.players:
        player = resolve_player(name, spec, "player", PlayOptions(torch.Generator().manual_seed(0), True))
        found = [mistakes(spec, player, positions) for positions in sets.values()]
        print(
            f"| {name} |", " | ".join(f"{each:.1f}" for each in found), f"| {fmean(found):.2f} |", flush=True
        )


if __name__ == "__main__":
    main()
