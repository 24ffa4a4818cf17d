"""Exporting a game, and running the export in Node."""

import json
import subprocess
from pathlib import Path

import numpy as np
from helpers import EXAMPLES, example

from arena.nn.architecture import Architecture
from arena.nn.policy import Policy, PolicyCard
from arena.web.compiled.backend import Wasm, compile_module
from arena.web.engine import Exported, engine_entries
from arena.web.script import script

GAMES = {name: (name, f"pretrained:{name}") for name in ("tron", "pong", "explore", "rail")}
GAMES |= {
    name: (example(name, variable), f"{EXAMPLES}/policies/{name}.safetensors")
    for name, variable in (("go", None), ("hex", "game"), ("backgammon", None))
}
GAMES |= {name: (example("poker", name), None) for name in ("kuhn", "leduc")}
GAMES |= {
    name: (example(name), None)
    for name in (
        "connect_four",
        "othello",
        "battle",
        "snake",
        "liars_dice",
        "goofspiel",
        "rock_paper_scissors",
    )
}
"""Every built-in game and example, with its shipped policy if it has one."""


def node(file, program, given=None):
    """The program has the file as `game`, and `given`. What it returns comes back through JSON."""
    lines = [
        f"const game = require({json.dumps(str(Path(file).resolve()))});",
        "const given = JSON.parse(require('fs').readFileSync(0, 'utf8'));",
        f"console.log(JSON.stringify((() => {{ {program} }})()));",
    ]
    done = subprocess.run(
        ["node", "-e", "\n".join(lines)], input=json.dumps(given), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def script_of(page):
    """The game that a page holds, as a file of its own."""
    (file := Path(page).with_suffix(".js")).write_text(
        Path(page).read_text().split('<script id="script-0">')[1].split("</script>")[0]
    )
    return file


def write_script(spec, guide, path="game.js"):
    player = Exported("player", dict.fromkeys(spec.roles, guide))
    engine = compile_module(
        Wasm(spec.layout, spec.rules.check_indices), engine_entries(spec, player, spec.bots)
    ).result()
    Path(path).write_text(script(spec, player, spec.bots, {"engine": engine}, tightly=False))
    return path


def random_policy(spec, view=None, outputs="policy", **keys):
    """Its outputs are large enough to show a mistake anywhere in the network."""
    role = spec.roles[0]
    card = PolicyCard.for_seat(spec, role, spec.view(role, view), Architecture(**keys), outputs=outputs)
    policy, random = Policy.untrained(card, 0), np.random.default_rng(0)
    policy.modules().requires_grad_(False)
    network = policy.network
    network.head.weight *= 50
    for tensor in (network.normaliser.mean, network.normaliser.variance, *network.parameters()):
        tensor += tensor.new_tensor(random.uniform(0, 0.3, tensor.shape)) if tensor.dim() == 1 else 0
    network.head.set_value_scale(0.1, 0.5)
    return policy


def cpu_records(spec, seeds, bot_of, ticks=None):
    """After each match, or after so many of its ticks. `bot_of` gives a seed's bot."""
    words = np.zeros((len(seeds), spec.dtype.itemsize // 8), np.int64)
    spec.run(spec.restart, words, words, np.ones(len(seeds), np.bool_), np.array(seeds, np.int64))
    records, bots = spec.records(words), np.array(list(map(bot_of, seeds)))
    chosen = np.zeros((records["acting"].size, records["action"][0, 0].size), records["action"].dtype)
    while not records["over"].all() and records["tick"].max() != ticks:
        acting, going = records["acting"] != 0, records["over"] == 0
        for bot in set(bots):
            slots = np.where(
                acting & (bots == bot)[:, None], np.arange(acting.size).reshape(acting.shape), -1
            )
            spec.run(spec.consult[bot], words, slots.astype(np.int32), chosen)
        records["action"][acting] = chosen.reshape(records["action"].shape)[acting]
        stepped = words[going]
        spec.run(spec.step, stepped)
        words[going] = stepped
    return records


def node_records(file, spec, seeds, bot_of):
    program = """
    return given.map(([seed, bot]) => {
      const match = game.start(BigInt(seed));
      while (!match.get("over")) match.step(game.seats.map((_, seat) => game.choose(match, seat, { bot })));
      return Buffer.from(match.record).toString("hex");
    });"""
    found = node(file, program, [(str(seed), bot_of(seed)) for seed in seeds])
    return np.frombuffer(bytes.fromhex("".join(found)), spec.dtype)


def assert_same_records(found, expected):
    for name in expected.dtype.names:
        if expected[name].dtype.kind == "f":
            np.testing.assert_allclose(found[name], expected[name], rtol=1e-6, atol=1e-6, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], expected[name], err_msg=name)


def as_text(records):
    """For `load`."""
    return [records[place : place + 1].tobytes().hex() for place in range(len(records))]


LOAD = """
const load = (text) =>
  Object.assign(game.start(0), { record: new Uint8Array(Buffer.from(text, "hex")) });"""
