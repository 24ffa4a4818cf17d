"""An export beside Python: its size and wait, its search's speed and score, and its mistakes in connect four.

python benchmarks/web.py page pretrained:tron
python benchmarks/web.py search pretrained:tron [--simulations 600] [--matches 200]
python benchmarks/web.py four RUN POSITIONS.json [--max-size 100000] [--milliseconds 50]

Your own rules need --game. It needs Node and, for `page`, Chromium.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from machine import arena_json, describe
from playwright.sync_api import sync_playwright

from arena.config.load import open_named_game
from arena.evaluation.entrants import Entrants
from arena.evaluation.match import contest
from arena.players.player import Player
from arena.web.export import game_of

FOUR = f"{Path(__file__).resolve().parents[1]}/examples/connect_four.py:connect_four"
SERVER = """
const game = require(process.argv[1]), match = game.start(0);
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const [record, seat, options] = JSON.parse(line);
  match.record.set(Buffer.from(record, "hex"));
  const began = performance.now(), { action, simulations } = game.think(match, seat, options);
  console.log(JSON.stringify([action, simulations, (performance.now() - began) / 1000]));
});"""
MISTAKES = """
const [, file, positions, milliseconds] = process.argv, game = require(file), sets = require(positions);
const rates = Object.entries(sets).map(([name, set]) => [name, 100 * set.filter(([moves, good]) => {
  const match = game.start(0);
  for (const column of moves) match.step([column - 1, column - 1]);
  return !good.includes(1 + game.choose(match, moves.length % 2, { milliseconds: +milliseconds }));
}).length / set.length]);
console.log(rates.map((rate) => rate.join(" ")).join(", "));
console.log("mean", rates.reduce((sum, [, rate]) => sum + rate, 0) / rates.length);"""


def export(flags: argparse.Namespace, *words: object) -> None:
    given = ["--game", flags.game] * bool(flags.game) + [f"--option={each}" for each in flags.option]
    began = time.perf_counter()
    written = arena_json("export", flags.player, *given, *words, folder=Path())
    print(
        f"{time.perf_counter() - began:.1f} s to export",
        written["characters"],
        "at a cost of",
        written["cost"],
    )


def page(flags: argparse.Namespace, folder: Path) -> None:
    """It is ready once it asks for a key or a move, and its worker has answered."""
    export(flags, "--html", file := folder / "page.html")
    waits = []
    with sync_playwright() as playwright:
        for _ in range(5):
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            (tab := browser.new_context(offline=True).new_page()).goto(file.as_uri())
            tab.wait_for_function("() => document.getElementById('status').textContent")
            waits.append(tab.evaluate("async () => (await thinker.think(match, []), performance.now())"))
            browser.close()
    print(f"ready after {statistics.median(waits):.0f} ms, and at most {max(waits):.0f}")


class InNode(Player):
    def __init__(self, file: Path, simulations: int) -> None:
        super().__init__()
        self.work, self._options = np.zeros(2), {"simulations": simulations}
        self._node = subprocess.Popen(
            ["node", "-e", SERVER, file], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def act(self, sim, rows, wanted) -> None:
        for row in rows[wanted]:
            match, seat = divmod(int(row), len(sim.spec.seats))
            record = sim.words(np.array([match])).tobytes().hex()
            print(json.dumps([record, seat, self._options]), file=self._node.stdin, flush=True)
            action, *work = json.loads(self._node.stdout.readline())
            self.work += work
            sim.submit(row[None], torch.tensor([True]), torch.tensor([[action]]))


def search(flags: argparse.Namespace, folder: Path) -> None:
    """Both speeds are of the same matches. Python is timed on one match at a time, and on all at once."""
    export(flags, "--js", file := folder / "bot.js")
    torch.set_num_threads(1)
    options = {key: json.loads(value) for key, value in (each.split("=") for each in flags.option)}
    spec = open_named_game(flags.game or game_of(flags.player), options, [flags.player])
    for matches in (1, flags.matches):
        entrants, work = (
            Entrants(spec, ["node", f"search:{flags.simulations}:{flags.player}"], opening=2 * (matches > 1)),
            np.zeros(2),
        )
        entrants.seat(0, dict.fromkeys(spec.roles, node := InNode(file, flags.simulations)))
        searcher = entrants.player(1, spec.roles[0])._searcher

        def timed(sim, rows, usual=searcher.search, work=work):
            if not work[0]:
                usual(sim, rows)  # it compiles
            began, found = time.perf_counter(), usual(sim, rows)
            work += found.simulations.sum(), time.perf_counter() - began
            return found

        searcher.search = timed
        own, _ = contest(entrants, matches).tallies
        rates = [count / seconds for count, seconds in (node.work, work)]
        print(f"{matches} at once: {rates[0]:,.0f} simulations/s in Node, {rates[1]:,.0f} in Python")
    print(f"Node scores {own.score:.3f} ({own.low:.3f} to {own.high:.3f})")


def four(flags: argparse.Namespace, folder: Path) -> None:
    flags.game = FOUR
    export(flags, "--js", file := folder / "bot.js", "--max-size", flags.max_size)
    subprocess.run(["node", "-e", MISTAKES, file, flags.positions.resolve(), flags.milliseconds], check=True)


def main() -> None:
    parts = {"page": page, "search": search, "four": four}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("player")
    parser.add_argument("positions", type=Path, nargs="?")
    parser.add_argument("--game")
    parser.add_argument("--option", action="append", default=[])
    parser.add_argument("--simulations", type=int, default=600)
    parser.add_argument("--matches", type=int, default=200)
    parser.add_argument("--max-size", type=int, default=100_000)
    parser.add_argument("--milliseconds", default="50")
    flags = parser.parse_args()
    print(describe())
    with tempfile.TemporaryDirectory() as scratch:
        parts[flags.part](flags, Path(scratch))


if __name__ == "__main__":
    main()
