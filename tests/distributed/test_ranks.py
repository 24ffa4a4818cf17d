"""Several processes, over pipes of their own and over gloo on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from multiprocessing import Pipe
from pathlib import Path

import psutil
import pytest
import torch
from helpers import SMALL, SMALL_FLAGS, SUPPORT, newest, outside, policy_digests, toy, train_toy, wait_for

import arena
from arena.config.plan import plan_league
from arena.distributed.communicator import BYTES_A_RANK, PipeCommunicator
from arena.league import resources
from arena.league.resources import share_out
from arena.nn.normaliser import Normaliser
from arena.runs.folder import Run
from arena.sim import inference
from arena.sim.arrangement import Arrangement
from arena.sim.catalogue import open_game
from arena.sim.devices import Devices
from arena.sim.outside.handover import Handover
from arena.sim.outside.workers import usual_count

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
TORCHRUN += ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
ON_LOOPBACK = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": str(SUPPORT)}

# Each rank says what it holds and what it has played, whenever the second of two leagues saves.
WITNESS = """
import os, sys, zlib
from pathlib import Path
import arena
from arena.cli.main import main
from arena.league.rank import Rank

usual = Rank.save

def save(rank):
    tensors = [own for learner in rank.trainers.values() for own in learner.save().values()]
    digest = zlib.crc32(b"".join(own.detach().numpy().tobytes() for own in tensors))
    with Path(f"rank-{rank.communicator.number}").open("a") as file:
        print(digest, int(rank.grounds[0].runner.seeds[0]), file=file)
    return usual(rank)

