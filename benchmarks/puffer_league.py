"""The half of benchmarks/race.py that runs in PufferLib's own environment, where Arena is installed too.

python puffer_league.py GAME SECONDS SEED POLICY_FILE SETTINGS_AS_JSON

PufferLib's trainer plays both seats of the real game, through `arena.make_vec`, with the league's network.
The weights go into a policy file, so that `arena match` judges them as it does a league's.
"""

import contextlib
import io
import json
import math
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pufferlib
import torch
from puffer_side import Network, settings
from pufferlib.pufferl import PuffeRL
from pufferlib.pytorch import layer_init

import arena
from arena.config.plan import plan_league

# Those of its release 3.0.
DEFAULTS = {
    "optimizer": "muon", "learning_rate": 0.015, "gamma": 0.995, "vf_coef": 2.0, "max_grad_norm": 1.5,
    "ent_coef": 0.001, "adam_beta1": 0.95, "adam_eps": 1e-8,
}  # fmt: skip


class ExactHead(Network):
    """Its last layer is in float32, as Arena's is. With bfloat16 logits, a run of minutes collapses."""

    def forward(self, observations: torch.Tensor, state: Any = None) -> Any:
        features = self.body(observations)
        with torch.autocast("cpu", enabled=False):
            outputs = self.head(features.float())
        return outputs[:, :-1], outputs[:, -1:]

    forward_eval = forward


class BothSeats(pufferlib.PufferEnv):
    def __init__(self, game: str, agents: int) -> None:
        self.envs, self.num_agents = arena.make_vec(game, agents // 2), agents
        self.single_observation_space = self.envs.single_observation_space
        self.single_action_space = self.envs.single_action_space
        super().__init__()

    def reset(self, seed: int | None = None) -> Any:
        self.observations = self.envs.reset(seed=seed)[0]["observation"].flatten(0, 1).numpy()
        return self.observations, []

    def step(self, actions: Any) -> Any:
        seen, rewards, terminated, truncated, _ = self.envs.step(torch.as_tensor(actions).view(-1, 2))
        self.observations = seen["observation"].flatten(0, 1).numpy()
        self.rewards[:], self.terminals[:] = rewards.flatten(), (terminated | truncated).flatten()
        return self.observations, self.rewards, self.terminals, self.truncations, []

    def close(self) -> None:
        self.envs.close()


def train(trainer: Any, seconds: float, learning_rate: float) -> None:
    """Its cosine schedule follows the clock, which starts once the first round has compiled everything."""
    trainer.evaluate()
    trainer.train()
    began = time.perf_counter()
    while (share := (time.perf_counter() - began) / seconds) < 1:
        trainer.optimizer.param_groups[0]["lr"] = learning_rate * (1 + math.cos(math.pi * share)) / 2
        trainer.evaluate()
        trainer.train()


def main(game: str, seconds: str, seed: str, file: str, changes: str) -> None:
    keys, policy = DEFAULTS | json.loads(changes), plan_league(game, {}).policies["main"]
    torch.manual_seed(int(seed))
    torch.set_autocast_cache_enabled(False)  # it never leaves autocast, so would keep its first weights
    network = ExactHead(policy.network.trunk.widths, policy.network.head.outputs)
    for layer in network.body[::2]:
        layer_init(layer)
    layer_init(network.head, 0.01)
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):  # its dashboard
        config = settings(keys["precision"], keys["minibatch"], False, scratch) | keys
        config |= {"seed": int(seed), "anneal_lr": False}
        trainer = PuffeRL(config, BothSeats(game, keys["agents"]), network)
        train(trainer, float(seconds), keys["learning_rate"])
    for ours, trained in zip(policy.network.parameters(), network.parameters(), strict=True):
        ours.data.copy_(trained)
    policy.save(Path(file))
    print(json.dumps({"steps": trainer.global_step}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # its monitoring thread never ends
