import gzip
import json
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import rail_traces
import torch
from flatland_bridge import Driver, save_scenarios
from helpers import DATA, bots_play, started
from hypothesis import given, settings
from hypothesis import strategies as st

import arena
from arena.sim.catalogue import open_game
from arena.sim.compiled.single import SingleMatch
from arena_games.rail.routes_view import BRANCH, FIRST_BRANCH, GRIDLOCK
from arena_games.rail.rules import BROKEN, DONE, FORWARD, LEFT, MOVING, RIGHT, STOP
from arena_games.rail.scenarios import Scenario, parse_scenarios
from arena_games.rail.track import VALID, link
from arena_games.rail.views import BLOCKED, CONFLICT, DETOURS, FACING, OWN, PER_BRANCH

pytestmark = pytest.mark.slow

TRACES = json.loads(gzip.decompress((DATA / "flatland-traces.json.gz").read_bytes()))
N, E, S, W = range(4)
LINE = link(E, W)
# A single line with a passing loop, and a dead end at each end.
LOOP = [
    [link(E, E), LINE, LINE, LINE | link(W, S), LINE, LINE, LINE | link(S, E), LINE, LINE, link(W, W)],
    [0, 0, 0, link(N, E), LINE, LINE, link(W, N), 0, 0, 0],
]


def train(start, heading, target, period=1, earliest=0):
    timing = {"period": period, "earliest": earliest, "latest": 20}
    return {"start": [0, start], "heading": heading, "target": [0, target]} | timing


MEETING = {"grid": LOOP, "max_steps": 40, "trains": [train(1, E, 9), train(8, W, 0)]}
ALONE = {"grid": LOOP, "max_steps": 30, "trains": [train(1, E, 9, period=2)]}


def lines(*scenarios):
    return "".join(json.dumps(own) + "\n" for own in scenarios)


@cache
def small():
    return open_game("rail", {"scenarios": lines(MEETING, ALONE)})


@cache
def level_0():
    return open_game("rail")


@pytest.mark.parametrize("end_early", [False, True])
def test_every_step_agrees_with_episodes_recorded_in_flatland(end_early):
    compared, early = rail_traces.check(TRACES, end_early)
    assert (compared > 2000, early > 0) == (True, end_early)
    assert min(rail_traces.manoeuvres(TRACES)) > 0
    assert {state for trace in TRACES for step in trace["seen"] for state, *_ in step} == set(range(7))


def test_there_are_thirty_valid_cells():
    assert len(VALID) == 30
    assert {0x8020, 0x9220, 0x8421, 0x9621, 0xCC33, 0x5202, 0x2000, 0x4002, 0xC022} < VALID


def scenario_in(match):
    def place(cell):
        return int(match.row_of[cell]), int(match.column_of[cell])

    trains = [
        {"start": place(match.start[seat] >> 2), "heading": match.start[seat] & 3}
        | {"target": place(match.target[match.goal[seat]])}
        | {key: match[key][seat] for key in ("period", "earliest", "latest")}
        for seat in range(match.trains)
    ]
    return Scenario(grid=match.grid.tolist(), max_steps=match.last_step, trains=trains)


