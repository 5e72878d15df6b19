"""What is at single paths now, for an undo to compare with what a call left."""

import os
import stat

from ...protocol.checkpoints import CheckpointJob
from .formats import Listing, Node
from .git import INDEX, Git
from .scan import Scan
from .store import Store


class DiskState:
    """Looking at a file saves it. Make a new one after changing the disk."""

    def __init__(self, store: Store, job: CheckpointJob) -> None:
        self._scan = Scan(store, job)
        self._refs: dict[bytes, Listing | None] = {}
        self._names: dict[bytes, frozenset[bytes] | None] = {}

    def at(self, path: bytes, expected: Node | None) -> Node | None:
        """`lstat` alone would follow a link on the way, and on some disks find `a` under the name `A`."""
        git_dir, is_gits, name = path.partition(b"//")
        if is_gits:
            if git_dir not in self._refs:
                self._refs[git_dir] = Git(git_dir).refs()
            if (refs := self._refs[git_dir]) is None:
                return expected  # The same undo may bring the repository back.
            return self._scan.alone(git_dir + b"/" + INDEX, None) if name == INDEX else refs.get(name)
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
