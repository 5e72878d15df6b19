"""Following changes with inotify, so that a scan looks only at what has changed."""

import os
import sys
import weakref
from collections import defaultdict
from typing import NamedTuple

# Where only this kernel makes changes. A file server's, or a virtual machine's host's, would go unseen.
_LOCAL = frozenset({"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"})


class Events(NamedTuple):
    names: dict[bytes, set[bytes]]  # By folder: those that have changed, or lead to one that has.
    replaced: set[bytes]  # What is below these may have changed unseen.


class Watcher:
    """Whatever keeps it from seeing every change makes it say that it does not know."""

    def __init__(self) -> None:
        self._inotify, self._folders = None, dict[int, bytes]()
        self._remote_devices: set[int] = set()
        self.unwatchable: set[bytes] = (
            set()
        )  # Looked at every time: a write through another link has no event.
        if sys.platform == "linux":
            import inotify_simple

            self._flags = flags = inotify_simple.flags
            self._arrivals = flags.CREATE | flags.MOVED_TO | flags.MOVED_FROM | flags.DELETE
            self._mask = self._arrivals | flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.DONT_FOLLOW
            try:
                self._remote_devices = _remote_devices()
                self._inotify = inotify_simple.INotify()
                weakref.finalize(self, self._inotify.close)
            except OSError:  # The user has too many.
                return

    def watch(self, folder: bytes, device: int) -> None:
        """Before it is listed."""
        try:
            if self._inotify and device in self._remote_devices:
                self.close()
            elif self._inotify:
                self._folders[self._inotify.add_watch(folder, self._mask)] = folder
        except (FileNotFoundError, PermissionError):  # Its parent has the event when that changes.
            pass
        except OSError:  # Out of watches. They are given back, since the user's editor needs them too.
            self.close()

    def take_events(self) -> Events | None:
        """None if anything may have changed."""
        if not self._inotify:
            return None
        changed, replaced, is_complete = set(self.unwatchable), set[bytes](), True
        for event in self._inotify.read(timeout=0):
            if event.mask & (self._flags.Q_OVERFLOW | self._flags.UNMOUNT):
                is_complete = False
            elif event.mask & self._flags.IGNORED:
                self._folders.pop(event.wd, None)
            elif folder := self._folders.get(event.wd):
                changed.add(path := os.path.join(folder, os.fsencode(event.name)) if event.name else folder)
                if event.mask & self._arrivals:
                    replaced.add(path)
        names: defaultdict[bytes, set[bytes]] = defaultdict(set)
        for path in changed:
            while (split := os.path.split(path))[1] and split[1] not in names[split[0]]:
                names[path := split[0]].add(split[1])
        return Events(dict(names), replaced) if is_complete else None

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()
        self._inotify = None


def _remote_devices() -> set[int]:
    with open("/proc/self/mountinfo", encoding="utf-8", errors="replace") as file:
        rows = [(line.split()[2], line.partition(" - ")[2].split()[0]) for line in file]
    return {os.makedev(*map(int, device.split(":"))) for device, kind in rows if kind not in _LOCAL}
