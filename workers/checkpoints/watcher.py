"""Following changes with inotify, so that a scan looks only at what has changed."""

import os
from collections import defaultdict
from typing import NamedTuple

from ...protocol.system.inotify import Inotify


class Events(NamedTuple):
    names: dict[bytes, set[bytes]]  # By folder: those that have changed, or lead to one that has.
    replaced: set[bytes]  # What is below these may have changed unseen.


class Watcher:
    def __init__(self) -> None:
        self._inotify, self._folders = Inotify(reports_writes=True, follows_links=False), dict[int, bytes]()
        # Looked at every time: a write through another link has no event.
        self.unwatchable: set[bytes] = set()

    def watch(self, folder: bytes, device: int) -> None:
        """Before it is listed. If it is gone or closed, its parent has the event when that changes."""
        if self._inotify.is_remote(device):
            self._inotify.close()
        elif (watch := self._inotify.watch(folder)) is not None:
            self._folders[watch] = folder

    def take_events(self) -> Events | None:
        """None if anything may have changed."""
        if (events := self._inotify.take_events()) is None:
            return None
        changed, replaced = set(self.unwatchable), set[bytes]()
        for event in events:
            if event.ends_watch:
                # A root has no parent to tell of this, and the next folder there may get the same inode.
                if folder := self._folders.pop(event.watch, None):
                    changed.add(folder)
                    replaced.add(folder)
            elif folder := self._folders.get(event.watch):
                changed.add(path := os.path.join(folder, os.fsencode(event.name)) if event.name else folder)
                if event.changes_names:
                    replaced.add(path)
        names: defaultdict[bytes, set[bytes]] = defaultdict(set)
        for path in changed:
            while (split := os.path.split(path))[1] and split[1] not in names[split[0]]:
                names[path := split[0]].add(split[1])
        return Events(dict(names), replaced)
