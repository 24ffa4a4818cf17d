"""Many players at the price of one: stacked networks do what each would do alone."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import toy, train_toy
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.learn.actors.stacked import StackedActors
from arena.matches import assignment
from arena.matches.runner import Runner
from arena.matches.series import play_series
from arena.nn.architecture import Architecture
from arena.nn.policy import Policy, PolicyCard
from arena.nn.stacks import StackedMLP
from arena.players.frozen import PolicyPlayer
from arena.players.stacked import StackedPlayer
from arena.sim.catalogue import open_game
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator


def strangers(spec, count, **network):
    """Policies with strong and different opinions, and statistics of their own."""
    role = spec.roles[0]
    card = PolicyCard.for_seat(spec, role, spec.view(role), Architecture(hidden=[16], **network))
    policies = [Policy.untrained(card, seed) for seed in range(count)]
    for number, policy in enumerate(policies):
        policy.modules().requires_grad_(False)
        policy.network.head.weight.mul_(100)
        policy.network.normaliser.mean.add_(number / 10)
        policy.network.head.value_scale.add_(number + 1)
    return policies


@settings(max_examples=15)
@given(st.lists(st.integers(0, 5), min_size=80, max_size=80))
def test_a_stack_plays_as_its_members_would_through_a_change_of_seats(tron, numbers):
    policies = [*strangers(tron, 5), *strangers(tron, 1, memory=True)]
    players = [PolicyPlayer(policy, torch.Generator(), greedy=True) for policy in policies]
    seating, upcoming = torch.tensor(numbers).view(2, 20, 2)

    def play(fewest):
        runner = Runner(make_simulator(tron, 20, CPU), players.__getitem__, seating, torch.arange(20))
        runner.seat(upcoming.numpy())
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(assignment, "FEWEST_STACKED", fewest)
            results = runner.roll_out(25)
        return [own.tolist() for own in (results.seating, results.ticks, results.outcomes)]

    assert play(fewest=1) == play(fewest=99)


def test_alike_policies_are_one_part_and_each_tells_a_replay_its_own_thoughts(tron, monkeypatch):
    players = [PolicyPlayer(policy, torch.Generator(), greedy=True) for policy in strangers(tron, 4)]
    seating = np.array([[0, 1], [2, 3], [3, 0]])
    runner = Runner(
        make_simulator(tron, 3, CPU), players.__getitem__, torch.from_numpy(seating), torch.arange(3)
    )
    runner.gather_players()
    assert [type(player) for player, _ in runner._assignment.parts] == [StackedPlayer]

    def values():
        films = {}
        play_series(tron, CPU, players.__getitem__, seating, np.arange(3), [1], films.__setitem__)
        return [opinion.value for *_, opinion in films[1].replay(["a", "b"]).footage.opinions]

    together = values()
    monkeypatch.setattr(assignment, "FEWEST_STACKED", 99)
    assert len(together) >= 2
    assert together == pytest.approx(values(), rel=1e-2)


def test_each_slot_keeps_its_own_spread():
    policies = strangers(open_game("pong", {"continuous": True}), 2)
    policies[1].distribution.log_spread.fill_(-9)
    stack = StackedMLP(policies[0], 2, 100)
    stack.load(policies)
    drawn = stack.distribution(torch.arange(200) % 2).choose(torch.zeros(1, 200), torch.Generator())
    assert drawn[1::2].abs().max() < 0.01 < 0.4 < drawn[::2].std()


def test_stacked_learners_learn_each_from_its_own_play(monkeypatch):
    """One that may not learn stays as it was, but for its statistics, and the others master the game."""
    made, build = [], StackedActors.__init__
    monkeypatch.setattr(StackedActors, "__init__", lambda *given: made.append(build(*given)))
    keys = {"rating__share": 1, "rating__matches": 32, "run__matches": 192}
    for name, rate in (("a", 0.01), ("still", 0.0), ("b", 0.01)):
        keys[f"learners__{name}"] = {
            "settings": {"learning_rate": rate, "minibatch": 128},
            "opponents": {"self": 1},
        }
    ladder = train_toy(toy("nim"), 45_000, **keys)
    elo = {player.name: player.elo for player in ladder.players}
    assert len(made) == 1
    assert min(elo["a-1"], elo["b-1"]) > elo["still-1"] + 200
    first, last = (Policy.load(Path(f"run/policies/still-{number}.safetensors")).network for number in (0, 1))
    assert torch.equal(first.head.weight, last.head.weight)
    assert last.normaliser.count > 100
