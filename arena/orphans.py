"""Ending child processes even if their parent is killed, and so cannot."""

import os
import subprocess

# The parent holds the only other end of its input, so `read` returns when the parent dies.
WATCH = 'read _; sleep "$1"; kill -s KILL -- "-$0"'


class OrphanGuard:
    """For a child that leads a process group. It works whatever the child is stuck in. Windows has none."""

    def __init__(self, group: int, patience: float = 0) -> None:
        """The child first has that many seconds to tidy up."""
        self._watcher = None
        if os.name == "posix":
            self._watcher = subprocess.Popen(
                ["/bin/sh", "-c", WATCH, str(group), str(round(patience))],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def close(self) -> None:
        """Call before waiting for the child, after which its number may pass to another process."""
        if self._watcher:
            with self._watcher:
                self._watcher.kill()
