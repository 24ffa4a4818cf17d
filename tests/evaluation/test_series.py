"""A series of matches between numbered players."""

import numpy as np

from arena.matches.series import play_series
from arena.players.player import Bot
from arena.sim.devices import CPU


def test_a_players_number_may_be_of_any_size(tron):
    def series(weak, strong):
        players = {weak: Bot(tron, "random"), strong: Bot(tron, "voronoi")}
        seating = np.array([[weak, strong], [strong, weak]] * 4)
        results = play_series(tron, CPU, players.__getitem__, seating, np.arange(8))
        assert (results.seating == seating).all()
        return results

    small, large = series(0, 1), series(3, 2**55)
    assert (large.outcomes == small.outcomes).all()
    assert large.outcomes[large.seating > 3].mean() > large.outcomes[large.seating == 3].mean()
