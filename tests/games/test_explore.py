import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from explore_reference import Reference, beside, reachable
from helpers import bots_play, started, train_toy
from hypothesis import given, settings
from hypothesis import strategies as st

import arena
from arena.sim.catalogue import open_game
from arena.sim.compiled.single import SingleMatch
from arena_games.explore import routes
from arena_games.explore.maps import parse_map
from arena_games.explore.rules import MARGIN, OPEN, UNSEEN, WALL
from arena_games.explore.views import FAR, TEAM

pytestmark = pytest.mark.slow

HOUSE = "########\n#S.#..G#\n#S...#.#\n########\n"
WORLDS = {
    "default": {},
    "crowded": {"agents": 8, "size": 11, "layout": "scattered", "sight": 1, "reward": "individual"},
    "house": {"agents": 2, "map": HOUSE, "goal": True, "sight": 1},
}
INSIDE = (slice(MARGIN, -MARGIN),) * 2
seeds = st.integers(0, 2**62)


@cache
def single(world, copy=0):
    """Seat 0 observes the whole map, and the others their surroundings."""
    spec = open_game("explore", WORLDS[world])
    return SingleMatch(spec, ["map-v1"] + ["local-v1"] * (len(spec.seats) - 1))


def cells(flags):
    return set(map(tuple, np.argwhere(flags).tolist()))


def places(match):
    return list(
        zip((match.fields["row"] - MARGIN).tolist(), (match.fields["column"] - MARGIN).tolist(), strict=True)
    )


def begin(world, seed):
    match = single(world)
    match.restart(seed)
    options, ground = match.spec.options, match.fields["ground"][INSIDE]
    goal = (
        (match.fields["goal_row"] - MARGIN, match.fields["goal_column"] - MARGIN) if options["goal"] else None
    )
    return match, Reference(
        ground.shape,
        cells(ground == OPEN),
        places(match),
        goal,
        options["sight"],
        options["reward"] == "team",
    )


def check_views(match, reference):
    seen, (row, column) = reference.seen, reference.places[1]
    floor, walls, own, team, goal = map(cells, match.observations[0])
    assert (floor, walls) == (seen & reference.floor, seen - reference.floor)
    assert (own, team, goal) == ({reference.places[0]}, set(reference.places[1:]), {reference.goal} - {None})

    local, unseen = match.observations[1], reference.cells - seen
    window = [(row + down, column + across) for down in range(-4, 5) for across in range(-4, 5)]
    assert local[:81].tolist() == [cell not in unseen and cell not in reference.floor for cell in window]
    assert local[81:162].tolist() == [cell in unseen for cell in window]
    counts = np.zeros((5, 5))
    for cell in unseen:
        counts[tuple(np.searchsorted([-7, -2, 3, 8], np.subtract(cell, (row, column)), side="right"))] += 1
    assert local[FAR:TEAM] == pytest.approx((counts / (counts + 4)).ravel())
    nearest = min(abs(r - row) + abs(c - column) for r, c in reference.places if (r, c) != (row, column))
    assert local[TEAM + 2] == pytest.approx(4 / (nearest + 4))
    assert match.fields["legal"][1].tolist() == [
        beside((row, column), action) in reference.floor for action in range(5)
    ]


@pytest.mark.parametrize("world", WORLDS)
@settings(max_examples=12)
@given(seed=seeds)
def test_rules_and_views_agree_with_the_reference_and_no_cell_is_shared(world, seed):
    (match, reference), random, ninety = begin(world, seed), np.random.default_rng(seed), []
    while not match.fields["over"]:
        if reference.tick % 8 == 0:
            check_views(match, reference)
        ninety += [reference.tick] * (reference.coverage >= 0.9)
        match.fields["action"][:] = actions = random.integers(5, size=len(reference.places))
        match.step()
        rewards, done = reference.step(actions)
        assert places(match) == reference.places
        assert len(set(reference.places)) == len(reference.places)
        assert match.fields["reward"] == pytest.approx(rewards, abs=1e-6)
        assert done == (match.fields["over"] and not match.fields["timed_out"])
    ninety += [reference.tick] * (reference.coverage >= 0.9) + [match.spec.max_ticks]
    metrics = [match.fields[name] for name in ("coverage", "overlap", "steps_to_90", "success")]
    assert metrics == pytest.approx(
        [reference.coverage, reference.overlap, ninety[0], float(done and world == "house")]
    )


