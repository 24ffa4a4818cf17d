"""Stored files: those of every released format open, and damaged or newer ones are refused by name."""

import json
import shutil
import sqlite3
import tomllib
import zipfile
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
from helpers import DATA, decisions, policy_digests, search_toy, started
from hypothesis import given
from hypothesis import strategies as st

import arena
from arena.game import Text
from arena.matches import replay
from arena.matches.replay import Replay
from arena.nn.policy import Policy
from arena.nn.tensor_file import read_tensors, write_tensors
from arena.runs.database import uri_of
from arena.runs.folder import CHECKPOINT_FORMAT

RUN = DATA / "run-format-3"
POLICY = RUN / "policies/main-1.safetensors"
REPLAY = DATA / "replay-format-3.replay"
EXPECTED_3 = json.loads((DATA / "expected-3.json").read_text())
EXPECTED_4 = json.loads((DATA / "expected-4.json").read_text())
EXPECTED_5 = json.loads((DATA / "expected-5.json").read_text())


def test_a_format_3_replay_opens_and_its_actions_still_play_out():
    stored = Replay.load(REPLAY)
    assert len(stored.frame(stored.header.ticks)) > len(stored.frame(0)) > 0
    env = arena.make(stored.header.game, **stored.header.options)
    env.reset(seed=stored.header.seed)
    for actions, rewards in zip(stored.footage.actions, stored.footage.rewards, strict=True):
        assert list(env.step(dict(zip(env.agents, actions, strict=True)))[1].values()) == rewards
    assert not env.agents


def test_a_format_5_replay_shows_each_seat_only_its_own_die():
    stored = Replay.load(DATA / "replay-format-5.replay")

    def hidden(viewer):
        return [shape.text == "?" for shape in stored.seen_by(viewer).frame(0) if isinstance(shape, Text)]

    assert [*map(hidden, (None, "player_0", "player_1"))] == [[False, False], [False, True], [True, False]]


@pytest.mark.parametrize("name", EXPECTED_3["decisions"])
def test_a_format_3_policy_decides_the_same(name):
    assert decisions(DATA / name) == pytest.approx(EXPECTED_3["decisions"][name], abs=1e-5)


def test_a_format_3_run_of_two_ranks_has_its_ladder_and_resumes_with_one(cli):
    shutil.copytree(DATA / "run-format-3", "run")
    ladder = json.loads(cli("ladder", "run", "--json").stdout)
    assert {player["name"]: player["elo"] for player in ladder["players"]} == pytest.approx(EXPECTED_3["elo"])
    assert ladder["champions"] == EXPECTED_3["champions"]
    steps = ladder["steps"] + 100
    assert arena.train(resume="run", steps=steps, overrides={"run.processes": 1}).steps >= steps
    assert policy_digests(DATA / "run-format-3").items() < policy_digests(Path("run")).items()


def test_a_format_3_policy_and_replay_hold_the_same_thoughts():
    stored, seen = (
        Replay.load(DATA / "replay-format-3.replay"),
        arena.make("tron").reset(seed=7)[0]["player_0"],
    )
    chances = arena.load(DATA / "run-format-3/policies/main-1.safetensors").probabilities(seen)
    assert chances == pytest.approx(EXPECTED_3["probabilities"], abs=1e-5)
    tick, seat, (*thoughts, search) = stored.footage.opinions[0]
    assert (json.loads(json.dumps([tick, seat, thoughts])), search) == (EXPECTED_3["opinion"], None)
    assert replay.read_cover(REPLAY)


def test_a_format_3_run_resumes_under_the_teams_that_it_had():
    """Its game is cooperative, and was taken for one against one."""
    shutil.copytree(DATA / "run-format-3-outside", "run")
    assert arena.train(resume="run", steps=1200).steps >= 1200
    league = tomllib.loads(Path("run/league.toml").read_text())
    assert (len(league["game"]["teams"]), league["game"]["outcome"]) == (2, "return")
    assert league["learners"]["main"]["settings"]["learning_rate"] == [1e-3, 1e-4]
    assert policy_digests(DATA / "run-format-3-outside").items() < policy_digests(Path("run")).items()


@pytest.mark.parametrize(
    ("name", "game"), [("run-format-4", None), ("run-format-4-general-sum", "env_styles:Favour")]
)
def test_a_format_4_run_has_its_ladder_and_replays_and_finds_its_rules_unchanged(cli, name, game):
    shutil.copytree(DATA / name, "run")
    ladder = json.loads(cli("ladder", "run", "--json").stdout)
    assert {player["name"]: player["elo"] for player in ladder["players"]} == pytest.approx(EXPECTED_4[name])
    assert all(Replay.load(path).header.run for path in Path("run/replays").iterdir())
    assert arena.train(game=game, resume="run", steps=ladder["steps"] + 50).steps > ladder["steps"]
    assert policy_digests(DATA / name).items() < policy_digests(Path("run")).items()


def test_a_format_4_policy_with_seats_and_mixed_actions_decides_the_same():
    player = arena.load(DATA / "policy-format-4-mixed.safetensors")
    for agent, expected in EXPECTED_4["mixed"].items():
        force = player.act(1, greedy=True, agent=agent)["more"][0]
        assert [*player.probabilities(1, agent=agent), *force] == pytest.approx(expected, abs=1e-5)


def test_a_frame_that_is_no_picture_is_damage():
    with pytest.raises(arena.InputError, match="damaged"):
        Replay.load(altered_replay("footage.json", shapes=[["frame", "AAAA"]] * 1000))


