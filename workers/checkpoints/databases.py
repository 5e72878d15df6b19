"""SQLite's files belong together: an old log beside a newer database corrupts it."""

import contextlib
import fcntl
import os
from collections.abc import Callable, Sequence

from .formats import Change

_COMPANIONS = (b"-wal", b"-shm", b"-journal")
_OPEN_MARK = 128  # Each connection locks this byte of the -shm file.


def held_databases(
    changes: Sequence[Change], stays: Callable[[Change], bool], since: float
) -> dict[bytes, str]:
    """The files that could go back, but for another of their database. `since` is when the changes began."""
    by_path, held = {change.path: change for change in changes}, dict[bytes, str]()
    for database in {_database_of(path) for path in by_path}:
        companions = [database + ending for ending in _COMPANIONS]
        if not any(path in by_path or os.access(path, os.F_OK) for path in companions):
            continue
        members = [database, *companions]
        going = [path for path in members if path in by_path and not stays(by_path[path])]
        others = (path for path in members if path not in going and not path.endswith(b"-shm"))
        if _is_open(database):
            held |= {path: "its database is open" for path in members if path in by_path}
        elif any(path in by_path or _is_written_since(path, since) for path in others):
            held |= dict.fromkeys(going, "another file of its database stays")
    return held


def _database_of(path: bytes) -> bytes:
    return path.rpartition(b"-")[0] if path.endswith(_COMPANIONS) else path


def _is_written_since(path: bytes, moment: float) -> bool:
    with contextlib.suppress(OSError):
        return (status := os.lstat(path)).st_size > 0 and status.st_mtime > moment
    return False


def _is_open(database: bytes) -> bool:
    try:
        with open(database + b"-shm", "r+b") as file:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _OPEN_MARK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
