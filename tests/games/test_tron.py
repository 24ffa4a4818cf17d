from functools import cache

import numpy as np
import pytest
import torch
from helpers import bots_play, started
from hypothesis import given, settings
from hypothesis import strategies as st
from tron_reference import Reference

import arena
from arena.sim.catalogue import open_game
from arena.sim.compiled.single import SingleMatch
from arena_games.tron import chambers, chambers_view, protocol
from arena_games.tron.options import parse_map
from arena_games.tron.rules import MARGIN, ahead

CORRIDOR = "7 3\n#######\n#1   2#\n#######\n"
BOARDS = {
    "default": {},
    "crowded": {"size": 8, "players": 4, "obstacles": 0.15},
    "three": {"size": 33, "players": 3},
    "largest": {"size": 64, "obstacles": 0.2},
    "corridor": {"map": CORRIDOR},
}


@cache
def single(board):
    spec = open_game("tron", BOARDS[board])
    return SingleMatch(spec, ["territory-v1"] * len(spec.seats))


def begin(board, seed):
    match = single(board)
    match.restart(seed)
    return match, Reference(match.state(), match.fields["heading"])


def squash(amount, half):
    return amount / (abs(amount) + half)


def check_views(match, reference):
    for seat in reference.riding:
        seen = match.observations[seat]
        assert seen[:121].tolist() == reference.window(seat)
        for action, figures in enumerate(seen[128:].reshape(4, 7)):
            if reference.target(seat, action) not in reference.free:
                assert not figures.any()
                continue
            mine, theirs, apart = reference.territory(seat, action)
            expected = [1, squash(mine, 32), squash(theirs, 32), squash(mine - theirs, 8), int(apart)]
            assert figures[:5] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("board", BOARDS)
@settings(max_examples=40)
@given(seed=st.integers(0, 2**62), care=st.sampled_from([0.0, 0.9, 1.0]))
def test_rules_and_views_agree_with_the_reference(board, seed, care):
    match, reference = begin(board, seed)
    random, seats = np.random.default_rng(seed), range(len(reference.heads))
    while not reference.over:
        assert not match.fields["over"]
        if board in ("default", "crowded", "corridor") or random.random() < 0.03:
            check_views(match, reference)
        safe = [[a for a in range(4) if reference.target(seat, a) in reference.free] for seat in seats]
        actions = [random.choice(own if own and random.random() < care else 4) for own in safe]
        match.fields["action"][:] = actions
        match.step()
        reference.step(actions)
        assert set(map(tuple, np.argwhere(match.state() == 0))) == reference.free
        assert set(np.flatnonzero(match.fields["acting"])) == (set() if reference.over else reference.riding)
    assert match.fields["over"]
    assert match.fields["outcome"].tolist() == reference.moves
    assert match.fields["total"] == pytest.approx([reference.final_return(seat) for seat in seats])


def test_entering_one_cell_is_a_draw():
    match, _ = begin("corridor", 0)
    for _ in range(2):
        match.fields["action"][:] = [
            protocol.parse(match.record(), 0, "2"),
            protocol.parse(match.record(), 1, "4"),
        ]
        match.step()
    assert match.fields["over"]
    assert match.fields["outcome"].tolist() == [1, 1]
    assert match.fields["total"].tolist() == [0, 0]


@pytest.mark.parametrize("board", ["default", "crowded", "largest"])
@given(seed=st.integers(0, 2**62))
def test_every_seat_starts_with_the_same_view_and_room_to_move(board, seed):
    match, _ = begin(board, seed)
    for seen in match.observations:
        assert seen[:121].tolist() == match.observations[0][:121].tolist()
        assert seen[128:].tolist() == match.observations[0][128:].tolist()
        assert seen[128::7].sum() >= 2


def test_starts_vary_and_three_players_share_the_middle_place():
    assert len({begin("default", seed)[1].heads[0] for seed in range(1000)}) > 150
    middles = []
    for seed in range(600):
        heads = np.array([cell for _, cell in sorted(begin("three", seed)[1].heads.items())])
        middles.append(np.square(heads[:, None] - heads).sum((1, 2)).argmin())
    assert np.bincount(middles).min() > 160


def test_obstacles_cover_about_their_share():
    assert np.mean([begin("largest", seed)[0].state() == 1 for seed in range(20)]) == pytest.approx(
        0.2, abs=0.01
    )


@pytest.mark.parametrize("board", ["default", "crowded"])
@pytest.mark.parametrize("bot", ["hugger", "flood", "voronoi", "search"])
@pytest.mark.slow
def test_bots_take_a_free_cell_and_leave_the_match_as_it_was(board, bot):
    sim, rows = started(single(board).spec, 50)
    while not sim.over.all():
        acting = sim.acting.take(rows)
        before = sim.observe("territory-v1", rows, acting)[0].clone()
        actions = sim.bot_actions(bot, rows, acting).long()
        free = before[:, 128::7]
        assert torch.equal(free[rows, actions[:, 0]], free.max(1).values)
        assert torch.equal(sim.observe("territory-v1", rows, acting)[0], before)
        sim.submit(rows, acting, actions)
        sim.step()


def test_random_is_uniform_over_legal_moves_fatal_or_not(tron):
    sim, rows = started(tron, 3000)
    for expected in ([0.25] * 4, [1 / 3, 1 / 3, 0, 1 / 3]):
        acting = sim.acting.take(rows)
        actions = sim.bot_actions("random", rows, acting)
        assert actions[acting, 0].bincount() / acting.sum() == pytest.approx(expected, abs=0.025)
        sim.submit(rows, acting, actions)
        sim.step()


