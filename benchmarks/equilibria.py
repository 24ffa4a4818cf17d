"""Games whose equilibria are known: how near the leagues come, measured exactly.

python benchmarks/equilibria.py [rps] [kuhn] [leduc] [responses]    # all of it takes about 15 minutes
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from machine import arena_json, describe

import arena
from arena.runs.policies import find_policies

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
sys.path.insert(0, str(EXAMPLES))
from exploitability import VARIANTS, exploitability, mean_winnings  # noqa: E402

EQUILIBRIUM = np.array([0.25, 0.5, 0.25])
RECIPES = {
    "self-play": ["opponents={self=1}"],
    "magnet": ["opponents={self=1}", "settings.magnet=1", "settings.magnet_every=50"],
    "psro": ["opponents={psro=1}", 'snapshot={every="200k", then="reset"}', "settings.learning_rate=0.03"],
}


def rock_paper_scissors(folder: Path) -> None:
    """Each recipe's greatest error in a move's probability: at the end, and over its later snapshots."""

    def error(player: str) -> float:
        mixture = find_policies(str(folder / player))
        moves = sum(weight * arena.load(file.path).probabilities(np.ones(1)) for file, weight in mixture)
        return float(abs(moves - EQUILIBRIUM).max())

    game = f"{EXAMPLES}/rock_paper_scissors.py:rock_paper_scissors"
    for name, own in RECIPES.items():
        keys = ["run.matches=2048", "run.ticks=2", "rating.matches=2000", "rating.bots=[]"]
        keys += [
            f"learners.main.{key}"
            for key in ("network.hidden=[8]", "settings.entropy=0", 'snapshot.every="200k"', *own)
        ]
        for seed in range(3):
            run = f"{name}-{seed}"
            flags = ["--game", game, "--steps", "4M", "--seed", seed, "--out", run]
            ladder = arena_json("league", *flags, *(f"--set={key}" for key in keys), folder=folder)
            later = np.mean([error(f"{run}:main-{number}") for number in range(10, 20)])
            last = error(f"{run}:{'nash' if name == 'psro' else 'latest'}")
            print(
                f"{run}: error {last:.3f}; later snapshots {later:.3f}; {len(ladder['cycles'])} cycles",
                flush=True,
            )


def poker(name: str, folder: Path) -> None:
    ladder = arena_json("league", EXAMPLES / f"{name}.toml", "--device", "cpu", "--out", name, folder=folder)
    chips = exploitability(VARIANTS[name], arena.load(folder / name).probabilities)
    print(f"{name}: exploitability {chips:.4f} after {ladder['steps']:,} steps in {ladder['seconds']:.0f} s")


def responses(folder: Path) -> None:
    rivals = {
        "random": lambda seen: seen["action_mask"] / seen["action_mask"].sum(),
        "bettor": lambda seen: np.eye(3)[2 if seen["action_mask"][2] else 1],
    }
    for bot, rival in rivals.items():
        found = arena_json(
            "exploit", f"{EXAMPLES}/poker.py:kuhn", f"bot:{bot}", "--time", "20s", folder=folder
        )
        response = arena.load(folder / found["policies"]["player"])
        greedy = lambda seen, response=response: np.eye(3)[response.act(seen, greedy=True)]  # noqa: E731
        policies = (response.probabilities, greedy, None)
        sampled, pure, best = (mean_winnings(VARIANTS["kuhn"], own, rival) for own in policies)
        print(
            f"kuhn, against bot:{bot}: reported {found['mean_return']:.3f} "
            f"({found['low']:.3f} to {found['high']:.3f}); "
            f"exactly {sampled:.4f} sampling and {pure:.4f} greedy, of a possible {best:.4f}"
        )


def main() -> None:
    print(describe())
    others = {"rps": rock_paper_scissors, "responses": responses}
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ["rps", *VARIANTS, "responses"]:
            others[part](Path(scratch)) if part in others else poker(part, Path(scratch))


if __name__ == "__main__":
    main()
