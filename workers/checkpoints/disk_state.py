"""What is at single paths now."""

import os
import stat
from collections.abc import Collection

from .formats import Node
from .scan import Scan
from .store import Store


class DiskState:
    """Looking at a file also saves it. Make a new one after changing the disk."""

    def __init__(self, store: Store, skipped: Collection[bytes]) -> None:
        self._scan = Scan(store, skipped)
        self._names: dict[bytes, frozenset[bytes] | None] = {}

    def at(self, path: bytes, expected: Node | None) -> Node | None:
        """`lstat` alone would follow a link on the way, and on some disks find `a` under the name `A`."""
        folder, name = os.path.split(path)
        if folder not in self._names:
            self._names[folder] = _names_in(folder)
        names = self._names[folder]
        return self._scan.alone(path, expected) if names is None or name in names else None


def _names_in(folder: bytes) -> frozenset[bytes] | None:
    try:
        is_real = os.path.realpath(folder) == folder and stat.S_ISDIR(os.lstat(folder).st_mode)
        return frozenset(os.listdir(folder) if is_real else ())
    except PermissionError:
        return None
    except OSError:
        return frozenset()
