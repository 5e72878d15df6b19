"""An index of the names in the workspace, to find secrets, nested repositories and what rules protect.

A folder is trusted only while it is watched and has had no event. Any other is checked by its change time in
each search. So where inotify is missing, is full or has lost events, a search is slower but finds the same.
"""

import contextlib
import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
import trio

from ...protocol.system.inotify import Inotify

# Large, and made by tools that replace them whole.
_NOT_ENTERED = frozenset({".git", "node_modules", ".venv", "venv", "__pycache__", ".tox", ".nox"})
# A file system's clock is coarse, so a folder may change again without its time changing.
_TICK_NS, _COARSE_TICK_NS = 50_000_000, 2_000_000_000
_PAUSE_EVERY = 500
_WORTH_WATCHING = 100  # Fewer folders are checked in no time, and a user has few inotify instances.


class Entry(NamedTuple):
    name: str
    path: str
    is_folder: bool


class Search(msgspec.Struct, frozen=True, eq=False):
    """Its results are kept, so make it once, and let it judge by nothing but its arguments."""

    picks: Callable[[Entry], object]
    # Given a folder's names as `/one/other/`, it can rule them all out at once.
    may_pick: Callable[[str], object] = bool
    picks_links: bool = False  # All of them, whatever their names.


class _Folder:
    __slots__ = (
        "children",
        "found",
        "is_trusted",
        "links",
        "names",
        "parent",
        "path",
        "picked",
        "version",
        "watch",
    )

    def __init__(self, path: str, parent: "_Folder | None") -> None:
        self.path, self.parent = path, parent
        self.version: tuple[int, int, int] | None = None  # With a time of -1 if that is not to be relied on.
        self.watch: int | None = None
        self.is_trusted = False
        self.names = "/"  # One string takes a fraction of a list's memory.
        self.links: tuple[str, ...] = ()
        self.children: dict[str, _Folder] = {}
        self.picked: dict[Search, tuple[str, ...]] = {}  # Of its own names.
        self.found: dict[Search, tuple[Path, ...]] = {}  # In and below it, while all of that is trusted.

    def read(self) -> None:
        with os.scandir(self.path) as listing:
            entries = list(listing)
        names = [entry.name for entry in entries]
        if self.path.endswith("/target") and "CACHEDIR.TAG" in names:  # Cargo's.
            entries, names = [], []
        others = [entry for entry in entries if not entry.is_file(follow_symlinks=False)]
        self.names, self.picked = "/".join(["", *names, ""]), {}
        self.links = tuple(entry.name for entry in others if entry.is_symlink())
        self.children = {
            entry.name: self.children.get(entry.name) or _Folder(entry.path, self)
            for entry in others
            if entry.is_dir(follow_symlinks=False)
        }

    def clear(self) -> None:
        self.version, self.names, self.links, self.children, self.picked = None, "/", (), {}, {}

    def pick(self, search: Search) -> list[Path]:
        if (picked := self.picked.get(search)) is None:
            picked = self.links if search.picks_links else ()
            if search.may_pick(self.names):
                prefix, names = self.path.rstrip("/") + "/", self.names.split("/")[1:-1]
                entries = (Entry(name, prefix + name, name in self.children) for name in names)
                picked = tuple({*picked, *(entry.name for entry in entries if search.picks(entry))})
            self.picked[search] = picked
        return [Path(self.path, name) for name in picked]

    def entered(self, search: Search) -> list["_Folder"]:
        picked = self.picked.get(search, ())
        return [one for name, one in self.children.items() if name not in _NOT_ENTERED and name not in picked]

    def keep_result(self, search: Search) -> None:
        if not self.is_trusted:
            return
        found = self.pick(search)
        for child in self.entered(search):
            if (theirs := child.found.get(search)) is None:
                return
            found += theirs
        self.found[search] = tuple(found)

    def distrust(self) -> None:
        self.is_trusted, folder = False, self
        while folder:
            folder.found.clear()
            folder = folder.parent

    def distrust_tree(self) -> None:
        self.distrust()
        for folder in self.tree():
            folder.is_trusted = False
            folder.found.clear()

    def tree(self) -> Iterator["_Folder"]:
        waiting: list[_Folder] = [self]
        while waiting:
            yield (folder := waiting.pop())
            waiting += folder.children.values()


