"""An export computes what the CPU does: rules, bots, drawings, networks and searches."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SUPPORT, needs_programs
from in_node import (
    GAMES,
    LOAD,
    as_text,
    assert_same_records,
    cpu_records,
    node,
    node_records,
    random_policy,
    script_of,
    write_script,
)

from arena.game import Circle, Line, Rect, Text
from arena.nn.network import SEAT
from arena.search.budget import Budget
from arena.search.guides import PolicyGuide, RolloutGuide
from arena.search.player import new_forest
from arena.sim.catalogue import open_game
from arena.web.compiled.drawing import KEYS
from arena.web.engine import Exported, why_no_search
from arena.web.export import export, exported
from arena.web.page import Sight

pytestmark = [pytest.mark.slow, needs_programs("node")]

SEEDS = [*range(199), 2**62 + 5]
KINDS = (Rect, Circle, Line, Text)


def positions(spec):
    """From the start, the middle and the end of random matches."""
    stages = [
        cpu_records(spec, range(ticks or 50, (ticks or 50) + 3), lambda _: "random", ticks)
        for ticks in (0, 1, 2, 5, 14, None)
    ]
    return np.frombuffer(b"".join(stage.tobytes() for stage in stages), spec.dtype).copy()


def movers(spec, records):
    return [
        (place, int(np.flatnonzero(acting)[-1]))
        for place, acting in enumerate(records["acting"])
        if acting.any()
    ]


def thoughts(file, spec, records, options):
    program = (
        LOAD
        + "return given.asked.map(([at, seat]) => game.think(load(given.records[at]), seat, given.options));"
    )
    return node(
        file, program, {"records": as_text(records), "asked": movers(spec, records), "options": options}
    )


def torchs_opinion(spec, policy, record, seat, state):
    words, view = np.frombuffer(record.tobytes(), np.int64)[None].copy(), policy.card.view
    seen = spec.parts(view, spec.observations(view, words, np.arange(len(spec.seats))[None] == seat))
    output = policy(list(map(torch.from_numpy, seen)), state | {SEAT: torch.tensor([spec.places[seat]])})
    return output, torch.from_numpy(record["legal"][:, seat] != 0)


def assert_same_opinion(policy, thought, output, legal):
    assert thought["value"] == pytest.approx(float(policy.estimates(output, legal)), abs=1e-4)
    likeliest = policy.pick(output, legal, None)[0].tolist()
    assert np.ravel(thought["action"]) == pytest.approx(likeliest, abs=1e-4)
    if thought["moves"]:
        logits = policy.network.head.prior_logits(output.outputs)[:, 0][legal[0, : len(output.outputs)]]
        found = np.log([move["share"] for move in thought["moves"]])
        np.testing.assert_allclose(found, logits.double().log_softmax(0), atol=1e-4, rtol=0)


def assert_same_network(file, spec, policy, records):
    for (place, seat), thought in zip(
        movers(spec, records), thoughts(file, spec, records, {"simulations": 0, "greedy": True}), strict=True
    ):
        opinion = torchs_opinion(
            spec, policy, records[place : place + 1], seat, policy.network.blank_state(1)
        )
        assert_same_opinion(policy, thought, *opinion)


def assert_same_search(file, spec, guide, records, simulations):
    """From one seed, it grows the same tree, unless rounding tips a near tie."""
    settings = RolloutGuide(guide) if isinstance(guide, str) else PolicyGuide(guide, spec.roles[0])
    forest, same = new_forest(spec, settings, Budget(simulations), 1, False), []
    found = thoughts(file, spec, records, {"simulations": simulations, "seed": 7})
    for (place, seat), thought in zip(movers(spec, records), found, strict=True):
        with torch.no_grad():
            words = np.frombuffer(records[place : place + 1].tobytes(), np.int64)[None]
            (tree,) = forest.search(words, np.array([seat]), np.array([7]))
        same.append(
            (thought["simulations"], thought["value"])
            == (tree["simulations"], pytest.approx(tree["value"][seat], abs=1e-3))
        )
        same.append(thought["action"] == tree["action"][seat])
    assert np.mean(same) >= 0.85


def assert_same_drawing(file, spec, records):
    program = """
    const drawing = game.openDrawing();
    return given.map(([entry, text, ...numbers]) => drawing.call(entry, load(text).record, ...numbers));"""
    calls, expected = [], []

    def expect(entry, text, numbers, answer):
        calls.append([entry, text, *numbers])
        expected.append([] if answer is None else np.ravel(answer))

    for text, match in zip(as_text(records), records.view(np.recarray), strict=True):
        for seat in (None, 0, 1)[: 3 if spec.draws_seats else 1]:
            numbers = [number for shape in spec.shapes(match, seat) for number in as_numbers(shape)]
            expect("draw", text, [-1 if seat is None else seat], numbers)
        for seat in np.flatnonzero(match.acting)[:2].tolist():
            for action in np.flatnonzero(match.legal[seat]).tolist() if spec.action_area else ():
                expect("area", text, [seat, action], spec.action_area(match, seat, action))
            for number, key in enumerate((None, *KEYS) if spec.controls else (), -1):
                expect("press", text, [seat, number], spec.controls.press(match, seat, key))
            if spec.controls and spec.controls.where:
                expect("where", text, [seat], spec.controls.where(match, seat))
    for call, found, wanted in zip(calls, node(file, LOAD + program, calls), expected, strict=True):
        # Numba and Python may round a tie in the third decimal differently.
        np.testing.assert_allclose(found, wanted, rtol=1e-6, atol=1.1e-3, err_msg=call[0])


def as_numbers(shape):
    numbers = [KINDS.index(type(shape)), *(each for each in shape if not isinstance(each, str)), 0, 0][:6]
    return numbers + [
        code for text in (getattr(shape, "text", ""), shape.colour) for code in (len(text), *map(ord, text))
    ]


@pytest.mark.parametrize("name", GAMES)
def test_every_game_and_example_gives_the_cpus_records_outputs_searches_and_pictures(name, tmp_path):
    game, shipped = GAMES[name]
    spec = open_game(game, {"size": 7} if name == "go" else {})
    keys = {
        "battle": {"encoder": "layout", "depth": 2},
        "connect_four": {"view": "board-v1", "cell_states": [[0, 0], [0, 1], [1, 0]]},
    }
    guides = (
        exported(spec, shipped).guides
        if shipped
        else dict.fromkeys(spec.roles, random_policy(spec, **keys.get(name, {})))
    )
    (page := tmp_path / "page.html").write_text(export(spec, Exported("it", guides), ["html"])["html"].text)
    file, records, policy = script_of(page), positions(spec), guides[spec.roles[0]]

    def bot_of(seed):
        return spec.bots[seed % len(spec.bots)] if seed < 20 else "random"

    assert_same_records(node_records(file, spec, SEEDS, bot_of), cpu_records(spec, SEEDS, bot_of))
    assert_same_network(file, spec, policy, records)
    if not why_no_search(spec, policy):
        assert_same_search(file, spec, policy, records, 4000 if policy.card.rolled else 60)
    if spec.canvas:
        assert Sight.of(spec).kind != "words"
        assert_same_drawing(file, spec, records)


def test_a_search_by_rollouts_is_the_cpus():
    spec = open_game(GAMES["connect_four"][0])
    assert_same_search(write_script(spec, "random"), spec, "random", positions(spec), 300)


@pytest.mark.parametrize(
    ("game", "options", "keys"),
    [
        (
            "pong",
            {"continuous": True},
            {"memory": True, "frames": 2, "seats": 2, "activation": "tanh", "hidden": [20, 9]},
        ),
        (
            "rail",
            {},
            {"view": "nearby-v1", "encoder": "conv", "layer_norm": True, "outputs": "action_values"},
        ),
        (f"{SUPPORT}/web_toys.py:camera", {}, {"grey": True, "resize": [20, 24], "frames": 2}),
        (f"{SUPPORT}/web_toys.py:camera", {}, {"view": "rows-v1", "encoder": "layout", "channels": 12}),
    ],
)
def test_each_kind_of_network_agrees_with_torch_through_a_match(game, options, keys):
    spec = open_game(game, options)
    policy, program = (
        random_policy(spec, **keys),
        """
    const match = game.start(3), seen = [];
    while (!match.get("over") && seen.length < 12) {
      const text = Buffer.from(match.record).toString("hex"), seat = match.get("acting").lastIndexOf(1);
      game.choose(match, 0);  // asking twice must not move its memory on twice
      const thoughts = game.seats.map((_, seat) => game.think(match, seat, { greedy: true }));
      if (seat >= 0) seen.push([text, seat, thoughts[seat]]);
      match.step(thoughts.map((thought) => thought?.action));
    }
    return seen;""",
    )
    states, seen = {}, node(write_script(spec, policy), program)
    assert len(seen) > 2
    for text, seat, thought in seen:
        record = np.frombuffer(bytes.fromhex(text), spec.dtype)
        output, legal = torchs_opinion(
            spec, policy, record, seat, states.get(seat, policy.network.blank_state(1))
        )
        assert_same_opinion(policy, thought, output, legal)
        states[seat] = dict(output.state)


def test_all_that_rules_may_be_written_with_runs_there_and_frees_what_it_allocates():
    spec = open_game(f"{SUPPORT}/web_toys.py:everything")
    file, seeds = write_script(spec, "random"), range(20)
    assert_same_records(
        node_records(file, spec, seeds, lambda _: "random"), cpu_records(spec, seeds, lambda _: "random")
    )
    program = """
    const used = (matches) => {
      for (let seed = 0; seed < matches; seed++) game.start(seed).step([0]);
      return memories[0].buffer.byteLength;
    };
    return [used(20), used(3000)];"""
    Path("watched.js").write_text(f"""
    const Memory = WebAssembly.Memory;
    globalThis.memories = [];
    WebAssembly.Memory = function (size) {{ return memories[memories.push(new Memory(size)) - 1]; }};
    module.exports = require("./{file}");""")
    before, after = node("watched.js", program)
    assert before == after


def test_a_drawing_may_be_written_freely(tmp_path):
    spec = open_game(f"{SUPPORT}/web_toys.py:sketch")
    (page := tmp_path / "page.html").write_text(
        export(spec, exported(spec, "bot:random"), ["html"])["html"].text
    )
    assert_same_drawing(script_of(page), spec, positions(spec))
