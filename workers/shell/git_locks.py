"""Git's lock files. One that a killed git leaves behind would stop every later git."""

import contextlib
import os
import select
import signal
import time

from ...protocol.system.descendants import children, kill_descendants, with_descendants
from ...protocol.system.linux import pidfd_open

_UNLOCKING_S = 0.6  # Within the second that the supervisor gives a worker to end.


class GitLocks:
    """Those of one command. Only a git that is watched tells which it holds."""

    def __init__(self) -> None:
        self._held: set[str] = set()

    def note_created(self, path: str) -> None:
        if path.endswith(".lock"):
            self._held.add(path)

    def note_removed(self, path: str) -> None:
        self._held.discard(path)

    def remove_leftovers(self) -> None:
        """Once no process of the command is left."""
        while self._held:
            with contextlib.suppress(OSError):
                os.unlink(self._held.pop())

    def stop_git(self) -> None:
        """It removes its own locks, but not one that it was just taking."""
        _terminate_git()
        if self._held:
            kill_descendants()
            self.remove_leftovers()


def _terminate_git() -> None:
    ending: list[int] = []
    for pid in with_descendants(children(os.getpid())):
        with contextlib.suppress(OSError):
            if os.path.basename(os.readlink(f"/proc/{pid}/exe")) == "git":
                ending.append(pidfd_open(pid))
                os.kill(pid, signal.SIGTERM)
                os.kill(pid, signal.SIGCONT)
    deadline = time.monotonic() + _UNLOCKING_S
    for process in ending:
        select.select([process], [], [], max(deadline - time.monotonic(), 0))
