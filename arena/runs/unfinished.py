"""A run that has not held its final, whose checkpoint is ahead of its rated snapshots."""

from contextlib import suppress

from arena.errors import InputError
from arena.players.policy import PolicyFile
from arena.players.tensor_file import read_header, read_tensors, within
from arena.runs.folder import CHECKPOINT_FORMAT, Run
from arena.runs.ledger import Member


def is_unfinished(run: Run) -> bool:
    """It was stopped, or is still training."""
    with suppress(InputError):
        if path := run.newest_checkpoint():
            progress = read_header(path, "checkpoint", CHECKPOINT_FORMAT)["progress"]
            return bool(progress["steps"] and progress["steps_at_final"] != progress["steps"])
    return False


def newest_policy(run: Run, snapshot: Member) -> PolicyFile:
    """The learner of that `snapshot`, which is its newest, as it stood at the last checkpoint."""
    file = PolicyFile.read(run.policy_file(snapshot.name))
    with suppress(InputError):  # without a sound checkpoint, a run can still be played
        if path := run.newest_checkpoint():
            header, tensors = read_tensors(path, "checkpoint", CHECKPOINT_FORMAT)
            saved = within(f"learner/{list(header['league']['learners']).index(snapshot.learner)}", tensors)
            if int(saved["steps"]) > (snapshot.steps or 0):
                return PolicyFile(path, file.header, within("network", saved))
    return file