@settings(max_examples=30)
@given(seed=seeds, ticks=st.integers(0, 12))
def test_nothing_unseen_reaches_a_view_a_mask_or_a_bot(seed, ticks):
    """Two worlds that differ in every unseen cell cannot be told apart."""
    sim, rows = started(single("default").spec, 2, seed)
    everyone, records = rows >= 0, sim._words.numpy().reshape(-1).view(sim.spec.dtype)
    for _ in range(ticks):
        sim.submit(rows, everyone, sim.bot_actions("frontier", rows, everyone))
        sim.step()
    records[1] = records[0]
    records["ground"][1] ^= records["known"][1] == UNSEEN
    records["open_cells"][1] += 50
    records["coverage"][1] /= 2
    evidence = [sim.observe(view, rows, everyone)[0] for view in ("local-v1", "map-v1", "routes-v1")]
    for one, other in (own.chunk(2) for own in [*evidence, sim.legal(rows)]):
        assert one.equal(other)
    for bot in ("frontier", "coordinated"):
        assert sim.bot_actions(bot, rows, everyone)[:4].equal(sim.bot_actions(bot, rows, everyone)[4:])


@settings(max_examples=10)
@given(seed=seeds, ticks=st.integers(0, 40))
def test_routes_count_the_unseen_cells_along_shortest_paths(seed, ticks):
    sim, rows = started(single("default").spec, 1, seed)
    for _ in range(ticks):
        sim.submit(rows, rows >= 0, sim.bot_actions("random", rows, rows >= 0))
        sim.step()
    seen, record = sim.observe("routes-v1", rows, rows >= 0)[0][0].numpy(), sim.record(0)
    start, passable = (record.row[0], record.column[0]), cells_of(record.known != WALL)
    from_start, unseen = steps_from(start, passable), cells_of(record.known == UNSEEN)
    for action, figures in enumerate(seen[routes.LOCAL : routes.SHARES].reshape(4, -1), start=1):
        onward = steps_from(beside(start, action), passable)
        steps = [1 + onward[cell] for cell in unseen & onward.keys() if 1 + onward[cell] == from_start[cell]]
        sums = figures[[routes.FAR_SUM, routes.OTHERS + routes.FAR_SUM]]
        assert (8 * sums / (1 - sums)).sum() == pytest.approx(sum(0.9**each for each in steps), rel=1e-3)
        nearest = figures[[routes.NEAREST, routes.OTHERS + routes.NEAREST]].max()
        assert nearest == pytest.approx(6 / (min(steps) + 5) if steps else 0)


def cells_of(flags):
    return set(map(tuple, np.argwhere(flags).tolist()))


def steps_from(start, passable):
    steps, queue = {start: 0} if start in passable else {}, [start] * (start in passable)
    for cell in queue:
        for following in {beside(cell, action) for action in range(1, 5)} & passable - steps.keys():
            steps[following] = steps[cell] + 1
            queue.append(following)
    return steps


@pytest.mark.parametrize(
    ("options", "walls"),
    [({}, (0.1, 0.3)), ({"size": 64, "agents": 1}, (0.15, 0.3)), (WORLDS["crowded"], (0.19, 0.21))],
)
def test_maps_are_connected_and_differ(options, walls):
    sim, _ = started(open_game("explore", options), 40)
    grounds = [sim.record(match).ground[INSIDE] for match in range(40)]
    for floor in (cells(ground == OPEN) for ground in grounds):
        assert reachable(floor, min(floor)).keys() == floor
    assert len({ground.tobytes() for ground in grounds}) == 40
    assert walls[0] < np.mean(grounds) < walls[1]


def test_the_bots_cover_every_map_and_sharing_out_pays():
    spec = single("default").spec
    frontier, coordinated = (bots_play(spec, [bot] * 4, 200) for bot in ("frontier", "coordinated"))
    assert (frontier.metrics[..., 0].min(), coordinated.metrics[..., 0].min()) == (1, 1)
    assert coordinated.ticks.mean() < frontier.ticks.mean() - 2
    assert bots_play(single("house").spec, ["frontier"] * 2, 20).metrics[..., 3].all()


@settings(max_examples=10)
@given(seed=seeds)
def test_frontier_steps_towards_the_nearest_unseen_cell(seed):
    (_, reference), (sim, rows) = begin("default", seed), started(single("default").spec, 1, seed)
    unseen = reference.cells - reference.seen

    def distance(cell):
        return min(
            steps for there, steps in reachable(unseen | reference.floor, cell).items() if there in unseen
        )

    for place, action in zip(
        reference.places, sim.bot_actions("frontier", rows, rows >= 0).flatten().tolist(), strict=True
    ):
        free = [
            there
            for way in range(1, 5)
            if (there := beside(place, way)) in reference.floor - set(reference.places)
        ]
        assert distance(beside(place, action)) == min(map(distance, free))


