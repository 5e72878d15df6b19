"""Finding and killing this process's descendants.

A process group is not enough, since `setsid` leaves it. The caller has called `prctl.adopt_orphans`,
so whatever a dying process leaves behind turns up as our child and is caught by the next round.
"""

import contextlib
import os
import signal
import time
from collections.abc import Container, Iterator

_PROC_LISTS_CHILDREN = os.path.exists("/proc/thread-self/children")
# A process that belongs to root, or sleeps in a broken mount, cannot be killed; do not wait for ever.
_PATIENCE_S = 2.0


def children(pid: int) -> list[int]:
    if not _PROC_LISTS_CHILDREN:
        return _children_of_all().get(pid, [])
    found: list[int] = []
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/task/{thread}/children", "rb") as file:
                found += map(int, file.read().split())
    return found


def with_descendants(roots: list[int]) -> list[int]:
    """Parents come before their children."""
    found = list(roots)
    table = None if _PROC_LISTS_CHILDREN else _children_of_all()
    for pid in found:
        found += children(pid) if table is None else table.pop(pid, [])
    return found


def kill_descendants(spare: Container[int] = ()) -> None:
    """Kill and reap every child but those to spare, and everything below them."""
    deadline = time.monotonic() + _PATIENCE_S
    while doomed := [pid for pid in children(os.getpid()) if pid not in spare]:
        for pid in with_descendants(doomed):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        for pid in doomed:
            # By pid, because waiting for any child would steal the exit status of one that is spared.
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)
        if time.monotonic() > deadline:
            return
        time.sleep(0.0005)


def _children_of_all() -> dict[int, list[int]]:
    table: dict[int, list[int]] = {}
    for pid, parent in _parents():
        table.setdefault(parent, []).append(pid)
    return table


def _parents() -> Iterator[tuple[int, int]]:
    if not os.path.exists("/proc/self/stat"):
        import psutil  # Slow to import, and not needed on Linux.

        yield from ((one.pid, one.info["ppid"]) for one in psutil.process_iter(["ppid"]))
        return
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb", buffering=0) as file:
            yield int(name), int(file.read(512).rpartition(b")")[2].split(maxsplit=2)[1])
