"""The half of benchmarks/rail.py that runs in Flatland's own environment. It prints JSON, a line a result.

python flatland_side.py traces EPISODES | speed | scenarios LEVEL COUNT | drive SCENARIOS PLAYER PYTHON SEEDS
"""

import json
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from flatland.core.env_observation_builder import DummyObservationBuilder
from flatland.envs import malfunction_generators as malfunctions
from flatland.envs.line_generators import sparse_line_generator
from flatland.envs.observations import TreeObsForRailEnv
from flatland.envs.predictions import ShortestPathPredictorForRailEnv
from flatland.envs.rail_env import RailEnv
from flatland.envs.rail_generators import rail_from_grid_transition_map, sparse_rail_generator
from flatland.envs.rail_grid_transition_map import RailGridTransitionMap
from flatland.envs.rail_trainrun_data_structures import Waypoint
from flatland.envs.timetable_utils import Line, Timetable

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples"))
from flatland_bridge import Driver, scenario_of

LEVELS = [  # width, height, trains, cities, breakdown interval
    (30, 30, 7, 2, 540),
    (30, 30, 10, 2, 900),
    (30, 30, 20, 3, 1800),
    (30, 35, 50, 3, 4500),
    (35, 30, 80, 5, 7200),
    (100, 80, 100, 25, 9000),
    (100, 100, 200, 29, 18000),
]
# Sides are N, E, S and W, and a cell lists its pieces of track. One from a side to itself is a dead end.
SIDINGS = [
    "EE EW+SW EW EW+ES EW WW",
    ".. NS    .. NS    .. ..",
    "EE NW+EN EW NW+EW EW WW",
]
RING = [
    "ES EW SW",
    "NS .. NS",
    "EN EW NW",
]
RING_WITH_SPUR = [
    "ES SW    ..",
    "EN NW+EW WW",
]


class Scripted(malfunctions.ParamMalfunctionGen):
    def __init__(self, script: np.ndarray) -> None:
        super().__init__(malfunctions.MalfunctionParameters(0, 0, 0))
        self._steps = iter(script.ravel().tolist())

    def generate(self, np_random: Any) -> Any:
        return malfunctions.Malfunction(next(self._steps))


def breakdowns(interval: float, shortest: int = 20, longest: int = 50) -> Any:
    return malfunctions.ParamMalfunctionGen(
        malfunctions.MalfunctionParameters(1 / interval, shortest, longest)
    )


def challenge(level: int, seed: int, observer: Any = None) -> Any:
    width, height, trains, cities, interval = LEVELS[level]
    env = RailEnv(
        width,
        height,
        sparse_rail_generator(cities, False, max_rails_between_cities=2, max_rail_pairs_in_city=2),
        sparse_line_generator({1 / period: 0.25 for period in range(1, 5)}),
        trains,
        observer or DummyObservationBuilder(),
        malfunction_generator=breakdowns(interval),
    )
    env.reset(random_seed=seed)
    return env


def env_of(scenario: dict[str, Any], generator: Any, seed: int = 0) -> Any:
    grid, trains = np.array(scenario["grid"], np.uint16), scenario["trains"]
    stops = [
        [
            [Waypoint(tuple(own["start"]), own["heading"])],
            [Waypoint(tuple(own["target"]), way) for way in range(4)],
        ]
        for own in trains
    ]
    departures, arrivals = (
        [[own["earliest"], None] for own in trains],
        [[None, own["latest"]] for own in trains],
    )
    env = RailEnv(
        grid.shape[1],
        grid.shape[0],
        rail_from_grid_transition_map(RailGridTransitionMap(grid.shape[1], grid.shape[0], grid=grid)),
        lambda *_: Line(dict(enumerate(stops)), [1 / own["period"] for own in trains]),
        len(trains),
        DummyObservationBuilder(),
        malfunction_generator=generator,
        timetable_generator=lambda *_: Timetable(departures, arrivals, scenario["max_steps"]),
    )
    env.reset(random_seed=seed)
    return env


def toy(rows: list[str], trains: int, random: np.random.Generator, steps: int = 40) -> dict[str, Any]:
    def bits(cell: str) -> int:
        pairs = [["NESW".index(side) for side in piece] for piece in cell.split("+") if piece != ".."]
        return sum(
            {1 << 15 - 4 * ((one + 2) % 4) - other for pair in pairs for one, other in (pair, pair[::-1])}
        )

    grid = np.array([[bits(cell) for cell in row.split()] for row in rows])
    rail = RailGridTransitionMap(grid.shape[1], grid.shape[0], grid=grid.astype(np.uint16))
    nodes = [(tuple(place), way) for place in np.argwhere(grid).tolist() for way in range(4)]
    nodes = [node for node in nodes if any(rail.get_transitions(node))]
    if rows is RING:  # all the same way round, so that a full ring can turn
        nodes = [
            ((0, 1), 1),
            ((0, 2), 1),
            ((1, 2), 2),
            ((2, 2), 2),
            ((2, 1), 3),
            ((2, 0), 3),
            ((1, 0), 0),
            ((0, 0), 0),
        ]
    listed = []
    while len(listed) < trains:
        start, heading = nodes[len(listed) % len(nodes) if rows is RING else random.integers(len(nodes))]
        target = nodes[(len(listed) - 1) % len(nodes) if rows is RING else random.integers(len(nodes))][0]
        if target != start and rail.check_path_exists(start, heading, target):
            period, earliest = (
                (1, 0) if rows is RING else (int(random.integers(1, 5)), int(random.integers(12)))
            )
            timing = {"period": period, "earliest": earliest, "latest": earliest + 8}
            listed.append({"start": start, "heading": heading, "target": target} | timing)
    return {"grid": grid.tolist(), "max_steps": steps, "trains": listed}