class NameIndex:
    def __init__(self, worth_watching: int = _WORTH_WATCHING) -> None:
        self._worth_watching = worth_watching
        self._roots: dict[str, _Folder] = {}
        self._inotify: Inotify | None = None
        self._watched: defaultdict[int, list[_Folder]] = defaultdict(list)
        self._has_met_a_remote = False

    @property
    def is_watching(self) -> bool:
        """Whether a search costs only what has changed."""
        return bool(self._inotify and self._inotify.is_open and not self._has_met_a_remote)

    async def find(self, search: Search, folders: Iterable[Path], *, limit_s: float = math.inf) -> list[Path]:
        """Links are not followed, nor is a picked folder entered. At the limit, what it has so far."""
        self._take_events()
        found: list[Path] = []
        visited: list[_Folder] = []
        waiting, deadline = [self._root(str(folder)) for folder in folders], time.monotonic() + limit_s
        while waiting and time.monotonic() < deadline:
            if (known := (folder := waiting.pop()).found.get(search)) is not None:
                found += known
                continue
            if not self._inotify and len(visited) >= self._worth_watching:
                self._inotify = Inotify(reports_writes=False, follows_links=True)
            if not folder.is_trusted:
                self._check(folder)
            found += folder.pick(search)
            waiting += folder.entered(search)
            visited.append(folder)
            if len(visited) % _PAUSE_EVERY == 0:
                await trio.lowlevel.checkpoint()
        for folder in reversed(visited):
            folder.keep_result(search)
        return sorted(found)

    def _root(self, path: str) -> _Folder:
        """Nothing watches the way to it, so it may have become another folder."""
        root = self._roots.get(path) or self._roots.setdefault(path, _Folder(path, None))
        with contextlib.suppress(OSError):
            status = os.stat(path)
            if root.version and root.version[:2] == (status.st_dev, status.st_ino):
                return root
        root.distrust_tree()
        return root

    def _take_events(self) -> None:
        if not self._inotify:
            return
        if (events := self._inotify.take_events()) is None:
            for root in self._roots.values():
                root.distrust_tree()
            return
        for event in dict.fromkeys(events):
            for folder in tuple(self._watched.get(event.watch, ())):
                if not event.name:
                    folder.distrust_tree()
                elif child := folder.children.get(event.name):
                    child.distrust_tree()
                if event.ends_watch:
                    self._forget(folder)
                elif event.changes_names:
                    folder.distrust()

    def _check(self, folder: _Folder) -> None:
        earlier = folder.children
        try:
            self._set_watch(folder, self._inotify.watch(folder.path) if self._inotify else None)
            status = os.stat(folder.path)
            if folder.version != (status.st_dev, status.st_ino, changed_ns := status.st_ctime_ns):
                is_settled = time.time_ns() - changed_ns > (
                    _TICK_NS if changed_ns % 10**7 else _COARSE_TICK_NS
                )
                folder.read()
                folder.version = status.st_dev, status.st_ino, changed_ns if is_settled else -1
        except OSError:
            self._forget(folder)
            return
        for name in earlier.keys() - folder.children.keys():
            self._forget(earlier[name])
        if self._inotify and self._inotify.is_remote(status.st_dev):
            self._has_met_a_remote = True
            self._set_watch(folder, None)
        folder.is_trusted = folder.watch is not None

    def _forget(self, top: _Folder) -> None:
        top.distrust_tree()
        for folder in list(top.tree()):
            self._set_watch(folder, None)
            folder.clear()

    def _set_watch(self, folder: _Folder, watch: int | None) -> None:
        """One folder of the disk can be in the trees of several roots."""
        earlier, folder.watch = folder.watch, watch
        if watch is not None:
            self._watched[watch].append(folder)
        if earlier is not None and self._inotify:
            self._watched[earlier].remove(folder)
            if not self._watched[earlier]:
                del self._watched[earlier]
                self._inotify.unwatch(earlier)


name_index = NameIndex()  # One for the process, so that a folder is listed and watched once.
