"""How near the defaults come to an equilibrium, measured exactly, and what a search does to that.

python benchmarks/equilibria.py [kuhn] [dice] [leduc] [goofspiel] [rps] [search] [--seeds 3]    # an hour
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from machine import arena_json, describe

import arena
from arena.exact.best_response import best_responses
from arena.exact.strategies import of_policy
from arena.exact.tree import GameTree, walk
from arena.nn.policy import Policy
from arena.runs.policies import find_policy
from arena.sim.catalogue import open_game

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
GAMES = {
    "kuhn": ("poker.py:kuhn", "1m"),
    "dice": ("liars_dice.py:liars_dice", "3m"),
    "leduc": ("poker.py:leduc", "10m"),
    "goofspiel": ("goofspiel.py:goofspiel", "1m"),
    "rps": ("rock_paper_scissors.py:rock_paper_scissors", "20s"),
}
SIMULATIONS, MATCHES_COUNTED, MATCHES_SCORED = 200, 60_000, 10_000


def train(name: str, seed: int, folder: Path, time: str | None = None) -> Path:
    game, run = EXAMPLES / GAMES[name][0], folder / f"{name}-{seed}-{time}"
    words = "--game", game, "--time", time or GAMES[name][1], "--seed", seed, "--out", run
    ladder = arena_json("league", *words, folder=folder)
    found = arena_json("exploit", game, run, "--exact", folder=folder)["exploitability"]
    print(
        f"{name}, seed {seed}: {found:.4f} after {ladder['steps']:,} steps in {ladder['seconds']:.0f} s",
        flush=True,
    )
    return run


def counted_exploitability(game: str, tree: GameTree, player: str, policy: Policy, dataset: Path) -> float:
    """Of the moves that the player was seen to make against random play, eked out by the policy's chances."""
    arena.match(game, [player, "bot:random"], matches=MATCHES_COUNTED, dataset=dataset)
    rows, counts = np.load(dataset), dict[bytes, np.ndarray]()
    for seen, action in zip(
        *(rows[key][rows["player"] == 0] for key in ("observation", "action")), strict=True
    ):
        counts.setdefault(seen.tobytes(), np.zeros(tree.spec.most_flags))[action] += 1

    def counted(seat: int):
        usual, (sights,) = of_policy(tree, seat, policy), tree.sets[seat].seen.values()
        table = np.array([counts.get(seen.tobytes(), np.zeros(tree.spec.most_flags)) for seen in sights])

        def chances(level, which):
            weights = table[level.sets[which, seat]] + 5 * usual(level, which)
            return weights / weights.sum(1, keepdims=True)

        return [(chances, 1)]

    return best_responses(tree, [counted(0), counted(1)]).exploitability


def search(trained: Path, folder: Path) -> None:
    """Counting errs high, so the policy alone is counted too."""
    game, spec = str(EXAMPLES / GAMES["dice"][0]), open_game(str(EXAMPLES / GAMES["dice"][0]))
    tree, policy = walk(spec, [[spec.view("player")]] * 2), Policy.assemble(find_policy(str(trained)))
    for name, player in (("policy", str(trained)), ("search", f"search:{SIMULATIONS}:{trained}")):
        found = counted_exploitability(game, tree, player, policy, folder / f"{name}.npz")
        print(f"dice, the {name}'s counted moves: exploitability {found:.4f}", flush=True)
    for run in (trained, train("dice", 0, folder, "2s")):
        tally = arena.match(game, [f"search:{SIMULATIONS}:{run}", run], matches=MATCHES_SCORED).players[0]
        print(
            f"search against {run.name}: {tally.score:.3f} ({tally.low:.3f} to {tally.high:.3f})", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*GAMES, "search"])
    parser.add_argument("--seeds", type=int, default=3)
    wanted = parser.parse_args()
    print(describe())
    with tempfile.TemporaryDirectory() as scratch:
        folder, names = Path(scratch), [part for part in wanted.parts if part != "search"]
        runs = {(name, seed): train(name, seed, folder) for name in names for seed in range(wanted.seeds)}
        if "search" in wanted.parts:
            search(runs.get(("dice", 0)) or train("dice", 0, folder), folder)


if __name__ == "__main__":
    main()
