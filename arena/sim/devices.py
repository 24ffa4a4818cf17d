"""Choosing where matches are simulated and where networks learn."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec

import torch

from arena.accel.machine import cores
from arena.errors import InputError, summary, unknown
from arena.sim.factory import make_simulator
from arena.sim.random_play import allocations_a_tick
from arena.sim.spec import GameSpec

CPU = torch.device("cpu")
DEVICES = ("auto", "cpu", "cuda", "mps")


@dataclass(frozen=True)
class Devices:
    simulation: torch.device = CPU
    learning: torch.device = CPU
    why: str = ""
    """If there is a GPU, why it does not do all the work."""
    threads: int = field(default_factory=cores)
    """Of each process."""
    processes: int = 1

    @property
    def torch_threads(self) -> int:
        """Beside a GPU the host's tensors are small, and waking more threads costs more than their work."""
        return self.threads if self.learning == CPU else 1

    def describe(self) -> str:
        """A sentence without its end."""
        name = _name(self.learning, self.threads)
        name += f" in each of {self.processes} processes" if self.processes > 1 else ""
        if self.simulation == self.learning:
            return f"Simulating and learning on {name}" + f" ({self.why})" * bool(self.why)
        return f"Simulating on the CPU ({self.why}), learning on {name}"


@contextmanager
def threads(count: int) -> Iterator[None]:
    """For a while, torch uses that many."""
    usual = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


def choose_devices(
    wanted: str,
    spec: GameSpec,
    bots: list[str],
    views: Collection[str] | None = None,
    heavy: bool = True,
    many: bool = True,
) -> Devices:
    """Unless the networks are `heavy`, "auto" takes only a GPU that can simulate `many` matches."""
    if wanted not in DEVICES:
        raise unknown("device", wanted, DEVICES)
    local_rank = os.environ.get("LOCAL_RANK")  # from torchrun, whose exchanges Apple GPUs cannot join
    apple = torch.backends.mps.is_available() and local_rank is None
    present = {"cuda": torch.cuda.is_available(), "mps": apple, "cpu": True}
    kind = next(kind for kind, found in present.items() if found) if wanted == "auto" else wanted
    if not present[kind]:
        raise InputError(f"--device {kind}: PyTorch {torch.__version__} finds no such GPU. Use --device cpu.")
    if kind == "cpu":
        return Devices()
    if kind == "cuda" and local_rank is not None:
        if int(local_rank) >= torch.cuda.device_count():
            raise InputError(
                "there are more processes than GPUs. Lower --nproc-per-node, or use --device cpu."
            )
        torch.cuda.set_device(int(local_rank))
    if fault := gpu_fault(device := torch.device(kind)):
        if wanted != "auto":
            raise InputError(f"--device {kind}: {fault}. Use --device cpu.")
        return Devices(why=fault)
    too_few = "there are too few matches at once" if wanted == "auto" and not (many or heavy) else ""
    obstacle = (
        spec.why_not_on_a_gpu()
        or too_few
        or (
            "rules do not compile for Apple GPUs"
            if kind == "mps"
            else _cuda_obstacle(spec, device, bots, views)
        )
    )
    if obstacle and wanted == "auto" and not heavy:
        return Devices(why=f"{obstacle}, and the networks are too small to gain from the GPU")
    return Devices(CPU if obstacle else device, device, obstacle)


def gpu_fault(device: torch.device) -> str:
    """Why torch cannot compute on a GPU that it finds, as on a card too old for its build."""
    try:
        square = torch.ones(8, 8, device=device)
        (square @ square).relu().sum().item()
    except (RuntimeError, AssertionError) as error:
        return f"PyTorch {torch.__version__} cannot use the GPU: {summary(error)}"
    return ""


def simulates_on_a_gpu(wanted: str, spec: GameSpec, bots: list[str], views: Collection[str] | None) -> bool:
    if wanted not in ("auto", "cuda") or not torch.cuda.is_available():
        return False
    return choose_devices(wanted, spec, bots, views).simulation != CPU


def trace(
    spec: GameSpec,
    device: torch.device,
    bots: list[str],
    matches: int,
    ticks: int,
    views: Collection[str] | None = None,
    with_state: bool = True,
) -> list[torch.Tensor]:
    """What is observable in seeded matches between bots: for comparing devices, or compiling it all."""
    sim = make_simulator(spec, matches, device)
    seats, seen = len(spec.seats), []
    rows = torch.arange(matches * seats, device=device)
    for tick in range(ticks):
        sim.restart(sim.over, torch.arange(matches, device=device) + tick * matches)
        for role in spec.roles:
            in_role = torch.tensor([seat.role == role for seat in spec.seats] * matches, device=device)
            seen += [
                part.clone()
                for view in spec.views(role)
                if views is None or view in views
                for part in sim.observe(view, rows, in_role)
            ]
        seen += [part.clone() for part in sim.state()] if with_state and spec.state_space is not None else []
        acting = sim.acting.take(rows)
        sim.submit(rows, acting, sim.bot_actions(bots[tick % len(bots)], rows, acting))
        sim.step()
        seen += [part.clone() for part in (sim.actions, sim.acting, sim.rewards, sim.outcomes, sim.over)]
    sim.raise_if_failed()
    return [part.cpu() for part in seen]


def _cuda_obstacle(
    spec: GameSpec, device: torch.device, bots: list[str], views: Collection[str] | None
) -> str:
    """Why the rules cannot run on this GPU, or nothing if they can."""
    if find_spec("numba_cuda") is None:
        return "the `cuda` extra is not installed"
    if allocations_a_tick(spec):
        return "its rules allocate memory, which CUDA cannot"
    trial = partial(
        trace, spec, bots=bots, matches=8, ticks=8 + len(bots), views=views, with_state=views is None
    )
    expected = trial(CPU)
    try:
        torch.testing.assert_close(trial(device), expected)
    except Exception as error:  # drivers, compilers and linkers each raise their own kinds
        return f"the rules failed a trial on CUDA, which `arena check` can explain: {summary(error)}"
    return ""


def _name(device: torch.device, threads: int) -> str:
    if device.type == "cuda":
        return f"the GPU ({torch.cuda.get_device_name(device)})"
    return "the Apple GPU" if device.type == "mps" else f"the CPU ({threads} thread{'s' * (threads > 1)})"