def test_a_replay_survives_saving():
    Replay.load(REPLAY).save(Path("copy.replay"))
    assert Replay.load(Path("copy.replay")) == Replay.load(REPLAY)


def altered_replay(member, **changes):
    with zipfile.ZipFile(REPLAY) as source, zipfile.ZipFile("altered.replay", "w") as target:
        for name in source.namelist():
            target.writestr(
                name, json.dumps(json.loads(source.read(name)) | (changes if name == member else {}))
            )
    return Path("altered.replay")


@pytest.mark.parametrize(("version", "refusal"), [(99, "Upgrade Arena"), (2, "no release of Arena wrote")])
def test_a_newer_or_an_unreleased_format_is_refused(cli, version, refusal):
    shutil.copytree(RUN, "run")
    with closing(sqlite3.connect("run/results.sqlite")) as connection:
        connection.execute(f"PRAGMA user_version = {version}")
    Path("run/league.toml").write_text("key_from_the_future = 1")
    write_tensors(Path("new.safetensors"), "policy", version, {}, {})
    for words in (
        ["ladder", "run"],
        ["league", "--resume", "run"],
        ["match", "tron", "new.safetensors"],
        ["watch", altered_replay("header.json", format=version, key_from_the_future=1)],
    ):
        done = cli(*words)
        assert (done.returncode, refusal in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    "changes", [{"frames": [[0]]}, {"shapes": []}, {"shapes": [["rect", 0, 0, 1, 1, "red"]]}, {"rewards": 3}]
)
def test_a_replay_that_contradicts_itself_is_damaged(changes):
    with pytest.raises(arena.InputError, match="damaged"):
        Replay.load(altered_replay("footage.json", **changes))


def test_a_replay_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(replay, "MAX_UNPACKED_BYTES", 2000)
    with pytest.raises(arena.InputError, match="limit"):
        Replay.load(REPLAY)


def test_a_policy_cannot_ask_for_memory_that_its_weights_do_not_fill():
    header, tensors = read_tensors(POLICY, "policy", 3)
    write_tensors(Path("huge.safetensors"), "policy", 3, header | {"actions": {"n": 10**12}}, tensors)
    with pytest.raises(arena.InputError, match="do not fit"):
        arena.load("huge.safetensors")


def policy_content(path):
    policy = Policy.load(path)
    return policy.card, [tensor.tolist() for tensor in policy.network.state_dict().values()]


@pytest.mark.parametrize(("original", "content"), [(POLICY, policy_content), (REPLAY, Replay.load)])
@given(data=st.data())
def test_a_flipped_byte_or_a_cut_is_harmless_or_refused(original, content, data):
    damaged = bytearray(original.read_bytes())
    place = data.draw(st.integers(0, len(damaged) - 1) | st.integers(0, 900))
    damaged[place] ^= data.draw(st.integers(1, 255))
    Path("damaged").write_bytes(damaged[: data.draw(st.sampled_from([None, None, place]))])
    with suppress(arena.InputError):
        assert content(Path("damaged")) == content(original)


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath("//server/share/a run/r.sqlite"), "file:////server/share/a%20run/r.sqlite"),
        (PureWindowsPath("C:/runs/r.sqlite"), "file:///C:/runs/r.sqlite"),
        (PurePosixPath("/runs/50%?#/r.sqlite"), "file:///runs/50%25%3F%23/r.sqlite"),
    ],
)
def test_a_databases_address_names_no_host(path, uri):
    assert uri_of(path) == uri


def test_the_matches_in_progress_of_a_format_3_run_fit_the_record_that_tron_has_now(tron):
    _, saved = read_tensors(RUN / "checkpoint.safetensors", "checkpoint", CHECKPOINT_FORMAT)
    matches = {name.rpartition("/")[2]: tensor for name, tensor in saved.items() if "runner/" in name}
    sim, _ = started(tron, len(matches["seeds"]))
    assert sim.restore(matches)
    assert sim.seeds.tolist() == matches["seeds"].tolist()
    assert sim.ticks.any()


@pytest.mark.slow
def test_a_format_4_run_with_patterns_guests_and_a_teacher_resumes_from_the_middle_of_imitating():
    shutil.copytree(DATA / "run-format-4-search", "run")
    seen = arena.make(search_toy("noughts")).reset(seed=0)[0]
    assert arena.load("run:main-1").value(next(iter(seen.values()))) == pytest.approx(
        EXPECTED_4["first_value"], abs=1e-5
    )
    ladder = arena.train(resume="run", game=search_toy("noughts"))
    assert ladder.steps >= 1200 and {player.simulations for player in ladder.players} == {None, 2}
    assert [player.name for player in ladder.players if player.kind == "guest"] == ["search:2:bot:random"]
    assert "move_time" not in Path("run/league.toml").read_text()  # its 1 second was for programs alone
    assert policy_digests(DATA / "run-format-4-search").items() < policy_digests(Path("run")).items()


def test_a_format_5_run_with_a_novelty_bonus_and_a_mask_in_info_plays_and_resumes():
    shutil.copytree(DATA / "run-format-5", "run")
    player, seen = arena.load("run:main-1"), EXPECTED_5["observation"]
    assert player.probabilities(seen, {}) == pytest.approx(EXPECTED_5["probabilities"], abs=1e-5)
    with pytest.raises(arena.InputError, match="pass info"):
        player.act(seen)
    steps = arena.ladder("run").steps + 100
    assert arena.train(resume="run", game=EXPECTED_5["game"], steps=steps).steps >= steps
    assert policy_digests(DATA / "run-format-5").items() < policy_digests(Path("run")).items()
