"""The bots. They know only the team's map, and take an unseen cell to be open until it is seen."""

from arena.game import Match, random_below

from .rules import COLUMN_STEP, ROW_STEP, STAY, UNSEEN, WALL, is_taken

FAR = 2**15 - 1
ANYONE = -1


def forget_distances(match: Match) -> None:
    for row in range(match.distance.shape[0]):
        for column in range(match.distance.shape[1]):
            match.distance[row, column] = FAR


def add_source(match: Match, sources: int, row: int, column: int) -> int:
    match.distance[row, column], match.queue[sources, 0], match.queue[sources, 1] = 0, row, column
    return sources + 1


def spread(match: Match, sources: int, claiming: bool) -> None:
    """Breadth first, from the queue. While `claiming`, each cell goes to the source that is nearest."""
    taken, queued = 0, sources
    while taken < queued:
        row, column = match.queue[taken, 0], match.queue[taken, 1]
        taken += 1
        for action in range(1, 5):
            next_row, next_column = row + ROW_STEP[action], column + COLUMN_STEP[action]
            if match.distance[next_row, next_column] == FAR and match.known[next_row, next_column] != WALL:
                queued = add_source(match, queued, next_row, next_column)
                match.distance[next_row, next_column] = match.distance[row, column] + 1
                if claiming:
                    match.claim[next_row, next_column] = match.claim[row, column]


def measure_from_targets(match: Match, owner: int) -> None:
    """The goal if there is one, and otherwise the unseen cells that `owner` has a claim to."""
    forget_distances(match)
    sources = add_source(match, 0, match.goal_row, match.goal_column) if match.goal_row else 0
    for row in range(0 if match.goal_row else match.known.shape[0]):
        for column in range(match.known.shape[1]):
            if match.known[row, column] == UNSEEN and (owner == ANYONE or match.claim[row, column] == owner):
                sources = add_source(match, sources, row, column)
    spread(match, sources, False)


def downhill(match: Match, seat: int) -> int:
    """The free move that leads nearest to a target, at random among equals."""
    choice, best, equals = STAY, FAR, 0
    for action in range(1, 5):
        row, column = match.row[seat] + ROW_STEP[action], match.column[seat] + COLUMN_STEP[action]
        distance = match.distance[row, column]
        if distance < FAR and distance <= best and not is_taken(match, row, column):
            equals = equals + 1 if distance == best else 1
            if random_below(match, equals) == 0:
                choice, best = action, distance
    return choice


def frontier(match: Match, seat: int) -> int:
    measure_from_targets(match, ANYONE)
    return downhill(match, seat)


def coordinated(match: Match, seat: int) -> int:
    """Each unseen cell is left to the agent that is nearest to it. One that has none helps the others."""
    forget_distances(match)
    for agent in range(len(match.row)):
        add_source(match, agent, match.row[agent], match.column[agent])
        match.claim[match.row[agent], match.column[agent]] = agent
    spread(match, len(match.row), True)
    measure_from_targets(match, seat)
    if match.distance[match.row[seat], match.column[seat]] == FAR:
        measure_from_targets(match, ANYONE)
    return downhill(match, seat)


BOTS = {"frontier": frontier, "coordinated": coordinated}
