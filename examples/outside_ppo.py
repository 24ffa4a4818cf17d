"""Stable-Baselines3's PPO, trained against a Tron bot and then rated beside Arena's own players.

pip install stable-baselines3
python examples/outside_ppo.py [STEPS]
"""

import sys

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

import arena


class ForStableBaselines(VecEnv):
    """It has a vector API of its own. This model does without the mask."""

    def __init__(self, envs):
        self.envs = envs
        super().__init__(
            envs.num_envs, envs.single_observation_space["observation"], envs.single_action_space
        )

    def reset(self):
        return self.envs.reset(seed=self._seeds[0])[0]["observation"]

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        observations, rewards, terminated, truncated, infos = self.envs.step(self.actions)
        by_env = [{} for _ in rewards]
        for env in np.flatnonzero(terminated | truncated):
            last = infos["final_obs"][env]["observation"]
            by_env[env] = {"terminal_observation": last, "TimeLimit.truncated": truncated[env]}
        return observations["observation"], rewards, terminated | truncated, by_env

    def close(self):
        self.envs.close()

    def get_attr(self, name, indices=None):
        return [getattr(self.envs, name)] * self.num_envs

    def env_is_wrapped(self, wrapper, indices=None):
        return [False] * self.num_envs

    set_attr = env_method = None


def main(steps=2_000_000, matches=200):
    envs = arena.make_vec("tron", num_envs=256, opponent="bot:flood")
    model = PPO("MlpPolicy", ForStableBaselines(envs), 1e-3, n_steps=32, batch_size=1024, n_epochs=4, seed=0)
    model.learn(steps)

    def stable_baselines(observations):
        return model.predict(observations["observation"], deterministic=True)[0]

    stable_baselines.batched = True
    rivals = ["bot:random", "bot:hugger", "bot:flood", "bot:voronoi"]
    ladder = arena.tournament("tron", [stable_baselines, *rivals], matches=matches)
    for player in ladder.players:
        print(f"{player.name:20} {player.elo:5.0f}  ({player.low:.0f} to {player.high:.0f})")
    return ladder


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