Rank.save = save
small = {"game.workers": 0, "run.matches": 4, "rating.matches": 1}
arena.train(game="outside_toys:Nim", out="first", steps=1, overrides=small)
Path(f"rank-{os.environ['RANK']}").unlink()
main(["league", *sys.argv[1:]])
"""


@pytest.mark.slow
def test_torchrun_ranks_hold_the_same_ppo_and_dqn_on_an_outside_env_and_one_reports():
    Path("witness.py").write_text(WITNESS)
    Path("two.toml").write_text(f"""
        game = {{ id = '{outside("Nim")}', workers = 0 }}
        run = {{ matches = 16, ticks = 8, device = "cpu" }}
        rating = {{ matches = 3, finalists = 1 }}
        [learners.ppo]
        network.memory = true
        snapshot.every = 400
        [learners.dqn]
        algorithm = "dqn"
        settings.warm_up = 50
    """)
    command = [*TORCHRUN, "witness.py", "two.toml", "--steps", "2500", "--out", "run", "--json"]
    done = subprocess.run(command, env=ON_LOOPBACK, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["steps"] >= 2500
    (weights, seeds), (its_weights, its_seeds) = (
        zip(*map(str.split, Path(f"rank-{rank}").read_text().splitlines()), strict=True) for rank in (0, 1)
    )
    assert weights[1:] == its_weights  # the leader first saves alone, to hand out its weights
    assert len(set(weights)) >= 3
    assert not set(seeds) & set(its_seeds)


@pytest.mark.slow
def test_two_processes_learn_and_the_run_resumes_with_one_and_with_two_again(cli):
    keys = {"main__settings__minibatch": 128, "main__snapshot__every": 5000, "rating__matches": 5}
    train_toy(toy("nim"), 15_000, run__processes=2, **keys)
    played = json.loads(cli("match", toy("nim"), newest(), "bot:random", "--greedy", "--json").stdout)
    assert played["players"][0]["score"] > 0.85
    for steps, processes in ((17_000, 1), (19_000, 2)):
        before = policy_digests(Path("run"))
        ladder = arena.train(
            game=toy("nim"), resume="run", steps=steps, overrides={"run.processes": processes}
        )
        assert ladder.steps >= steps
        assert before.items() < policy_digests(Path("run")).items()
    assert not psutil.Process().children() or all(
        "follower" not in str(own.cmdline()) for own in psutil.Process().children()
    )


@contextmanager
def running(*command):
    with subprocess.Popen(
        command, env=ON_LOOPBACK, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        family = []
        try:
            wait_for(lambda: Path("run/policies/main-2.safetensors").exists() or process.poll() is not None)
            family = psutil.Process(process.pid).children(recursive=True)
            yield process, family
        finally:
            process.terminate()
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.kill()


@pytest.mark.slow
def test_a_run_that_loses_either_of_its_own_processes_resumes_to_the_same_end():
    league = [
        sys.executable,
        "-m",
        "arena.league",
        "--steps",
        "50000",
        "--set",
        "run.processes=2",
        *SMALL_FLAGS,
    ]
    with running(*league, "--out", "run") as (leader, family):
        (follower,) = (member for member in family if member.name() != "sh")  # which guards it
        follower.kill()
        output = leader.communicate(timeout=60)[0]
    assert (leader.returncode, "--resume run" in output, "Traceback" in output) == (2, True, False), output

    saved = len(policy_digests(Path("run")))
    with running(*league, "--resume", "run") as (leader, _):
        wait_for(lambda: len(policy_digests(Path("run"))) > saved + 1)
        leader.kill()
        assert "Traceback" not in leader.communicate(timeout=60)[0]  # the follower holds that pipe too
    arena.train(resume="run")
    arena.train("tron", out="whole", steps=50_000, overrides=SMALL | {"run.processes": 2})
    assert policy_digests(Path("run")) == policy_digests(Path("whole"))


@pytest.mark.slow
def test_torchrun_resumes_after_either_rank_is_killed():
    league = ["-m", "arena.league", "--time", "10m", "--out", "run", *SMALL_FLAGS]
    with running(*TORCHRUN, "--max-restarts", "2", *league) as (agent, _):

        def ranks():
            return {own.environ()["RANK"]: own for own in psutil.Process(agent.pid).children()}

        for victim in "10":
            before = policy_digests(Path("run"))
            ranks()[victim].kill()
            wait_for(lambda: len(policy_digests(Path("run"))) > len(before) + 2 or agent.poll())  # noqa: B023
            assert before["main-1.safetensors"] == policy_digests(Path("run"))["main-1.safetensors"]
        assert ranks()["0"].environ()["TORCHELASTIC_RESTART_COUNT"] == "2"
        agent.send_signal(signal.SIGTERM)
        assert "Stopped." in agent.communicate(timeout=60)[0]
    assert Run(Path("run")).database.progress()[0] > 20_000


def test_restarts_need_a_named_run(monkeypatch):
    for name, value in {
        "TORCHELASTIC_RUN_ID": "a",
        "RANK": "0",
        "WORLD_SIZE": "2",
        "TORCHELASTIC_MAX_RESTARTS": "1",
    }.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(arena.InputError, match="give --out"):
        arena.train("tron")


@pytest.mark.parametrize(
    ("cores", "matches", "shares"), [(2, 2048, (2, 1)), (2, 100, (1, 2)), (64, 2048, (8, 8))]
)
def test_cores_go_to_processes_while_each_has_enough_to_do(cores, matches, shares):
    devices = share_out(plan_league("tron", {"run.matches": matches}), Devices(threads=cores))
    assert (devices.processes, devices.threads) == shares


def test_processes_are_fewer_where_memory_is_short_and_as_many_as_before_on_resuming(monkeypatch):
    timed = plan_league("tron", {"run.device": "cpu"})
    assert share_out(timed, Devices(threads=4), before=1).processes == 4
    plan = plan_league("tron", {"run.device": "cpu", "run.steps": 10**8})
    assert [share_out(plan, Devices(threads=4), before).processes for before in (1, 3, 9)] == [1, 3, 4]
    monkeypatch.setattr(resources, "free_bytes", lambda device: 10**9)
    assert share_out(plan, Devices(threads=64)).processes == 3


def test_pooled_statistics_are_those_of_all_the_rows():
    rows, whole = torch.randn(30, 3, generator=torch.Generator().manual_seed(0)) * 3 + 7, Normaliser(3)
    parts = [Normaliser(3), Normaliser(3)]
    whole.count += 1  # each part has a prior of its own
    for normaliser, own in zip([whole, *parts], [rows, rows[:9], rows[9:]], strict=True):
        normaliser.update(own, torch.ones(len(own), dtype=torch.bool))
    parts[0].take_moments(parts[0].moments() + parts[1].moments())
    torch.testing.assert_close(parts[0].state_dict(), whole.state_dict())


@pytest.mark.parametrize("size", [2, 3])
def test_ranks_of_one_machine_average_tensors_larger_than_their_shared_memory(size):
    shared = Path("shared")
    shared.write_bytes(bytes(size * BYTES_A_RANK))
    ours, theirs = zip(*(Pipe() for _ in range(size - 1)), strict=True)
    numbers = torch.randn(size, 3, BYTES_A_RANK // 3, generator=torch.Generator().manual_seed(0))
    means = numbers.mean(0)

    def rank(number):
        with shared.open("r+b") as file:
            ranks = PipeCommunicator(number, size, [theirs[number - 1]] if number else ours, file.fileno())
        ranks.average([numbers[number, 0]])
        ranks.average(list(numbers[number, 1:]))

    with ThreadPoolExecutor(size) as threads:
        list(threads.map(rank, range(size)))
    assert torch.allclose(numbers[0], means, atol=1e-6)
    assert (numbers == numbers[0]).all()


@pytest.mark.slow
def test_ranks_average_and_talk_across_machines_of_unequal_size():
    """Three processes on loopback, with the environment that torchrun would give two machines."""
    program = """
