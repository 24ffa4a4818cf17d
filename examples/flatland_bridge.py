"""Between Arena's `rail` and the real Flatland (flatland-rl 4.3.0).

Flatland needs an older NumPy than Arena does, so each has an environment of its own. Import this file in
Flatland's. It starts a copy of itself in Arena's, which plays the same match in step with the env.

    save_scenarios([env], "mine.jsonl")                   # arena match rail RUN --option scenarios=mine.jsonl

    with Driver("runs/rail-1", python=".venv/bin/python") as driver:
        driver.follow(env)                                # after env.reset()
        while not env.dones["__all__"]:
            env.step(driver.actions())
"""

import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self


def scenario_of(env: Any, name: str = "") -> dict[str, Any]:
    """A `RailEnv` that has been reset, in the scenario format. Its trains must have no stops on the way."""
    rate, shortest, longest = env.malfunction_process_data
    trains = [
        {
            "start": [int(own) for own in agent.initial_configuration[0]],
            "heading": int(agent.initial_configuration[1]),
            "target": [int(own) for own in next(iter(agent.targets))[0]],
            "period": round(1 / agent.speed_counter.max_speed),
            "earliest": int(agent.earliest_departure),
            "latest": int(agent.latest_arrival),
        }
        for agent in env.agents
    ]
    return {
        "name": name,
        "grid": env.rail.grid.tolist(),
        "max_steps": int(env._max_episode_steps),
        "malfunction": {"interval": round(1 / rate), "min": shortest, "max": longest} if rate else None,
        "trains": trains,
    }


def save_scenarios(envs: Iterable[Any], path: str | Path) -> None:
    lines = (json.dumps(scenario_of(env, str(number))) + "\n" for number, env in enumerate(envs))
    Path(path).write_text("".join(lines), encoding="utf-8")


class Driver:
    """Drives every train of a `RailEnv`. `player` is a run or a policy file, and `python` has Arena."""

    def __init__(self, player: str, python: str = sys.executable, greedy: bool = True) -> None:
        command = [python, __file__, player, "greedy" if greedy else "sampled"]
        self._shadow = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def follow(self, env: Any) -> None:
        self._env, self._news = env, {"scenario": scenario_of(env)}
        self._breakdowns = [0] * len(env.agents)

    def actions(self) -> dict[int, int]:
        """Call once before each step."""
        handlers = [agent.malfunction_handler for agent in self._env.agents]
        # Flatland has counted a new breakdown down once already.
        broke = {
            train: handler.malfunction_down_counter + 1
            for train, handler in enumerate(handlers)
            if handler.num_malfunctions > self._breakdowns[train]
        }
        self._breakdowns = [handler.num_malfunctions for handler in handlers]
        print(json.dumps(self._news | {"broke": broke}), file=self._shadow.stdin, flush=True)
        self._news, answer = {}, self._shadow.stdout.readline()
        if not answer:
            raise RuntimeError("Arena has stopped. Its message is above.")
        return dict(enumerate(json.loads(answer)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._shadow.communicate()


def shadow(player: str, greedy: bool) -> None:
    """Arena's side. Breakdowns are Flatland's to draw, so each step is played here once they are known."""
    from copy import copy

    import arena
    from arena.sim.catalogue import open_game
    from arena.sim.compiled.single import SingleMatch

    policy = arena.load(player, seed=0)
    for line in sys.stdin:
        news = json.loads(line)
        if "scenario" in news:
            options = {
                "scenarios": json.dumps(news["scenario"]) + "\n",
                "breakdowns": False,
                "end_early": False,
            }
            trains = range(len(news["scenario"]["trains"]))
            match = SingleMatch(open_game("rail", options), [policy.view for _ in trains])
            drivers, fields = [copy(policy) for _ in trains], match.fields  # each has a memory of its own
            match.restart(0)
        else:
            for train, steps in news["broke"].items():
                fields["down"][int(train)] = steps
            match.step()
        for train in trains:
            fields["action"][train] = fields["standing"][train]
            if fields["acting"][train]:
                seen = {"observation": match.observations[train], "action_mask": fields["legal"][train]}
                fields["action"][train] = drivers[train].act(seen, greedy)
        print(json.dumps(fields["action"].tolist()), flush=True)


if __name__ == "__main__":
    shadow(sys.argv[1], sys.argv[2] == "greedy")