def trace(episode: int) -> dict[str, Any]:
    """Noisy actions and scripted breakdowns. Half of the episodes are on the challenge's maps."""
    random, kind = np.random.default_rng(episode), episode % 6
    toys = {3: (SIDINGS, 4), 4: (RING, 9), 5: (RING_WITH_SPUR, 4)}
    scenario = toy(*toys[kind], random) if kind in toys else scenario_of(challenge(kind, episode))
    scenario["malfunction"], shape = None, (scenario["max_steps"], len(scenario["trains"]))
    script = (random.random(shape) < (0.02 if kind in toys else 0.004)) * random.integers(
        1, 6 if kind in toys else 30, shape
    )
    noise = random.choice([0.05, 0.3, 0.7])
    actions = np.where(random.random(shape) < noise, random.integers(5, size=shape), 2)
    env, seen = env_of(scenario, Scripted(script)), []
    for chosen in actions:
        for agent in env.agents if kind not in toys else ():  # steer, so that trains also arrive
            if agent.current_configuration and random.random() > noise:
                chosen[agent.handle] = min(
                    (1, 2, 3), key=lambda action, agent=agent: distance_after(env, agent, action)
                )
        _, rewards, dones, _ = env.step(dict(enumerate(chosen.tolist())))
        seen.append([situation(agent, rewards[agent.handle]) for agent in env.agents])
        if dones["__all__"]:
            break
    played = slice(len(seen))
    return {
        "scenario": scenario,
        "actions": actions[played].tolist(),
        "breakdowns": script[played].tolist(),
        "seen": seen,
    }


def distance_after(env: Any, agent: Any, action: int) -> float:
    move = env.rail.apply_action_independent(action, agent.current_configuration)
    return env.distance_map.get()[(agent.handle, *move[0][0], move[0][1])] if move else np.inf


def situation(agent: Any, reward: float) -> list[int]:
    """State, row, column, heading, progress, steps of repair left, and reward."""
    (row, column), heading = agent.current_configuration or ((-1, -1), -1)
    progress = agent.speed_counter.distance / agent.speed_counter.max_speed
    repair = agent.malfunction_handler.malfunction_down_counter
    return [int(own) for own in (agent.state.value, row, column, heading, progress, repair, reward)]


def speed() -> Iterator[dict[str, Any]]:
    """Level 2 under shortest-path play. Only `step` is on the clock."""
    for name, episodes in (("none", 10), ("tree", 3)):
        steps, seconds, scenarios = 0, 0.0, []
        for seed in range(episodes):
            env = challenge(
                2, seed, TreeObsForRailEnv(2, ShortestPathPredictorForRailEnv(30)) if name == "tree" else None
            )
            scenarios.append(scenario_of(env))
            while not env.dones["__all__"]:
                actions = {
                    agent.handle: min(
                        (2, 1, 3), key=lambda action, agent=agent: distance_after(env, agent, action)
                    )
                    if agent.current_configuration
                    else 2
                    for agent in env.agents
                }
                began = time.process_time()
                env.step(actions)
                steps, seconds = steps + 1, seconds + time.process_time() - began
        yield {"observation": name, "steps_per_second": steps / seconds, "scenarios": scenarios}


def scenarios(level: str, count: str, first_seed: str = "1") -> Iterator[dict[str, Any]]:
    """Lines of a scenario file, from Flatland's own generator."""
    for seed in range(int(first_seed), int(first_seed) + int(count)):
        yield scenario_of(challenge(int(level), seed), f"level {level}, seed {seed}")


def drive(scenarios: str, player: str, python: str, seeds: str) -> Iterator[dict[str, Any]]:
    with Driver(player, python) as driver:
        for number, line in enumerate(Path(scenarios).read_text().splitlines()):
            scenario = json.loads(line)
            for seed in range(int(seeds)):
                env = env_of(
                    scenario,
                    breakdowns(*map(scenario["malfunction"].get, ("interval", "min", "max"))),
                    1 + 1000 * seed + number,
                )
                driver.follow(env)
                returns = np.zeros(len(env.agents))
                while not env.dones["__all__"]:
                    returns += list(env.step(driver.actions())[1].values())
                score = 1 + returns.clip(-scenario["max_steps"]).mean() / scenario["max_steps"]
                yield {
                    "scenario": number,
                    "arrived": np.mean([own.arrival_time is not None for own in env.agents]),
                    "score": score,
                }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    jobs: dict[str, Any] = {
        "traces": lambda count: map(trace, range(int(count))),
        "speed": speed,
        "scenarios": scenarios,
        "drive": drive,
    }
    for result in jobs[sys.argv[1]](*sys.argv[2:]):
        print(json.dumps(result), flush=True)
