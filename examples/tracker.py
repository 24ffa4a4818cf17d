"""A callback that keeps a run's metrics as lines of JSON in its folder, and can stop it at a rating.

arena league --set 'run.callbacks=["examples/tracker.py:Tracker"]'
"""

import json
from pathlib import Path

import arena


class Tracker(arena.Callback):
    def __init__(self, file="metrics.jsonl", enough_elo=None):
        self.file, self.enough_elo = file, enough_elo

    def on_update(self, status):
        with Path(status.run, self.file).open("a", encoding="utf-8") as lines:
            print(json.dumps({"steps": status.steps, **status.metrics}), file=lines)

    def on_snapshot(self, status):
        snapshot = next(player for player in status.ladder.players if player.name == status.snapshot)
        if self.enough_elo is not None and snapshot.matches and snapshot.low > self.enough_elo:
            status.stop()

    def on_finish(self, status):
        print(f"{status.steps:,} steps are tracked in {Path(status.run, self.file)}.")