def test_generated_scenarios_are_valid_differ_and_keep_the_challenges_timetable():
    sim, _ = started(level_0(), 60)
    records = [sim.record(match) for match in range(60)]
    assert len({str(scenario_in(record).grid) for record in records}) == 60
    for record in records:
        travel = (record.distance[record.goal, record.start] + 1) * record.period
        assert record.last_step == int(np.ceil(1.5 * travel.max()) + 0.2 * travel.mean() + 1e-9)
        assert (record.latest - record.earliest == np.ceil(1.3 * travel + 0.2 * travel.mean() - 1e-9)).all()
        assert (
            record.earliest
            < np.maximum(record.last_step - record.last_step // 20 - (record.latest - record.earliest), 1)
        ).all()


def test_breakdowns_come_at_the_stated_rate_whatever_is_played():
    downs = []
    for bot in ("planner", "random"):
        sim, rows = started(level_0(), 500)
        downs.append([])
        for _ in range(30):
            sim.submit(rows, rows >= 0, sim.bot_actions(bot, rows, rows >= 0))
            sim.step()
            downs[-1].append(sim._field("down").numpy().copy())
    downs = np.array(downs)
    assert np.array_equal(downs[0, :15], downs[1, :15])
    repairs = downs[0][1:][np.diff(downs[0], axis=0) > 0]
    assert len(repairs) == pytest.approx(29 * 500 * 7 / 540, rel=0.2)
    assert (repairs.min(), repairs.max()) == (20, 50)


@settings(max_examples=15)
@given(seed=st.integers(0, 2**62))
def test_under_any_play_a_cell_holds_one_train_and_a_stuck_one_stays(seed):
    (sim, rows), stuck = started(level_0(), 1, seed), {}
    while not sim.over.all():
        sim.submit(
            rows, rows >= 0, sim.bot_actions("random" if sim.ticks[0] % 3 else "shortest", rows, rows >= 0)
        )
        sim.step()
        match = sim.record(0)
        cells = match.node[(match.state >= MOVING) & (match.state <= BROKEN)] >> 2
        assert sorted(cells) == np.flatnonzero(match.occupant).tolist()
        for seat in np.flatnonzero(match.stuck):
            assert stuck.setdefault(seat, match.node[seat]) == match.node[seat]
    assert (match.arrived, match.deadlocked) == ((match.state == DONE).mean(), len(stuck) / 7)


def test_the_planner_never_deadlocks_and_brings_in_far_more_than_shortest():
    planner, shortest = (
        bots_play(level_0(), [bot] * 7, 100).metrics[:, 0].mean(0) for bot in ("planner", "shortest")
    )
    assert (planner[2], planner[0] > 0.9, shortest[0] < 0.75) == (0, True, True)


@cache
def mixed():
    """The rail league's lesson."""
    return open_game("rail", {"level": 4, "mixed": True, "reward": "arrivals"})


def test_mixed_traffic_has_each_level_up_to_its_own():
    sim, _ = started(mixed(), 60)
    records = [sim.record(match) for match in range(60)]
    drawn = {(own.trains, own.cities, own.interval) for own in records}
    assert drawn == {(7, 2, 540), (10, 2, 900), (20, 3, 1800), (50, 3, 4500), (80, 5, 7200)}
    assert all(own.absent.tolist() == [seat >= own.trains for seat in range(80)] for own in records)
    assert all(len(scenario_in(own).trains) == own.trains for own in records)


def test_the_cautious_bot_hardly_ever_deadlocks_even_in_heavy_traffic():
    arrived, _, deadlocked = bots_play(mixed(), ["cautious"] * 80, 20).metrics[:, 0].T
    assert ((deadlocked > 0).sum() <= 1, arrived.mean() > 0.6) == (True, True)


def test_usual_routes_share_out_a_passing_loop_and_gridlock_is_foreseen():
    # The bridge's test has the same scenario, so this view is compiled once.
    match = SingleMatch(open_game("rail", {"scenarios": lines(MEETING)}), ["routes-v1"] * 2)
    match.restart(0)
    match.fields["action"][:] = FORWARD
    while match.record().column_of[match.fields["node"][0] >> 2] < 3:
        match.step()
    record = match.record()
    in_the_loop = [
        record.row_of[record.route[seat, : record.route_length[seat]] >> 2].max() for seat in (0, 1)
    ]
    assert (sorted(in_the_loop), record.gridlocked_now) == ([0, 1], 0)
    branches = match.observations[0][FIRST_BRANCH:].reshape(2, BRANCH)[:, GRIDLOCK:]
    adds_gridlock, is_usual = branches[:, 1].tolist(), branches[:, 8].tolist()
    assert (is_usual[in_the_loop[0]], adds_gridlock) == (1, is_usual[::-1])


def test_one_view_does_not_change_what_another_shows():
    (alone, rows), (mixing, _) = started(level_0(), 8), started(level_0(), 8)
    for _ in range(120):
        for sim in (alone, mixing):
            sim.submit(rows, rows >= 0, sim.bot_actions("shortest", rows, rows >= 0))
            sim.step()
        views = ["branches-v1", "routes-v1"]
        expected = [alone.observe(view, rows, rows >= 0)[0] for view in views]
        assert all(
            torch.equal(mixing.observe(view, rows, rows >= 0)[0], expected.pop()) for view in views[::-1]
        )


def test_a_head_on_meeting_ends_early_with_the_score_worked_by_hand():
    results = bots_play(small(), ["shortest"] * 2, 1)
    # They meet in cells 4 and 5. Each would be 20 + 6 steps late: six cells are left, both ends counted.
    assert results.metrics[0, 0] == pytest.approx([0, 1 - 26 / 40, 1])
    assert results.ticks[0] == 5
    assert results.returns[0] == pytest.approx([-2 - 3 / 40] * 2)  # a deadlock, after three steps on the map
    assert bots_play(small(), ["planner"] * 2, 1).metrics[0, 0].tolist() == [1, 1, 0]


def test_a_train_that_stands_on_the_line_pays_for_its_time_and_for_being_stranded():
    match = SingleMatch(small(), ["branches-v1"] * 2)
    match.restart(1)
    while not match.fields["over"]:
        match.fields["action"][:] = STOP if match.fields["state"][0] >= MOVING else FORWARD
        match.step()
    assert match.fields["total"][0] == pytest.approx(-29 / 30 - 1)  # it enters on the second of 30 steps


def test_a_train_is_asked_only_at_choices_and_sees_the_other_coming():
    match, asked = SingleMatch(small(), ["branches-v1"] * 2), []
    match.restart(0)
    while not match.fields["over"]:
        match.fields["action"][:] = FORWARD
        if match.fields["acting"][0]:
            asked.append(
                (
                    match.record().column_of[match.fields["node"][0] >> 2],
                    match.fields["legal"][0].nonzero()[0].tolist(),
                )
            )
            if len(asked) == 3:
                straight, loop = match.observations[0][OWN:].reshape(2, PER_BRANCH).copy()
                match.fields["action"][0] = RIGHT
        match.step()
    assert asked[:3] == [(1, [FORWARD, STOP]), (2, [FORWARD, STOP]), (3, [LEFT, RIGHT, STOP])]
    assert match.fields["arrived"] == 1
    assert (straight[FACING], straight[CONFLICT], straight[BLOCKED], straight[DETOURS + 6]) == (0.75, 1, 0, 0)
    assert (loop[1], loop[CONFLICT], loop[DETOURS]) == pytest.approx((2 / (2 + 8), 0, 6 / (2 + 6)))


def test_a_files_scenarios_are_played_in_order_with_seats_for_the_largest(cli):
    env = arena.make("rail", scenarios=lines(MEETING, ALONE))
    assert [len(env.reset()[0]) for _ in range(4)] == [2, 1, 2, 1]
    Path("two.jsonl").write_bytes(b"\xef\xbb\xbf" + lines(MEETING, ALONE).replace("\n", "\r\n\r\n").encode())
    for matches, arrived in ((1, 0), (2, 0.5), (3, 1 / 3)):
        done = cli(
            "match",
            "rail",
            "bot:shortest",
            "--option=scenarios=two.jsonl",
            f"--matches={matches}",
            "--seed=3",
            "--json",
        )
        assert json.loads(done.stdout)["players"][0]["metrics"]["arrived"] == pytest.approx(arrived)
    assert parse_scenarios(json.dumps(ALONE, indent=2)) == parse_scenarios(lines(ALONE))


def altered(row, column, cell):
    grid = np.array(LOOP)
    grid[row, column] = cell
    return {"grid": grid.tolist()}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (altered(1, 4, 7), "line 2: cell [1, 4]: 7 is not one of the 30 valid cells"),
        (altered(1, 5, 0), "line 2: cell [1, 4]: its track leads nowhere to the east"),
        (altered(0, 9, LINE), "cell [0, 9]: its track leads nowhere to the east"),
        (
            {"trains": [train(1, E, 2) | {"target": [1, 0]}]},
            "train 0, cell [0, 1]: its target, cell [1, 0], cannot be",
        ),
        ({"trains": [train(1, N, 2)]}, "cell [0, 1]: there is no track here for a train heading north"),
        ({"trains": [train(-1, E, 2)]}, "cell [0, -1]: there is no track"),
        ({"trains": [train(1, E, 2)] * 201}, "line 2: there are 201 trains"),
        ({"trains": [train(1, E, 2, period=5)]}, "trains.0.period: must be at least 1 and at most 4"),
        ({"grid": [[0] * 101]}, "100 a side"),
        ({"grid": [[0], [0, 0]]}, "one width"),
        ({"max_step": 3}, "Did you mean 'max_steps'"),
    ],
    ids=range(11),
)
def test_a_bad_scenario_is_refused_with_its_line_and_cell(cli, change, complaint):
    Path("bad.jsonl").write_text(lines(ALONE, MEETING | change))
    done = cli("match", "rail", "bot:random", "--option=scenarios=bad.jsonl")
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr


