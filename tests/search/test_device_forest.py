"""Training's search on a GPU finds what the host's does."""

import numpy as np
import pytest
import torch
from helpers import EXAMPLES, example, needs_cuda_extra
from pretend_gpu import GPU, pretend_gpu

from arena.nn.architecture import Architecture
from arena.nn.policy import Policy, PolicyCard
from arena.search.budget import Budget
from arena.search.device_forest import DeviceForest
from arena.search.forest import Forest
from arena.search.guides import PolicyGuide
from arena.sim.catalogue import open_game
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator

pytestmark = pytest.mark.slow

GAMES = [example("connect_four"), "tron", f"{EXAMPLES}/poker.py:leduc"]  # turns, both at once, and secrets
MATCHES, BUDGET = 6, Budget(8)


def assert_same_findings(game):
    spec, generator = open_game(game), torch.Generator("cuda")
    role, seats = spec.roles[0], len(spec.seats)
    card = PolicyCard.for_seat(spec, role, spec.view(role), Architecture(hidden=[8], seats=seats))
    guides, sims = [], []
    for device in (CPU, GPU):
        policy = Policy.untrained(card, 0)
        policy.network.head.value_scale[1] = 1
        policy.network.head.weight.data *= 50
        policy.modules().to(device)
        guides.append(PolicyGuide(policy, role))
        sims.append(sim := make_simulator(spec, MATCHES, device))
        sim.restart(sim.over, torch.arange(MATCHES, device=device))
    rows = torch.arange(MATCHES * seats, device=GPU)
    wanted = sim.acting.flatten() & (rows >= seats)  # the first match is not searched
    forest = DeviceForest(sim, guides[1], BUDGET)
    with torch.no_grad():
        found = [part[wanted].cpu().numpy() for part in forest.search(rows, wanted, generator.manual_seed(0))]
        matches, seat = np.divmod(rows[wanted].cpu().numpy(), seats)
        seeds = (
            forest._fields["seed"].cpu().numpy()[matches * seats + seat if spec.rules.resample else matches]
        )
        trees = Forest(spec, guides[0], BUDGET, len(seat), True).search(sims[0].words(matches), seat, seeds)
    for name, numbers in zip(("action", "policy", "value"), found, strict=False):
        np.testing.assert_allclose(numbers, trees[name][np.arange(len(seat)), seat], atol=1e-3)
    assert found[3].tolist() == trees["simulations"].tolist()
    assert found[3].all()
    assert not forest._fields["simulations"][0]


@pytest.mark.parametrize("game", GAMES[::2])
def test_on_a_pretend_gpu(game):
    with pretend_gpu():
        assert_same_findings(game)


@needs_cuda_extra
def test_it_compiles_and_links(python):
    assert python(f"import cuda_checks; print(cuda_checks.link_search({GAMES[2]!r}))").split() == ["6"]


@pytest.mark.gpu
@pytest.mark.parametrize("game", GAMES)
def test_on_a_gpu(game):
    assert_same_findings(game)
