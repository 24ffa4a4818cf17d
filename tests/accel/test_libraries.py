"""What Arena assumes of torch, Numba and Gymnasium."""

import gc
import tomllib
from contextlib import nullcontext
from unittest.mock import Mock

import gymnasium
import numpy as np
import pytest
import torch
from helpers import ROOT, toy
from packaging.requirements import Requirement

import arena
from arena.accel.graphs import CudaRecorder
from arena.learn.optimiser import Adam
from arena.sim.simulator import Simulator


@pytest.mark.parametrize("layout", ["channels last", "transposed", "sliced"])
def test_adam_equals_torchs_however_a_weight_lies_in_memory(layout):
    numbers = torch.randn(4, 3, 2, 6, generator=torch.Generator().manual_seed(0))
    weight = torch.nn.Parameter(
        {
            "channels last": numbers.contiguous(memory_format=torch.channels_last),
            "transposed": numbers.transpose(0, 3),
            "sliced": numbers[..., ::2],
        }[layout]
    )
    twin = torch.nn.Parameter(weight.detach().contiguous().clone())
    ours, theirs = Adam([weight], 1e9), torch.optim.Adam([twin], 0.1, eps=1e-5)
    ours.learning_rate.fill_(0.1)
    for _ in range(3):
        ours.zero_gradient(), theirs.zero_grad()
        (weight.square().sum() + twin.square().sum()).backward()
        ours.step(), theirs.step()
    torch.testing.assert_close(weight, twin)


def test_the_kernels_suit_the_processor_that_numba_compiles_for(python):
    program = (
        "import numba.core.codegen as codegen\n"
        "codegen.get_host_cpu_features = lambda: '+avx2,+avx512f,+avx512bf16'\n"
        "from arena.accel.kernels.vectors import LANES\n"
        "print(LANES)"
    )
    assert python(program, NUMBA_CPU_NAME="generic").split() == ["16"]


def test_the_declared_ranges_leave_out_what_is_known_or_untested():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    ranges = {each.name: each.specifier for each in map(Requirement, listed)}
    assert "1.3" not in ranges["gymnasium"] and "1.0" not in ranges["numba"]


@pytest.mark.slow
def test_gymnasiums_statistics_count_each_episodes_length():
    envs = arena.make_vec(toy("lock"), 2, opponent="bot:random", digits=1)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    assert [envs.step(np.zeros(2, int))[4]["episode"]["l"].tolist() for _ in range(3)] == [[1, 1]] * 3


@pytest.mark.parametrize("players", [["bot:random", "bot:perfect"], ["search:4:bot:random", lambda seen: 0]])
@pytest.mark.slow
def test_a_series_frees_its_simulator_without_the_garbage_collector(players):
    def alive():
        return sum(issubclass(type(each), Simulator) for each in gc.get_objects())

    arena.match(toy("nim"), players, matches=2)  # compiling leaves cycles of its own
    gc.collect()
    gc.disable()
    try:
        before = alive()
        arena.match(toy("nim"), players, matches=2)
        assert alive() == before
    finally:
        gc.enable()


def test_each_cuda_graph_is_captured_with_a_cublas_workspace_of_its_own(monkeypatch):
    events = []
    cuda = Mock(default_generators=[Mock()], current_device=lambda: 0)
    cuda.stream = cuda.graph = lambda *_, **__: nullcontext()
    monkeypatch.setattr(torch, "cuda", cuda)
    monkeypatch.setattr("arena.accel.graphs._side_stream", Mock())
    monkeypatch.setattr(
        torch._C, "_cuda_clearCublasWorkspaces", lambda: events.append("clear"), raising=False
    )
    CudaRecorder.record(lambda: events.append("work"), Mock())
    assert events == ["clear", "work", "clear"]
