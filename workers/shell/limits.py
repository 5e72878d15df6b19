"""Watching a program's tree, which is all of this worker's descendants, and ending it over a limit."""

import contextlib
import math
import os
import signal
import threading
import time

from ...protocol.jobs import Limits, OverLimit
from ...protocol.system.descendants import with_descendants
from ..runtime import uninterrupted
from . import memory

_MB = 2**20
# The next look comes before a tree that grows this fast can have reached a limit.
_MB_PER_S, _FORKS_PER_S = 8000, 8000
_MIN_PAUSE_S, _MAX_PAUSE_S = 0.01, 0.5
_PAUSE_PER_WORK = 10  # So watching takes a tenth of a core at most, unless the tree is huge.


class LimitWatch:
    """In a thread, since the worker's own can be held up by a supervisor that is slow to read."""

    def __init__(self, limits: Limits | None) -> None:
        self.over_limit: OverLimit | None = None
        self._limits = limits
        self._done, self._thread = threading.Event(), None
        self._earlier_ooms = _ooms_in(limits.cgroup) if limits else 0

    def start(self) -> None:
        if self._limits:
            self._thread = threading.Thread(target=self._watch, args=(self._limits,), daemon=True)
            with uninterrupted():  # The thread inherits the mask.
                self._thread.start()

    def close(self) -> None:
        self._done.set()
        if self._thread:
            self._thread.join()  # Or it could take the next program for this one.

    def check(self, *, is_gone: bool) -> OverLimit | None:
        """Once the program has exited: what it has left behind may have come since the last look."""
        if self._limits and not self.over_limit:
            self._look(self._limits, [] if is_gone else _tree())
        return self.over_limit

    def _watch(self, limits: Limits) -> None:
        pause_s = _pause(limits, 0, 0)
        while not self._done.wait(pause_s):
            began = time.thread_time()
            safe_s = self._look(limits, _tree())
            rest_s = min(_PAUSE_PER_WORK * (time.thread_time() - began), _MAX_PAUSE_S)
            pause_s = _MIN_PAUSE_S if self.over_limit else max(safe_s, rest_s)

    def _look(self, limits: Limits, pids: list[int]) -> float:
        """Gives how long it is safe not to."""
        used_mb = 0
        if len(pids) > limits.processes:
            self.over_limit = self.over_limit or OverLimit("processes", len(pids), limits.processes)
        elif not self.over_limit:
            used_mb = _used_mb(pids, limits.memory_mb)
            if _ooms_in(limits.cgroup) > self._earlier_ooms:
                used_mb = max(used_mb, _ceiling_mb(limits))
            if used_mb > limits.memory_mb:
                self.over_limit = OverLimit("memory", used_mb, limits.memory_mb)
        for pid in pids if self.over_limit else ():
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        return _pause(limits, used_mb, len(pids))


def _tree() -> list[int]:
    return with_descendants([os.getpid()])[1:]


def _used_mb(pids: list[int], limit_mb: int) -> int:
    used = memory.upper_bound(pids)
    for _ in range(2):  # A page's share grows when a process exits, so one count can come out too high.
        if used > limit_mb * _MB:
            used = memory.exact(pids)
    return math.ceil(used / _MB)


def _pause(limits: Limits, used_mb: int, processes: int) -> float:
    safe_s = min((limits.memory_mb - used_mb) / _MB_PER_S, (limits.processes - processes) / _FORKS_PER_S)
    return min(max(safe_s, _MIN_PAUSE_S), _MAX_PAUSE_S)


def _ooms_in(cgroup: bytes) -> int:
    """How often the kernel has found the cgroup out of memory. It kills only the largest process then."""
    if cgroup:
        with contextlib.suppress(OSError), open(cgroup + b"/memory.events", "rb") as file:
            return next((int(line.split()[1]) for line in file if line.startswith(b"oom ")), 0)
    return 0


def _ceiling_mb(limits: Limits) -> int:
    with contextlib.suppress(OSError, ValueError), open(limits.cgroup + b"/memory.max", "rb") as file:
        return int(file.read()) // _MB
    return 0
