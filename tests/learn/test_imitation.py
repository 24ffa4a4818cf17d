from pathlib import Path

import numpy as np
import pytest
from helpers import (
    Listener,
    league_file,
    newest,
    nim_accuracy,
    outside,
    perfect_nim,
    policy_digests,
    styled,
    toy,
    train_toy,
)
from outside_toys import ANSWERS

import arena
from arena.matches.replay import Replay

NIM = toy("nim")
ONLY = {"share": 1}
STONES = np.arange(1, 9)
POSITIONS = {"observation": np.eye(12)[STONES], "action_mask": np.arange(3) < STONES[:, None]}


def knows_who_wins(player):
    return np.allclose(arena.load(player).value(POSITIONS), np.where(STONES % 4, 1, -1), atol=0.35)


@pytest.mark.parametrize(
    "learner",
    [
        {},
        {"critic": "separate", "settings": {"scale_returns": True}},
        {"algorithm": "dqn", "settings": {"minibatch": 256}},
        {"algorithm": "alphazero", "settings": {"simulations": 8, "rated_simulations": 1, "minibatch": 256}},
    ],
    ids=["ppo", "ppo with a critic", "dqn", "alphazero"],
)
@pytest.mark.slow
def test_every_algorithm_takes_over_a_taught_policy_and_its_values_without_losing_them(learner):
    taught = {
        "imitate": "bot:perfect",
        "imitation": {"share": 0.7},
        "opponents": {"self": 1},
        "snapshot": {"every": 3000},
    }
    updates = []
    ladder = train_toy(NIM, 20_000, main=taught | learner, callbacks=[Listener(on_update=updates.append)])
    imitating = [status.steps for status in updates if "main/imitation_loss" in status.metrics]
    assert (
        imitating == [status.steps for status in updates[: len(imitating)]]
        and 14_000 <= imitating[-1] < 15_000
    )
    later = [f"run:{player.name}" for player in ladder.players if (player.steps or 0) >= imitating[-1]]
    assert len(later) >= 3 and min(map(nim_accuracy, later)) > 0.9
    assert knows_who_wins(
        next(f"run:{player.name}" for player in ladder.players if player.steps == imitating[-1])
    )


def test_it_learns_a_teachers_bad_habit_which_rewards_would_not_teach():
    def takes_all_it_can(observations):
        return observations["action_mask"].sum(1) - 1

    takes_all_it_can.batched = True
    train_toy(NIM, 5000, main={"imitate": takes_all_it_can, "imitation": ONLY})
    assert arena.load(newest()).act(POSITIONS, greedy=True).tolist() == [0, 1, 2, 2, 2, 2, 2, 2]


@pytest.mark.slow
def test_a_data_set_teaches_one_of_its_players_moves_on_two_ranks_and_is_not_needed_after():
    arena.match(NIM, ["bot:random", "bot:perfect"], matches=300, dataset="data.npz")
    learner = {"imitate": "data.npz", "imitation": {"player": "bot:perfect", "share": 0.95}}
    ladder = train_toy(NIM, 80_000, main=learner, run__processes=2)
    assert nim_accuracy(newest()) > 0.95
    Path("data.npz").unlink()
    assert (
        arena.train(resume="run", game=NIM, steps=ladder.steps + 1, overrides={"run.processes": 1}).steps
        > ladder.steps
    )


def test_a_data_set_teaches_values_and_a_run_resumes_in_the_middle_of_it():
    arena.match(NIM, "bot:perfect", matches=300, dataset="data.npz")
    stop = Listener(on_update=lambda status: status.stop())
    assert (
        train_toy(NIM, 80_000, main={"imitate": "data.npz", "imitation": ONLY}, callbacks=[stop]).steps
        < 10_000
    )
    arena.train(resume="run", game=NIM)
    assert knows_who_wins(newest())


def test_two_columns_of_ones_own_are_enough_and_teach_no_value():
    np.savez("own.npz", observation=POSITIONS["observation"], action=perfect_nim(POSITIONS))
    train_toy(NIM, 30_000, main={"imitate": "own.npz", "imitation": ONLY})
    assert (arena.load(newest()).act(POSITIONS, greedy=True) == perfect_nim(POSITIONS)).all()
    with pytest.raises(arena.InputError, match="no value"):
        arena.load(newest()).value(POSITIONS)


