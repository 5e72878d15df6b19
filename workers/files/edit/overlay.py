"""An in-memory overlay of the planned changes on the file system. It only reads the disk."""

import errno
import os
import stat
from dataclasses import dataclass
from pathlib import Path

from ...runtime import JobError
from ..disk import MAX_EDIT_BYTES, open_regular, read_if_possible, require_regular
from ..errors import os_error
from ..paths import Workspace


@dataclass(frozen=True)
class OnDisk:
    source: Path  # Where it is until the planned moves are made.
    status: os.stat_result


@dataclass(frozen=True)
class Draft:
    data: bytes


@dataclass(frozen=True)
class NewFolder:
    pass


Entry = OnDisk | Draft | NewFolder


def is_folder(entry: Entry | None) -> bool:
    return isinstance(entry, NewFolder) or (isinstance(entry, OnDisk) and stat.S_ISDIR(entry.status.st_mode))


class Overlay:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._planned: dict[Path, Entry | None] = {}  # None for what has gone.

    def get(self, path: Path) -> Entry | None:
        """What is at `path` itself. A link on the way to it is refused."""
        if path in self._planned:
            return self._planned[path]
        ancestor = next((parent for parent in path.parents if parent in self._planned), None)
        if ancestor is None:
            return self._on_disk(path)
        match self._planned[ancestor]:
            case OnDisk(source=source):
                return self._on_disk(source / path.relative_to(ancestor))
            case Draft():
                raise os_error(errno.ENOTDIR, path)
            case _:
                return None

    def put(self, path: Path, entry: Entry) -> None:
        self._planned[path] = entry

    def remove(self, path: Path) -> None:
        self._planned = {key: entry for key, entry in self._planned.items() if not key.is_relative_to(path)}
        self._planned[path] = None

    def move(self, path: Path, to: Path) -> None:
        moved = {key: entry for key, entry in self._planned.items() if key.is_relative_to(path)}
        moved[path] = self.get(path)
        self.remove(path)
        self._planned.update((to / key.relative_to(path), entry) for key, entry in moved.items())

    def content(self, path: Path) -> bytes | None:
        """The bytes of a file that is to be changed, or None if there is none yet."""
        name = self._workspace.show(path)
        match self.get(path):
            case None:
                return None
            case Draft(data=data):
                return data
            case NewFolder():
                raise os_error(errno.EISDIR, path)
            case OnDisk(source=source, status=status):
                self._workspace.require_resolved(source)
                require_regular(status.st_mode, name)
                if status.st_size > MAX_EDIT_BYTES:
                    raise JobError(
                        f"{name} is over the {MAX_EDIT_BYTES >> 20} MiB limit for editing. "
                        "Change it with a command such as sed."
                    )
                with open_regular(source) as file:
                    return file.read()

    def peek(self, path: Path) -> bytes | None:
        """The bytes to show in a diff, or None if there is no file whose content can be shown."""
        if not all(is_folder(self.get(parent)) for parent in reversed(path.parents)):
            return None
        match self.get(path):
            case Draft(data=data):
                return data
            case OnDisk(source=source):
                return read_if_possible(source, MAX_EDIT_BYTES)
            case _:
                return None

    def require_file(self, path: Path) -> None:
        match self.get(path):
            case None:
                raise os_error(errno.ENOENT, path)
            case NewFolder():
                raise os_error(errno.EISDIR, path)
            case OnDisk(status=status):
                require_regular(status.st_mode, self._workspace.show(path))
            case Draft():
                pass

    def require_writable(self, path: Path) -> None:
        entry = self.get(path)
        if not isinstance(entry, OnDisk):
            return
        # Root passes any access check, but a file that nobody may write was marked so on purpose.
        if stat.S_ISREG(entry.status.st_mode) and not entry.status.st_mode & 0o222:
            name = self._workspace.show(path)
            raise JobError(f"{name} is read-only. If it is meant to change, run `chmod u+w` on it first.")
        if not os.access(entry.source, os.W_OK):
            read_only = os.statvfs(entry.source).f_flag & os.ST_RDONLY
            raise os_error(errno.EROFS if read_only else errno.EACCES, path)

    def _on_disk(self, source: Path) -> OnDisk | None:
        self._workspace.require_resolved(source.parent)
        try:
            return OnDisk(source, source.lstat())
        except FileNotFoundError:
            return None
