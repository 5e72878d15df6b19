"""Watching folders with inotify.

Whatever keeps it from seeing every change makes it say that it does not know.
"""

import contextlib
import errno
import os
import select
import sys
import weakref
from typing import NamedTuple

# Where only this kernel makes changes. A file server's, or a virtual machine's host's, would go unseen.
_LOCAL = frozenset({"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"})
_OUT_OF_REACH = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG)
_MOUNT_TABLE = "/proc/self/mountinfo"


class Event(NamedTuple):
    watch: int
    name: str  # Empty if it is about the watched folder itself.
    is_folder: bool
    changes_names: bool  # The entry was made, removed or moved.
    ends_watch: bool  # The watched folder is gone.


class Inotify:
    def __init__(self, *, reports_writes: bool, follows_links: bool) -> None:
        self._inotify = None
        self._resources = contextlib.ExitStack()
        weakref.finalize(self, self._resources.close)
        if sys.platform == "linux":
            import inotify_simple

            self._flags = flags = inotify_simple.flags
            self._naming = flags.CREATE | flags.MOVED_TO | flags.MOVED_FROM | flags.DELETE
            self._mask = self._naming | flags.ATTRIB | (flags.MODIFY | flags.CLOSE_WRITE) * reports_writes
            self._mask |= flags.DONT_FOLLOW * (not follows_links)
            with contextlib.suppress(OSError):  # The user has too many.
                # A mount changes what a folder holds without an event.
                self._mounts = select.poll()
                self._mounts.register(self._resources.enter_context(open(_MOUNT_TABLE, "rb")), select.POLLPRI)  # noqa: SIM115
                self._remote_devices = _remote_devices()
                self._inotify = self._resources.enter_context(inotify_simple.INotify())

    @property
    def is_open(self) -> bool:
        return self._inotify is not None

    def fileno(self) -> int:
        """It is readable while there are events to take."""
        assert self._inotify
        return self._inotify.fileno()

    def is_remote(self, device: int) -> bool:
        return self.is_open and device in self._remote_devices

    def watch(self, folder: str | bytes) -> int | None:
        """Before it is listed. A folder has the same watch under each of its paths."""
        try:
            return self._inotify.add_watch(folder, self._mask) if self._inotify else None
        except OSError as error:
            if error.errno not in _OUT_OF_REACH:
                self.close()  # Out of watches. They are given back, since the user's editor needs them too.
            return None

    def unwatch(self, watch: int) -> None:
        if self._inotify:
            with contextlib.suppress(OSError):  # It has ended with its folder.
                self._inotify.rm_watch(watch)

    def take_events(self) -> list[Event] | None:
        """None if anything may have changed."""
        if not self._inotify:
            return None
        events, flags = self._inotify.read(timeout=0), self._flags
        if self._mounts.poll(0):
            self._remote_devices = _remote_devices()
            return None
        losing, folder, naming, ending = (
            flags.Q_OVERFLOW | flags.UNMOUNT,
            flags.ISDIR,
            self._naming,
            flags.IGNORED,
        )
        if any(one.mask & losing for one in events):
            return None
        return [
            Event(one.wd, one.name, bool(one.mask & folder), bool(one.mask & naming), bool(one.mask & ending))
            for one in events
        ]

    def close(self) -> None:
        self._inotify = None
        self._resources.close()


def _remote_devices() -> set[int]:
    with open(_MOUNT_TABLE, encoding="utf-8", errors="replace") as file:
        rows = [(line.split()[2], line.partition(" - ")[2].split()[0]) for line in file]
    return {os.makedev(*map(int, device.split(":"))) for device, kind in rows if kind not in _LOCAL}