def test_only_a_persons_moves_are_learned_from_their_replays():
    arena.match(NIM, [lambda seen: 0, "bot:perfect"], matches=30, record="played")
    for path in Path("played").iterdir():
        replay = Replay.load(path)
        replay.header.players[:] = [
            player.model_copy(update={"name": player.name.replace("lambda", "you")})
            for player in replay.header.players
        ]
        replay.save(path)
    train_toy(NIM, 20_000, main={"imitate": "played", "imitation": ONLY})
    assert not arena.load(newest()).act(POSITIONS, greedy=True).any()
    with pytest.raises(arena.InputError, match="no replay of tron-v1"):
        train_toy("tron", 1, out="other", main__imitate="played")


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.slow
def test_memory_is_taught(live):
    class Remembers:
        cue = None

        def act(self, observation):
            self.cue = int(observation["observation"][3]) if self.cue is None else self.cue
            return self.cue

    assert (
        arena.match(toy("recall"), [Remembers], matches=200, dataset="data.npz").players[0].mean_return == 1
    )
    learner = {
        "imitate": Remembers if live else "data.npz",
        "imitation": ONLY,
        "network": {"memory": True, "hidden": [16]},
    }
    train_toy(toy("recall"), 10_000 if live else 80_000, main=learner, run__ticks=16)
    assert arena.match(toy("recall"), [newest()], greedy=True).players[0].mean_return == 1


def test_continuous_actions_are_taught_in_the_games_own_units():
    def teacher(observation):
        return ANSWERS["box"][observation["parts"][0] - 5]

    train_toy(outside("Echo"), 3000, options={"actions": "box"}, main={"imitate": teacher, "imitation": ONLY})
    assert (
        arena.match(league_file(outside("Echo"), options={"actions": "box"}), [newest()], greedy=True)
        .players[0]
        .mean_return
        > -0.3
    )


@pytest.mark.parametrize(
    ("column", "scale", "fault"),
    [("action", 20, "in row 1, action is outside"), ("observation", 255, "observation is outside")],
)
def test_a_data_set_in_other_units_is_refused(column, scale, fault):
    columns = {"observation": np.full((9, 2), 0.5), "action": np.arange(18).reshape(9, 2) // 2 % 9}
    np.savez("own.npz", **columns | {column: columns[column] * scale})
    with pytest.raises(arena.InputError, match=fault):
        train_toy(styled("Shaped"), 100, options={"actions": "whole numbers"}, main__imitate="own.npz")


@pytest.mark.parametrize("teacher", ["bot:perfect", "data.npz"])
def test_a_run_that_resumes_in_the_middle_of_imitating_ends_on_the_same_weights(teacher):
    arena.match(NIM, ["bot:random", "bot:perfect"], matches=300, dataset="data.npz")
    steps = 60_000 if teacher == "data.npz" else 6000
    learner = {"imitate": teacher, "imitation": {"share": 0.9, "player": "bot:perfect"}}
    train_toy(NIM, steps, out="unbroken", main=learner)

    def crash(status):
        if status.steps > steps / 4:
            raise KeyError

    with pytest.raises(KeyError):
        train_toy(NIM, steps, main=learner, callbacks=[Listener(on_update=crash)])
    arena.train(resume="run", game=NIM)
    assert policy_digests(Path("run")) == policy_digests(Path("unbroken"))


class Forgets(arena.Learner):
    def update(self):
        for weight in self.parameters():
            weight.data *= 0.5


@pytest.mark.parametrize("teacher", ["bot:perfect", "data.npz"])
@pytest.mark.slow
def test_training_that_undoes_the_teaching_is_taken_back(teacher):
    arena.match(NIM, "bot:perfect", matches=300, dataset="data.npz")
    steps, news = 80_000 if teacher == "data.npz" else 24_000, []
    learner = {
        "imitate": teacher,
        "imitation": {"share": 0.7},
        "algorithm": Forgets,
        "snapshot": {"every": steps // 8},
    }
    listener = Listener(on_update=lambda status: news.extend(status.news))
    train_toy(NIM, steps, main=learner, rating__matches=32, callbacks=[listener])
    assert nim_accuracy(newest()) > 0.9
    assert any("goes back to" in line for line in news)