@pytest.mark.parametrize(
    "typed",
    [
        HOUSE.replace("\n", "\r\n"),
        "\ufeff" + HOUSE.replace(".", " ").rstrip(),
        "\n\n" + HOUSE.replace("\n", " \t\n") + "\n\n",
        "".join(f"    {line}\n" for line in HOUSE.splitlines()),
    ],
)
def test_a_map_as_users_save_it_is_the_same_map(typed):
    Path("map.txt").write_bytes(typed.encode())
    assert (
        parse_map(open_game("explore", {"map": "map.txt", "agents": 1}).options["map"]).marks
        == parse_map(HOUSE).marks
    ).all()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("#####\n#...#\n#..#\n#####\n", "line 3: the map is ragged: this row is 4 wide, and others 5"),
        ("\n....#.\n....#.\n", "line 2, column 6: the map is disconnected"),
        (".#\n#.\n", "disconnected"),
        ("." * 65 + "\n", "65 wide and 1 high, but a side is at most 64"),
        ("..\n" * 200_000, "200000 high"),
        ("..x\n", "line 1, column 3: 'x'"),
        ("##\n", "all walls"),
        ("\n\n", "empty"),
        ("S...\n", "1 cells to start on, for 4 agents"),
    ],
    ids=range(9),
)
def test_a_bad_map_gets_its_cause(cli, text, complaint):
    Path("map.txt").write_text(text)
    done = cli("match", "explore", "bot:random", "--option", "map=map.txt")
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr


def test_teams_are_compared_on_the_same_seeds_and_then_as_strangers(cli):
    words = ["explore", "bot:frontier", "bot:random", "--matches=30", "--json"]
    found = json.loads(cli("match", *words, "--cross-play").stdout)
    frontier, random = found["players"]
    assert (frontier["wins"], random["losses"]) == (30, 30)
    returns = [own["mean_return"] for own in found["cross_play"]]
    assert [returns[0], returns[2]] == pytest.approx([frontier["mean_return"], random["mean_return"]])
    assert found["cross_play"][2]["high"] < returns[1] < found["cross_play"][0]["low"]
    assert json.loads(cli("tournament", *words).stdout)["cross_play"] == found["cross_play"]
    assert "with 2" in cli("tournament", *words[:-1]).stdout
    assert "rival sides" in cli("match", "tron", "bot:random", "--cross-play").stderr


def test_independent_learners_are_one_player_and_meet_a_shared_policy(cli):
    small = {"run.matches": 16, "rating.matches": 2, "rating.finalists": 0, "rating.bots": []}
    ladder = arena.train("explore-independent", out="apart", steps=1000, overrides=small)
    assert list(ladder.champions) == ["first", "second", "third", "fourth"]
    train_toy("explore", 1000, "shared", rating__bots=[])
    done = cli("match", "explore", "shared", "apart", "--matches=2", "--cross-play")
    assert done.returncode == 0, done.stderr
    with pytest.raises(arena.InputError, match="leaves out agent_1"):
        arena.train("explore", steps=1, overrides={"game.roles": {"one": ["agent_0"]}})


def test_maps_of_mixed_sizes_are_squares_whose_edge_is_known():
    spec = open_game("explore", WORLDS["crowded"] | {"smallest": 10})
    sim, _ = started(spec, 40)
    known, sides = sim._field("known").numpy(), set()
    for record in map(sim.record, range(40)):
        floor = cells(record.ground[INSIDE] == OPEN)
        sides.add(side := int(np.sqrt(11**2 - record.walled_off)))
        assert (np.max([*floor], 0) == side - 1).all()
        assert record.open_cells == len(floor) == side**2 - side**2 // 5
    assert sides == {10, 11}
    assert (known[:, MARGIN + 10, MARGIN:-MARGIN] == WALL).all(1).tolist() == (
        sim._field("walled_off") > 0
    ).tolist()
    with pytest.raises(arena.InputError, match="Raise size"):
        open_game("explore", {"smallest": 30})


def test_tidy_rewards_add_the_outline_of_the_floor_that_was_unseen_at_the_start():
    plain, tidy = (open_game("explore", options) for options in ({}, {"reward": "tidy"}))
    record = started(plain, 1)[0].record(0)
    unseen = ((record.known == UNSEEN) & (record.ground == OPEN)).astype(int)
    outline = sum(abs(np.diff(unseen, axis=axis)).sum() for axis in (0, 1))
    returns = [bots_play(spec, ["coordinated"] * 4, 1).returns.sum() for spec in (plain, tidy)]
    assert returns[1] - returns[0] == pytest.approx(0.2 * outline, abs=1e-3)