@pytest.fixture(scope="module")
def rail_run(tmp_path_factory):
    path = tmp_path_factory.mktemp("rail")
    keys = {"run.matches": 64, "rating.matches": 4, "rating.finalists": 0, "lessons": []}
    keys["learners.main.network.hidden"] = [64]
    arena.train(
        "rail",
        out=path,
        steps=300_000,
        options={"level": 0},
        overrides=keys | {"learners.main.settings.minibatch": 256},
    )
    return path


def test_a_short_run_learns_to_avoid_deadlocks(cli, rail_run):
    found = json.loads(
        cli("match", "rail", f"{rail_run}:latest", "bot:shortest", "--greedy", "--json").stdout
    )
    learned, shortest = (player["metrics"] for player in found["players"])
    assert learned["arrived"] > shortest["arrived"] + 0.05


@pytest.mark.parametrize("league", ["rail-independent", "rail-recurrent"])
def test_the_other_ready_leagues_train(league):
    keys = {"run.matches": 14, "rating.matches": 1, "rating.finalists": 0, "rating.bots": []}
    assert arena.train(league, out="run", steps=100, overrides=keys).steps >= 100


def test_the_pretrained_policy_brings_in_nearly_every_train(match):
    (found,) = match("rail", "pretrained:rail", "--greedy", "--option=level=0", "--matches=100")
    assert found["metrics"]["arrived"] > 0.92


