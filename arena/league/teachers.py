"""Finding what a learner imitates."""

from contextlib import suppress
from pathlib import Path

from arena.config.outsiders import is_recorded_play
from arena.config.plan import Plan
from arena.config.resolve import under_key
from arena.datasets.header import SUFFIX
from arena.datasets.replays import dataset_from_replays
from arena.errors import InputError
from arena.forms.source import PlayerSource
from arena.runs.folder import Run


def live_teacher(plan: Plan, name: str) -> PlayerSource | None:
    """None for recorded play, or for a file that has gone since the handover."""
    text = str(plan.config.learners[name].imitate)
    with suppress(InputError):
        return (
            None
            if is_recorded_play(text)
            else plan.outsiders.find(text, plan.spec, plan.policies[name].card.role)
        )
    return None


def find_teacher(plan: Plan, run: Run, name: str) -> PlayerSource | Path:
    """A player, or a data set's file. Replays are made into one, which the run keeps."""
    text, card = str(plan.config.learners[name].imitate), plan.policies[name].card
    with under_key(f"learners.{name}.imitate"):
        if not (kept := run.dataset_file(name)).exists():
            if not is_recorded_play(text):
                return plan.outsiders.find(text, plan.spec, card.role)
            if text.endswith(SUFFIX):
                return Path(text).expanduser().resolve()
            dataset_from_replays(Path(text).expanduser(), plan.spec, card.role, card.view, kept)
    return kept.resolve()