@pytest.mark.parametrize(
    ("better", "worse"),
    [("hugger", "random"), ("flood", "hugger"), ("voronoi", "flood"), ("search", "voronoi")],
)
def test_each_bot_beats_the_one_below(tron, better, worse):
    duels = bots_play(tron, [better, worse], 200).duels(tron.teams)
    assert duels.score[duels.player == 0].mean() > 0.58


def test_the_prompt_is_a_map_file_from_the_seats_own_side():
    match, _ = begin("corridor", 0)
    assert protocol.prompt(match.record(), 0) == CORRIDOR
    assert protocol.prompt(match.record(), 1) == "7 3\n#######\n#2   1#\n#######\n"


@given(seed=st.integers(0, 2**62))
def test_a_prompt_parses_back_to_its_board(seed):
    match, reference = begin("largest", seed)
    board = parse_map(protocol.prompt(match.record(), 0))
    assert (board.walls == (match.state() == 1)).all()
    assert board.starts == [reference.heads[0], reference.heads[1]]


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + CORRIDOR.replace("\n", "\r\n").encode(),
        CORRIDOR.strip().encode(),
        ("\n" + CORRIDOR.replace("\n", "  \n") + "\n\n").encode(),
    ],
)
def test_maps_as_editors_save_them(saved, tmp_path):
    (tmp_path / "é map.txt").write_bytes(saved)
    board = parse_map(open_game("tron", {"map": "é map.txt"}).options["map"])
    assert (board.walls.shape, board.walls.any(), board.starts) == ((1, 5), False, [(0, 0), (0, 4)])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "line 1: expected the width and height"),
        ("#####\n#1 2#\n#####", "line 1: expected the width and height"),
        ("67 3\n", "line 1: a side is at most 66"),
        ("5 4\n#####\n#1 2#\n#####", "the height is 4, but 3 rows"),
        ("5 3\n#####\n#1  2#\n#####", "line 3: the row is 6 wide"),
        ("5 3\n#####\n#1x2#\n#####", "line 3, column 3: 'x'"),
        ("5 3\n#####\n#121#\n#####", "line 3: a second start for player 1"),
        ("5 3\n#####\n#1 3#\n#####", "no start for player 2"),
        ("5 3\n## ##\n#1 2#\n#####", "line 2: the border has a gap"),
        ("5 3\n#####\n#132#\n#####", "Set players=3"),
    ],
)
def test_broken_maps_name_the_cause(text, complaint, tmp_path):
    (tmp_path / "map.txt").write_text(text)
    with pytest.raises(arena.InputError, match=complaint):
        open_game("tron", {"map": "map.txt"})


@given(st.text("0123456789# \n", max_size=40) | st.text("#12 \n", max_size=20).map("4 3\n".__add__))
def test_any_text_is_a_map_or_a_located_error(text):
    try:
        assert len(parse_map(text).starts) >= 2
    except ValueError as error:
        assert str(error).startswith("line")


def longest_ride(free, cell):
    steps = [(cell[0] + down, cell[1] + across) for down, across in ((0, 1), (1, 0), (0, -1), (-1, 0))]
    return max((1 + longest_ride(free - {step}, step) for step in steps if step in free), default=0)


def crowded_position(seed, ticks):
    """After safe moves at random."""
    match, random = small_uneven_board(), np.random.default_rng(seed)
    match.restart(seed)
    for _ in range(ticks):
        record = match.record()
        safe = [
            [turn for turn in range(4) if not record.cell[ahead(record, seat, turn)]] for seat in range(2)
        ]
        if record.over or not all(safe):
            break
        match.fields["action"][:] = [random.choice(each) for each in safe]
        match.step()
    return match


@cache
def small_uneven_board():
    return SingleMatch(
        open_game("tron", {"size": 6, "starts": "uneven", "obstacles": 0.2}), ["chambers-v1"] * 2
    )


@pytest.mark.slow
def test_chambers_bound_what_a_cycle_can_fill_and_are_mostly_exact():
    slack = []
    for seed in range(300):
        record = crowded_position(seed, 2 + seed % 6).record()
        owners = record.owner.reshape(8, 7)[1:-1, :-1]
        for seat in range(0 if record.over else 2):
            owned = set(map(tuple, np.argwhere(owners == seat + 1).tolist()))
            assert len(owned) == record.holdings[seat, chambers.CELLS]
            ride = longest_ride(owned, (record.row[seat] - MARGIN, record.column[seat] - MARGIN))
            slack.append(record.holdings[seat, chambers.FILL] - ride)
    assert min(slack) == 0
    assert np.mean(np.equal(slack, 0)) > 0.9


def test_the_chambers_view_of_a_mirrored_board_is_its_declared_image():
    for seed in range(50):
        match = crowded_position(seed, seed % 6)
        record, seen = match.record(), [each.copy() for each in match.observations]
        record.cell[:], record.column[:] = record.cell[:, ::-1].copy(), 2 * MARGIN + 5 - record.column
        record.heading[:], record.surveyed = -record.heading % 4, 0
        match._observe()
        for before, after in zip(seen, match.observations, strict=True):
            image, fills = chambers_view.mirrored(before), slice(chambers_view.HOLDINGS, None)
            assert image[: fills.start].tolist() == after[: fills.start].tolist()
            assert image[fills] == pytest.approx(after[fills])


def test_uneven_starts_lie_apart_and_are_seldom_symmetric():
    heads = [
        np.c_[(record := crowded_position(seed, 0).record()).row, record.column] - MARGIN
        for seed in range(100)
    ]
    assert min(abs(one - other).sum() for one, other in heads) == 3
    assert np.mean([(one + other == 5).all() for one, other in heads]) < 0.2
