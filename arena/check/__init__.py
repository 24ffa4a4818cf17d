"""Finding a game's faults before they waste a run: the work of `arena check`."""
