"""The folder of live sessions. Each has a socket, a key and, if it is detached, a mark.

A supervisor holds a lock on its key, so files whose key is not locked are stale, and whoever finds them
removes them. A refused connection would not show that: the home may be shared with another machine.
"""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

LIVE = "live"
SOCKET, KEY, DETACHED = ".sock", ".key", ".detached"


def live_entries(home: Path, having: str) -> Iterator[tuple[str, str]]:
    """For each session that has such a file: the path of its files less their suffix, and its key."""
    try:
        names = sorted(os.listdir(home / LIVE))
    except OSError:
        return
    for stem in (f"{home}/{LIVE}/{name.removesuffix(having)}" for name in names if name.endswith(having)):
        with contextlib.suppress(OSError):
            if key := _key_in_use(stem + KEY):
                yield stem, key
            else:
                remove_entry(stem)


def count_detached(home: Path) -> int:
    return sum(1 for _ in live_entries(home, DETACHED))


def remove_entry(stem: str) -> None:
    for suffix in (DETACHED, SOCKET, KEY):
        with contextlib.suppress(OSError):
            os.unlink(stem + suffix)


def _key_in_use(path: str) -> str | None:
    with contextlib.suppress(FileNotFoundError), open(path, encoding="ascii", errors="replace") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read()
    return None