def test_the_bridge_saves_an_env_and_drives_it(rail_run):
    """A stand-in with the attributes of Flatland's env. benchmarks/rail.py drives the real one."""
    agents = [
        SimpleNamespace(
            initial_configuration=(own["start"], own["heading"]),
            targets={(tuple(own["target"]), E)},
            speed_counter=SimpleNamespace(max_speed=1),
            earliest_departure=0,
            latest_arrival=20,
            malfunction_handler=SimpleNamespace(num_malfunctions=0, malfunction_down_counter=0),
        )
        for own in MEETING["trains"]
    ]
    rail = SimpleNamespace(grid=np.array(LOOP))
    env = SimpleNamespace(agents=agents, rail=rail, _max_episode_steps=40, malfunction_process_data=(0, 0, 0))
    save_scenarios([env], "saved.jsonl")
    assert parse_scenarios(Path("saved.jsonl").read_text()) == parse_scenarios(lines(MEETING | {"name": "0"}))
    with Driver(f"{rail_run}:latest", sys.executable) as driver:
        driver.follow(env)
        actions = [driver.actions()]
        agents[1].malfunction_handler = SimpleNamespace(num_malfunctions=1, malfunction_down_counter=30)
        actions += [driver.actions() for _ in range(3)]
    assert [[*step.values()] for step in actions] == [[0, 0]] + [[FORWARD, 0]] * 3