import torch
from arena.distributed.launcher import joined, launched_rank
with joined(launched_rank()) as ranks:
    numbers = torch.tensor([3.0, 6.0]) * ranks.number
    ranks.average([numbers])
    heard, gathered = ranks.broadcast(ranks.number + 7), ranks.gather(ranks.number)
    print(numbers.tolist(), heard, [] if ranks.number else gathered)
"""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        meeting = {
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": probe.getsockname()[1],
            "TORCHELASTIC_RUN_ID": "a",
        }

    def rank(number, local, beside):
        place = meeting | {"WORLD_SIZE": 3, "RANK": number, "LOCAL_RANK": local, "LOCAL_WORLD_SIZE": beside}
        environment = ON_LOOPBACK | {name: str(value) for name, value in place.items()}
        return subprocess.check_output(
            [sys.executable, "-c", program], env=environment, text=True, timeout=100
        )

    with ThreadPoolExecutor(3) as threads:
        said = list(threads.map(rank, range(3), (0, 0, 1), (1, 2, 2)))
    assert [line.splitlines()[-1] for line in said] == ["[3.0, 6.0] 7 [0, 1, 2]", *["[3.0, 6.0] 7 []"] * 2]


@pytest.mark.parametrize(
    ("keys", "ranks"),
    [({}, 2), ({"run.matches": 256}, 4), ({"run.matches": 32}, 1), ({"game.workers": 2}, 1)],
)
def test_an_outside_env_gets_ranks_while_each_has_enough_to_do(keys, ranks):
    with closing(plan_league(None, {"game.id": outside("Nim")} | keys)) as plan:
        assert share_out(plan, Devices(threads=4)).processes == ranks


REGISTERED_IN_A_SCRIPT = """
import os, time, gymnasium, psutil, arena
from pathlib import Path

class Coin(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(2)
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.side = int(self.np_random.integers(2))
        return self.side, {}
    def step(self, action):
        return self.side, float(action == self.side), True, False, {}
    def close(self):
        if hasattr(self, "side"):
            time.sleep(0.002)
            Path(f"closed-by-{os.getpid()}-of-{os.getppid()}").touch()

class CountWorkers(arena.Callback):
    def on_finish(self, status):
        family = psutil.Process().children(recursive=True)
        print(sum("spawn_main" in " ".join(each.cmdline()) for each in family if each.status() != "zombie"))

gymnasium.register("Coin-v0", Coin)
two_ranks = {"run.processes": 2}
arena.train(game="gym:Coin-v0", out="run", steps=8000, overrides=two_ranks, callbacks=[CountWorkers()])
print(arena.match("gym:Coin-v0", ["run"], matches=50, greedy=True).players[0].mean_return)
"""


@pytest.mark.slow
def test_ranks_share_the_cores_and_an_env_that_only_the_script_has_registered():
    printed = subprocess.check_output([sys.executable, "-c", REGISTERED_IN_A_SCRIPT], text=True, timeout=200)
    assert printed.split() == [str(2 * usual_count(ranks=2)), "1.0"]
    assert len({path.name.partition("-of-")[2] for path in Path().glob("closed-by-*")}) == 2


def test_a_follower_takes_the_leaders_sample_of_an_env_and_plays_none_of_its_own(monkeypatch):
    with closing(open_game(outside("Nim"), arrangement=Arrangement(workers=0))) as leaders:
        sample = replace(leaders.sample, used_envs_differ=True)
    monkeypatch.delattr(inference, "_take_sample")
    with Handover({"only-here": leaders.source}, {Handover.key({}): sample}).in_use():
        followers = open_game("only-here", arrangement=Arrangement(workers=0))
    with closing(followers):
        assert (leaders.terms.reuse, followers.terms.reuse) == (True, False)


FAILS_IN_A_FOLLOWER = """
import sys

if "follower" in " ".join(sys.orig_argv):
    raise KeyError("only here")

from toys import nim
"""


@pytest.mark.slow
def test_a_followers_fault_as_it_starts_is_reported_by_the_leader(capfd, monkeypatch):
    Path("uneven.py").write_text(FAILS_IN_A_FOLLOWER)
    with pytest.raises(arena.InputError, match="only here"):
        arena.train(game="uneven.py:nim", out="run", steps=1000, overrides={"run.processes": 2})
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.slow
def test_processes_that_cannot_be_had_are_warned_of():
    def first_legal(observation):
        return observation["action_mask"].argmax()

    with pytest.warns(UserWarning, match="run.processes is ignored"):
        train_toy(toy("nim"), 1000, run__processes=2, main__imitate=first_legal)
