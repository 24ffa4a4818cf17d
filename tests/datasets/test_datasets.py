import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, league_file, outside, perfect_nim, toy, train_toy
from hypothesis import given, settings
from hypothesis import strategies as st

import arena
from arena.datasets import reader, writer
from arena.datasets.reader import Dataset
from arena.matches.replay import Replay
from arena.sim.catalogue import open_game

NIM = toy("nim")


def recorded(game=NIM, players=("bot:perfect", "bot:random"), **keys):
    arena.match(game, players, dataset="data.npz", **keys)
    return dict(np.load("data.npz"))


def test_rows_are_the_replays_decisions_with_what_each_earned(monkeypatch):
    monkeypatch.setattr(writer, "BYTES_AT_ONCE", 500)
    monkeypatch.setattr("arena.players.player.Player.most_matches", 3)
    data, expected = recorded(matches=8, record="kept"), []
    for match, path in enumerate(sorted(Path("kept").iterdir())):
        replay = Replay.load(path)
        for seat, player in enumerate(replay.header.players):
            ticks = [tick for tick, actions in enumerate(replay.footage.actions) if actions[seat] is not None]
            for tick, then in zip(ticks, [*ticks[1:], None], strict=False):
                earned = sum(rewards[seat] for rewards in replay.footage.rewards[tick:then])
                expected.append(
                    (
                        match,
                        seat,
                        tick,
                        player.name == "bot:random",
                        replay.footage.actions[tick][seat],
                        earned,
                        then is None,
                    )
                )
    names = "match", "seat", "tick", "player", "action", "reward", "terminated"
    assert list(zip(*(data[name].tolist() for name in names), strict=True)) == expected
    assert (perfect_nim(data) == data["action"])[data["player"] == 0].all()
    assert (data["placing"] == data["reward"])[data["terminated"]].all()


def test_a_time_out_is_told_from_an_ending():
    data = recorded(toy("patience"), ["bot:random"], matches=200)
    assert data["truncated"].any() and (data["truncated"] ^ data["terminated"]).sum() == 200


@pytest.mark.slow
def test_unlike_roles_get_a_file_each_and_no_file_is_overwritten():
    assert arena.match(toy("doors"), "bot:random", matches=5, dataset="d.npz").datasets == {
        "d-hider.npz": 5,
        "d-seeker.npz": 10,
    }
    with pytest.raises(arena.InputError, match="already exists"):
        arena.match(toy("doors"), "bot:random", dataset="d.npz")


def test_a_nested_observation_has_a_column_for_each_part():
    data = recorded(league_file(outside("Echo")), ["bot:random"], matches=4)
    assert (data["observation.dice"].shape, data["observation.parts.0"].shape) == ((4, 1, 2), (4,))


@settings(max_examples=25)
@given(st.integers(1, 40), st.integers(1, 50), st.integers(1, 4000))
def test_reading_goes_round_the_file_in_order_whatever_the_sizes(monkeypatch, rows, size, bytes_at_once):
    monkeypatch.setattr(reader, "BYTES_AT_ONCE", bytes_at_once)
    np.savez(
        "own.npz", observation=np.zeros((rows, 12)), action=np.zeros(rows, np.uint8), reward=np.arange(rows)
    )
    stream = Dataset(Path("own.npz"), open_game(NIM), "player", "stones-v1").round_and_round(size)
    assert np.concatenate([next(stream)["reward"] for _ in range(5)]).tolist() == [
        row % rows for row in range(5 * size)
    ]


def flip_a_byte(data):
    content = bytearray(Path("data.npz").read_bytes())
    content[zipfile.ZipFile("data.npz").getinfo("action_mask.npy").header_offset - 20] ^= 1
    Path("data.npz").write_bytes(content)


def from_the_future(data):
    with zipfile.ZipFile("data.npz", "a") as archive:
        archive.comment = b'{"format": 99}'


def saved_with(**changes):
    def save(data):
        changed = data | {name: change(data[name]) for name, change in changes.items()}
        np.savez("data.npz", **{name: column for name, column in changed.items() if column is not None})

    return save


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (flip_a_byte, "is damaged"),
        (lambda data: Path("data.npz").write_bytes(Path("data.npz").read_bytes()[:900]), "is damaged"),
        (lambda data: Path("data.npz").unlink(), "there is no data set"),
        (from_the_future, "Upgrade Arena"),
        (saved_with(action=lambda column: None), "no column named action"),
        (saved_with(action=lambda column: column + 1), "action is not one of Discrete"),
        (saved_with(reward=lambda column: column[1:]), "rows of reward"),
        (saved_with(observation=lambda column: column[:, :5]), r"shape \(5,\), and this game's is \(12,\)"),
        (saved_with(observation=lambda column: column + np.nan), "in row 0, observation is NaN"),
        (saved_with(observation=lambda column: column.astype(object)), "must hold numbers"),
        (saved_with(observation=np.asfortranarray), "Fortran order"),
        (
            lambda data: np.savez("data.npz", **{name: column[:0] for name, column in data.items()}),
            "no decisions",
        ),
    ],
)
def test_a_damaged_data_set_is_refused_before_a_run_is_made(spoil, cause):
    spoil(recorded())
    with pytest.raises(arena.InputError, match=cause):
        train_toy(NIM, 1, main__imitate="data.npz")
    assert not Path("run").exists()


def test_a_data_set_of_another_game_view_or_player_is_refused():
    recorded("tron", ["bot:hugger"], matches=1, view="local-v1")
    with pytest.raises(arena.InputError, match="recorded in tron-v1, not nim-v1"):
        train_toy(NIM, 1, main__imitate="data.npz")
    with pytest.raises(arena.InputError, match="holds the view local-v1, and the learner has territory-v1"):
        train_toy("tron", 1, main__imitate="data.npz")
    with pytest.raises(arena.InputError, match="Did you mean 'bot:hugger'"):
        train_toy(
            "tron", 1, main={"imitate": "data.npz", "view": "local-v1", "imitation": {"player": "hugger"}}
        )


def test_a_data_set_of_format_4_opens():
    dataset = Dataset(DATA / "dataset-format-4.npz", open_game(NIM), "player", "stones-v1", "bot:perfect")
    rows = next(dataset.round_and_round(30))
    assert (perfect_nim(rows) == rows["action"][:, 0]).all() and rows["terminated"].any()
