"""Explore, as the manual words it, in sets of cells."""

from itertools import product

STEPS = [(0, 0), (-1, 0), (0, 1), (1, 0), (0, -1)]


def beside(cell, action):
    return cell[0] + STEPS[action][0], cell[1] + STEPS[action][1]


def reachable(cells, start):
    """Each with its distance."""
    distances, edge = {start: 0}, [start]
    for cell in edge:
        for action in range(1, 5):
            if (there := beside(cell, action)) in cells and there not in distances:
                distances[there] = distances[cell] + 1
                edge.append(there)
    return distances


class Reference:
    def __init__(self, shape, floor, places, goal, sight, team_reward):
        self.cells, self.floor = set(product(*map(range, shape))), floor
        self.places, self.goal, self.sight, self.team_reward = places, goal, sight, team_reward
        self.seen_by, self.tick = [self.square(place) for place in places], 0

    def square(self, centre):
        near = range(-self.sight, self.sight + 1)
        return {(centre[0] + down, centre[1] + across) for down in near for across in near} & self.cells

    @property
    def seen(self):
        return set().union(*self.seen_by)

    @property
    def coverage(self):
        return len(self.seen & self.floor) / len(self.floor)

    @property
    def overlap(self):
        seen = self.seen & self.floor
        return sum(sum(cell in own for own in self.seen_by) > 1 for cell in seen) / len(seen)

    def step(self, actions):
        """The rewards, and whether the task is done."""
        agents = len(self.places)
        earned = [-0.02] * agents
        for agent in [(self.tick + turn) % agents for turn in range(agents)]:
            there = beside(self.places[agent], actions[agent])
            if there in self.floor and there not in self.places:
                self.places[agent] = there
            square = self.square(self.places[agent])
            earned[agent] += 0 if self.goal else 0.1 * len(square & self.floor - self.seen)
            self.seen_by[agent] |= square
        self.tick += 1
        done = self.goal in self.places if self.goal else self.coverage == 1
        for agent, (row, column) in enumerate(self.places):
            crowd = sum(abs(row - r) <= 1 and abs(column - c) <= 1 for r, c in self.places) - 1
            earned[agent] += done - 0.02 * crowd
        return [sum(earned) / agents] * agents if self.team_reward else earned, done
