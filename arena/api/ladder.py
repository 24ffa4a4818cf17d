"""`arena.ladder`."""

import os
from pathlib import Path

from arena.evaluation.diagnosis import DiagnosedLadder
from arena.runs.folder import Run


def ladder(run: str | os.PathLike[str]) -> DiagnosedLadder:
    """A run's ratings, and what they hide, as `arena ladder` gives them. The run may still be training."""
    return DiagnosedLadder.of(Run.open(Path(run).expanduser()).database.ledger())
