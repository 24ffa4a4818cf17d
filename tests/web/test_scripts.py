"""`arena export --js` and `--html` as commands: the script's API, limits on size, and bad input."""

import base64
import gzip
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, EXAMPLES, ROOT, SUPPORT, example, needs_programs
from hypothesis import given, settings
from hypothesis import strategies as st
from in_node import node, random_policy
from torch import nn

import arena
from arena.sim.catalogue import open_game
from arena.web.packing import pack
from arena.web.quantising import Quantiser
from arena.web.sources import literal, static

FOUR, TOYS = example("connect_four"), SUPPORT / "web_toys.py"


@pytest.mark.slow
@needs_programs("node")
def test_the_manuals_script_runs_and_the_api_refuses_bad_input(cli):
    assert cli("export", "search:500:bot:random", "--game", FOUR, "--js", "bot.js").returncode == 0
    (program,) = re.findall("```js\n(.*?)```", (ROOT / "docs/web.md").read_text(encoding="utf-8"), re.S)
    assert re.fullmatch(r"\[ -?\d, -?\d \]\n", subprocess.check_output(["node", "-e", program], text=True))
    program = """
    const match = game.start(1), board = Array.from({ length: 6 }, () => Array(7).fill(0));
    board[5] = [0, 0, 2, 2, 2, 1, 1];
    board[4][6] = 1;
    match.set("board", board);
    match.set("height", [0, 0, 1, 1, 1, 1, 2]);
    const copy = match.copy(), refusals = [
      () => match.get("bored"), () => match.set("board", [1]), () => match.set("tick", 0.5),
      () => match.set("acting", [1, 300]), () => match.step([7, 0]), () => match.step(3),
      () => match.legal(2),
      () => game.choose(match, 0, { simulation: 5 }), () => game.choose(match, 0, { milliseconds: -1 }),
      () => game.choose(match, 0, { bot: "nobody" }), () => game.start("seven"),
      () => game.choose(match, 0, 600),
    ].map((attempt) => { try { attempt(); } catch (error) { return error.message; } });
    const isUntouched = String(copy.record) == String(match.record);
    const moves = [{}, { milliseconds: 50 }].map((options) => game.choose(match, 0, options));
    copy.step([1, null]);
    const idle = [game.choose(match, 1), match.legal(1)];
    return [refusals, isUntouched, moves, idle, match.legal(0), match.get("tick")];"""
    refusals, *found = node("bot.js", program)
    assert all(refusals) and "no field bored" in refusals[0] and "no option simulation" in refusals[7]
    assert found == [True, [1, 1], [None, []], list(range(7)), 0]

    Path("bot.js").write_text(Path("bot.js").read_text() + "console.log('my own code');\n")
    assert "already exists" in cli("export", "bot:random", "--game", FOUR, "--js", "bot.js").stderr


@pytest.mark.slow
@needs_programs("node")
def test_the_contest_example_plays_from_one_packed_file(cli, match):
    done = cli("export", "pretrained:tron", "--js", "bot.js", "--max-size", 65_000, "--json")
    written, text = json.loads(done.stdout), Path("bot.js").read_bytes().decode("ascii")
    assert 60_000 < len(text) == written["characters"]["js"] <= 65_000
    assert 0.4 < written["cost"]["js"]["score"] < 0.6
    own = (EXAMPLES / "tron_contest.js").read_text().replace('var arena = require("./bot.js");', "")
    Path("entry.js").write_text(text + own)
    entry, _ = match("tron", "cmd:node entry.js", "bot:hugger", "--matches", 4, "--move-time", 5)
    assert (entry["losses"], entry["forfeits"]) == (0, {})


