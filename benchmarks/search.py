"""Search: its speed, how it scales, search training against PPO, and Tron against a rival.

python benchmarks/search.py speed                  # each needs the machine to itself
python benchmarks/search.py scaling
python benchmarks/search.py single                 # compare OMP_NUM_THREADS=1
python benchmarks/search.py versus-ppo [--time 5m] [--game othello]
python benchmarks/search.py tron search:10ms:pretrained:tron bot:search [--matches 1000] [--option size=15]
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import torch
from machine import arena_json, describe
from scipy.stats import binomtest

import arena
from arena.forms.source import PlayOptions
from arena.forms.table import resolve_player
from arena.sim.catalogue import open_game
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
GAMES = {name: f"{EXAMPLES / name}.py:{name}" for name in ("connect_four", "othello")}
NETWORKS = {"a perceptron": {"encoder": "flat", "hidden": [256, 256, 240]}, "patterns": None}
# As examples/connect_four.toml, which was tuned for that game.
PPO = {
    "run.matches": 2048,
    "run.ticks": 16,
    "learners.main.network.hidden": [256, 128],
    "learners.main.settings": {"learning_rate": [3e-3, 1e-4], "entropy": [0.08, 0.005], "minibatch": 2048},
}


class SimulationCounter(arena.Callback):
    steps = simulations = 0

    def on_update(self, status):
        self.simulations += (status.steps - self.steps) * status.metrics["main/simulations"]
        self.steps = status.steps


def speed(flags):
    """Over a whole run, with learning, rating and saving. Rating's own simulations are not counted."""
    for name, network in NETWORKS.items():
        with tempfile.TemporaryDirectory() as scratch:
            counter, keys = SimulationCounter(), {"learners.main.network": network} if network else {}
            league = EXAMPLES / "connect_four_search.toml"
            run = arena.train(
                league, out=scratch, time=flags.time or "1m", overrides=keys, callbacks=[counter]
            )
            size = arena.load(scratch)._policy().policy.network.parameter_count
            print(f"{name} of {size:,} parameters: {counter.simulations / run.seconds:,.0f} simulations/s")


def scaling(flags):
    spec, process = open_game("tron"), psutil.Process()
    sim = make_simulator(spec, 1, CPU)
    sim.restart(sim.over, torch.zeros(1, dtype=torch.int64))
    for simulations in (100, 1000, 10_000, 100_000):  # the first one loads what the rest share
        before = process.memory_info().rss
        player = resolve_player(
            f"search:{simulations}:pretrained:tron", spec, "player", PlayOptions(torch.Generator())
        )
        seconds = []
        for _ in range(4):
            began = time.perf_counter()
            player.act(sim, torch.arange(1), torch.ones(1, dtype=torch.bool))
            seconds.append(time.perf_counter() - began)
        grown, middle = (process.memory_info().rss - before) / 1e6, np.median(seconds)
        print(f"{simulations:,}: {middle * 1e3:.1f} ms, {middle / simulations * 1e6:.1f} µs, {grown:.1f} MB")
        player.close()


def single(flags):
    """One match at 50 ms a move, as in `arena play`. The first move, which loads the kernels, is left out."""
    go = f"{EXAMPLES}/go.py:go", f"{EXAMPLES}/policies/go.safetensors"
    for game, policy, size in ((*go, 9), (*go, 19), ("tron", "pretrained:tron", 13)):
        spec, rates, visits = open_game(game, {"size": size}), [], []
        sim, rows = make_simulator(spec, 1, CPU), torch.arange(2)
        player = resolve_player(f"search:50ms:{policy}", spec, spec.roles[0], PlayOptions(torch.Generator()))
        for move in range(61):
            sim.restart(sim.over, torch.tensor([move]))
            movers, began = rows[sim.acting.flatten()], time.perf_counter()
            found = player._searcher.search(sim, movers.numpy())
            rates.append(found.simulations[0] / (time.perf_counter() - began))
            visits.append(player._searcher._forest[1].nodes["visits"][0, 0])
            sim.submit(movers, movers >= 0, torch.from_numpy(found.actions)[:, None])
            sim.step()
        rate, behind = np.median(rates[1:]), np.median(visits[1:])
        print(f"{spec.id} at {size}: medians of {rate:,.0f} simulations/s, and {behind:,.0f} behind a move")


def versus_ppo(flags):
    """Both learn from the bare board. Matches begin with four random moves, played from both sides."""
    for name in [flags.game] if flags.game else GAMES:
        with tempfile.TemporaryDirectory() as scratch:
            for out, keys in {"ppo": PPO, "search": {"learners.main.algorithm": "alphazero"}}.items():
                run = arena.train(
                    game=GAMES[name], out=Path(scratch, out), time=flags.time or "5m", overrides=keys
                )
                print(f"{name}, {out}: {run.steps:,} steps in {run.seconds:.0f} s")
            for player in ("search:1:search", "search", "search:600:search"):
                words = (
                    "match",
                    GAMES[name],
                    player,
                    "ppo",
                    "--matches",
                    flags.matches,
                    "--opening",
                    4,
                    "--greedy",
                )
                tally = arena_json(*words, folder=Path(scratch))["players"][0]
                print(
                    f"  {player}: {tally['score']:.3f} ({tally['low']:.3f} to {tally['high']:.3f})",
                    flush=True,
                )


def tron(flags):
    """Each worker plays its share of the matches on a core of its own, from a seed of its own.

    The p is a sign test's, for winning more than it loses.
    """
    words = "match", "tron", *flags.players, "--matches", flags.matches // flags.workers
    options = [f"--option={option}" for option in flags.option]

    def share(seed):
        return arena_json(*words, *options, "--seed", seed, folder=Path())["players"]

    with ThreadPoolExecutor(flags.workers) as workers:
        shares = list(workers.map(share, range(flags.workers)))
    wins, draws, losses = (sum(each[0][key] for each in shares) for key in ("wins", "draws", "losses"))
    forfeits = sum(sum(player["forfeits"].values()) for each in shares for player in each)
    chance = binomtest(wins, wins + losses, alternative="greater").pvalue if wins + losses else 1
    score = (wins + draws / 2) / (wins + draws + losses)
    print(f"{wins} won, {draws} drawn, {losses} lost: {score:.3f}. p = {chance:.2g}. Forfeits: {forfeits}")


def main():
    parts = {"speed": speed, "scaling": scaling, "single": single, "versus-ppo": versus_ppo, "tron": tron}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("players", nargs="*")
    parser.add_argument("--time")
    parser.add_argument("--game", choices=GAMES)
    parser.add_argument("--matches", type=int, default=1000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--option", action="append", default=[])
    flags = parser.parse_args()
    print(describe())
    parts[flags.part](flags)


if __name__ == "__main__":
    main()
