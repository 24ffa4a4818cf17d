"""Tron again, as plainly as it can be written, to check the compiled one against."""

from collections import Counter, deque

DIRECTIONS = [(-1, 0), (0, 1), (1, 0), (0, -1)]


def neighbours(cell):
    return [(cell[0] + down, cell[1] + across) for down, across in DIRECTIONS]


class Reference:
    def __init__(self, board, headings):
        """`board` is the game's state(): 0 free, 6 + seat a head."""
        cells = {(r, c): int(mark) for r, row in enumerate(board) for c, mark in enumerate(row)}
        self.free = {cell for cell, mark in cells.items() if mark == 0}
        self.heads = {mark - 6: cell for cell, mark in cells.items() if mark >= 6}
        self.headings = [int(heading) for heading in headings]
        self.riding = set(self.heads)
        self.moves = [0] * len(self.heads)

    def target(self, seat, action):
        return neighbours(self.heads[seat])[(self.headings[seat] + action) % 4]

    def step(self, actions):
        targets = {seat: self.target(seat, actions[seat]) for seat in self.riding}
        claims = Counter(targets.values())
        self.riding = {seat for seat, cell in targets.items() if cell in self.free and claims[cell] == 1}
        for seat in self.riding:
            self.headings[seat] = (self.headings[seat] + actions[seat]) % 4
            self.heads[seat] = targets[seat]
            self.free.remove(targets[seat])
            self.moves[seat] += 1

    @property
    def over(self):
        return len(self.riding) <= 1

    def final_return(self, seat):
        margins = [self.moves[seat] - moves for moves in self.moves]
        return sum((margin > 0) - (margin < 0) for margin in margins) / (len(margins) - 1)

    def distances(self, sources):
        found = {cell: 0 for cell in sources if cell in self.free}
        queue = deque(found)
        while queue:
            cell = queue.popleft()
            for other in neighbours(cell):
                if other in self.free and other not in found:
                    found[other] = found[cell] + 1
                    queue.append(other)
        return found

    def territory(self, seat, action):
        """My cells, the rivals', and whether the two areas are apart."""
        mine = self.distances([self.target(seat, action)])
        theirs = self.distances(
            [cell for rival in self.riding - {seat} for cell in neighbours(self.heads[rival])]
        )
        far = float("inf")
        return (
            sum(steps < theirs.get(cell, far) for cell, steps in mine.items()),
            sum(steps < mine.get(cell, far) for cell, steps in theirs.items()),
            not mine.keys() & theirs.keys(),
        )

    def window(self, seat):
        forward, rightward = DIRECTIONS[self.headings[seat]], DIRECTIONS[(self.headings[seat] + 1) % 4]
        rivals = {self.heads[rival] for rival in self.riding - {seat}}
        cells = [
            tuple(self.heads[seat][axis] + ahead * forward[axis] + right * rightward[axis] for axis in (0, 1))
            for ahead in range(5, -6, -1)
            for right in range(-5, 6)
        ]
        return [-1 if cell in rivals else int(cell not in self.free) for cell in cells]