@pytest.mark.slow
@needs_programs("node")
def test_a_bad_index_throws_with_its_function_and_the_match_goes_on(cli):
    assert cli("export", "bot:random", "--game", f"{TOYS}:clumsy", "--js", "bot.js").returncode == 0
    program = """
    const match = game.start(1);
    const failure = (action) => { try { match.step([action, 0]); } catch ({ message }) { return message; } };
    return [[1, 2, 0].map(failure), match.get("tick")];"""
    messages = ["the game used a bad index, in stumble", "the game raised ValueError: two is too many", None]
    assert node("bot.js", program) == [messages, 1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["bot:random", "--game", "gym:CartPole-v1"], "outside env"),
        (["bot:random"], "--game FILE.py:NAME"),
        ([EXAMPLES / "policies/hex.safetensors"], "the rules of hex"),
        (["pretrained:pong", "--game", "tron"], "plays pong"),
        (["cmd:python bot.py", "--game", "tron"], "cannot leave Python"),
        (["bot:nobody", "--game", "tron"], "unknown bot"),
        (["search:9:pretrained:pong", "--option", "continuous=true"], "needs the view|continuous"),
        (["pretrained:tron", "--js", "out.html"], "a file each"),
        *(
            pytest.param(["bot:random", "--game", f"{TOYS}:{name}"], message, marks=pytest.mark.slow)
            for name, message in {
                "failing": "in past_the_end.*IndexError",
                "leaky": "the drawing depends on match.pixels",
                "wordy": r"as with `join`.*\[1, 2\]|Use `str",
            }.items()
        ),
        pytest.param(
            ["bot:random", "--game", f"{TOYS}:undrawable"],
            r"drawing.*\n`try`.*\n.*web_toys.py",
            marks=pytest.mark.slow,
        ),
        pytest.param(["bot:random", "--game", f"{TOYS}:with_algebra"], "np.dot", marks=pytest.mark.slow),
        pytest.param(
            ["bot:random", "--game", FOUR, "--max-size", 9000],
            "does not fit in 9,000",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(cli, words, message):
    done = cli("export", *words, "--html", "out.html")
    assert (done.returncode, bool(re.search(message, done.stderr, re.S)), list(Path().iterdir())) == (
        2,
        True,
        [],
    ), done.stderr


def test_your_own_encoder_and_a_search_among_secrets_are_refused(cli):
    class Mine(nn.Linear):
        def __init__(self):
            super().__init__(128, 4)

    arena.save(Mine(), "mine.safetensors", "tron", view="local-v1", code=Mine)
    assert "your own encoder" in cli("export", "mine.safetensors", "--js", "bot.js").stderr
    random_policy(open_game(game := example("poker", "kuhn"))).save(Path("kuhn.safetensors"))
    assert (
        "only in Python"
        in cli("export", "search:9:kuhn.safetensors", "--game", game, "--js", "bot.js").stderr
    )


def test_rounding_keeps_what_a_memory_needs():
    spec = open_game(f"{TOYS}:camera")
    policy = random_policy(spec, view="rows-v1", memory=True, hidden=[16])
    rounded = Quantiser(spec, policy, "player").rounded(1e-6)
    before, after = (each.network.trunk.memory.weight_hh for each in (policy, rounded))
    assert 0 < (after - before).norm() < 0.1 * before.norm()


@pytest.mark.parametrize("flag", ["--html", "--js"])
def test_another_file_is_not_overwritten(cli, flag):
    shutil.copy(DATA / "replay-format-3.replay", "mine")
    assert "already exists" in cli("export", "pretrained:tron", flag, "mine").stderr


def test_a_page_for_one_seat_holds_nothing_of_the_others(cli):
    random_policy(open_game(game := example("poker", "kuhn"))).save(Path("kuhn.safetensors"))
    arena.match(game, ["kuhn.safetensors", "kuhn.safetensors"], matches=1, record="kept")
    seat = open_game(game).seats[0].name
    assert cli("watch", "kept", "--seat", seat, "--export", "seen.html").returncode == 0
    (packed,) = re.findall(r'"packed":"(.*?)"', Path("seen.html").read_text())
    replay = json.loads(gzip.decompress(base64.b64decode(packed)))
    ((viewer, frames),) = replay["viewers"]
    assert (viewer, {opinion[1] for opinion in replay["opinions"]}) == (seat, {0})
    assert {number for number, shape in enumerate(replay["shapes"]) if shape} == {
        n for frame in frames for n in frame
    }


@needs_programs("node")
@settings(max_examples=12)
@given(st.binary(max_size=300), st.integers(0, 5000), st.floats(0, 60), st.booleans())
def test_what_is_packed_unpacks_to_the_same(code, rows, spread, tightly):
    random = np.random.default_rng(rows)
    levels = random.normal(0, spread, (rows, 3)).round().clip(-127, 127)
    constants = {0: (levels * 0.25).astype(np.float32), 20_000: random.random(5, np.float32)}
    text, index = pack({"code": code * 20}, {"network": constants}, tightly)
    program = static("decompress.js", "unpack.js", tightly=tightly) + (
        f'const pieces = unpack("{text}", {literal(index)});'
        "console.log(JSON.stringify([...pieces.code, ...pieces.network].map(([at, run]) => [at, [...run]])));"
    )
    (_, own), *runs = json.loads(
        subprocess.run(["node"], input=program, capture_output=True, text=True).stdout
    )
    assert bytes(own) == code * 20
    for (place, weights), (offset, run) in zip(constants.items(), runs, strict=True):
        assert (offset, np.frombuffer(bytes(run), np.float32).tolist()) == (
            4 * place,
            weights.ravel().tolist(),
        )
