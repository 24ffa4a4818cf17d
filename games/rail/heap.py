"""A priority queue in the match's scratch space. A priority is below 2**15, and an item below 2**16."""

from arena.game import Match


def push(match: Match, priority: int, item: int) -> None:
    """A full heap drops the item: the search may then find a longer path, or none."""
    if match.heaped == len(match.heap):
        return
    entry, place = (int(priority) << 16) + item, int(match.heaped)
    match.heaped += 1
    while place and match.heap[(place - 1) >> 1] > entry:
        match.heap[place] = match.heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    match.heap[place] = entry


def pop(match: Match) -> int:
    item, place, child = int(match.heap[0]) & 0xFFFF, 0, 1
    match.heaped -= 1
    last = match.heap[match.heaped]
    while child < match.heaped:
        if child + 1 < match.heaped and match.heap[child + 1] < match.heap[child]:
            child += 1
        if match.heap[child] >= last:
            break
        match.heap[place] = match.heap[child]
        place, child = child, 2 * child + 1
    match.heap[place] = last
    return item
