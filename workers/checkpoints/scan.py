"""Scanning a tree into the store. The tree is only read.

A node whose times, size and inode are as they were is taken over unread, so a scan of an unchanged tree costs
one `lstat` for each entry and writes nothing. With the watcher's events, it looks only where they lead.
"""

import contextlib
import os
import stat
import threading
import time
from collections.abc import Collection, Iterator, Set
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from ...protocol.checkpoints import CheckpointJob, Gap, Uncovered
from ..files.disk import read_regular
from .batches import BATCH_FILES, MAX_FILE_BYTES, read_batch
from .coverage import (
    BULKY_BYTES,
    BULKY_ENTRIES,
    CACHES,
    DATA,
    MAX_DEPTH,
    SOURCE,
    IgnoreCache,
    Quota,
    is_built,
    is_bulky,
)
from .formats import GitState, Kind, Listing, Node, is_folder
from .git import OBJECT_STORES, Git
from .store import MAX_WHOLE_BYTES, MissingObjectError, Store
from .watcher import Events, Watcher

_SMALL_BYTES = 2**20  # Such a file may use most of the disk that is spare.
# So that what a call makes is saved also in a tree that has used up the quotas.
_HEADROOM = 1.25
# A file can change again within one tick of the file system's clock, and keep its times.
_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000
_HOLD_NO_REF = (b"objects", b"lfs", b"index", b"modules", b"hooks", b"config", b"COMMIT_EDITMSG")
_MAX_GAPS_IN_A_FOLDER = 20


class ScanCache:
    """What one scan of the workspace leaves for the next."""

    def __init__(self, watcher: Watcher | None = None) -> None:
        self.ignores, self.watcher = IgnoreCache(), watcher
        self.listings: dict[bytes, Listing] = {}
        self.is_new = True
        self.files_read = 0
        self.may_scan = threading.Event()  # Cleared to give way to an edit.
        self.may_scan.set()


class _Place(NamedTuple):
    """What an entry inherits from the folders above it."""

    depth: int
    quota: Quota
    events: Events | None = None  # If they tell all that has changed here.
    git_dir: bytes = b""  # The nearest.


class Scan:
    def __init__(self, store: Store, job: CheckpointJob, cache: ScanCache | None = None) -> None:
        """With a cache, it passes over what a build can make again. Without one, it takes all it is given."""
        self._store, self._skipped, self._cache = store, frozenset(job.skipped), cache
        self._folders_with_skipped = frozenset(map(os.path.dirname, job.skipped))
        self._repositories = {one.common: one for one in job.repositories}
        self._watcher = cache.watcher if cache else None
        self._retries = cache is None or cache.is_new
        self._began_ns = time.time_ns()
        disk = os.statvfs(store.folder)
        self._disk_room = disk.f_bavail * disk.f_frsize
        self._root, self._size, self._count = b"", 0, 0
        self.listings: dict[bytes, Listing] = {}
        self.is_disk_full = False  # Even a small file has found no room.
        self.has_met_a_new_link = False  # Its file's other name has had no event.

    def tree(self, path: bytes, previous: Node | None, events: Events | None = None) -> Node | None:
        self._root = path
        self._size, self._count = (previous.size, previous.count) if previous and not previous.gap else (0, 0)
        return self._entry(path, previous, _Place(0, SOURCE, events))

    def alone(self, path: bytes, previous: Node | None) -> Node | None:
        """Of a folder, only its mode."""
        with contextlib.suppress(OSError):
            if stat.S_ISDIR(mode := os.lstat(path).st_mode):
                return Node("folder", b"", stat.S_IMODE(mode))
        return self._entry(path, previous, _Place(0, SOURCE))

    def gaps(self, path: bytes, node: Node | None) -> Iterator[Uncovered]:
        """What is not saved below a node. A folder with many such entries is named in their place."""
        if node and node.gap:
            if node.gap not in ("special", "repository"):
                yield Uncovered(path + b"/" * os.path.isdir(path), node.gap)
        elif node and node.gaps:
            listing = {name: one for name, one in self._listing(node).items() if one.gap or one.gaps}
            lacking: list[Gap] = [one.gap for one in listing.values() if one.gap in ("quota", "disk")]
            if len(lacking) > _MAX_GAPS_IN_A_FOLDER:
                yield Uncovered(path + b"/", lacking[0])
            else:
                for name, inner in listing.items():
                    yield from self.gaps(os.path.join(path, name), inner)

    def _entry(self, path: bytes, previous: Node | None, place: _Place) -> Node | None:
        self._give_way()
        if path in self._skipped:
            return None
        try:
            status = os.lstat(path)
            is_followed = place.events and previous and previous.inode == status.st_ino
            if not (is_followed and place.events and path not in place.events.replaced):
                place = place._replace(events=None) if place.events else place
                if self._watcher and stat.S_ISDIR(status.st_mode):
                    self._watcher.watch(path, status.st_dev)
                    status = os.lstat(path)  # What came before the watch shows in this.
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return Node("unsaved", b"unreadable")
        if previous and previous.gap not in (None, "disk") and _is_as(status, previous) and not self._retries:
            return previous
        if stat.S_ISDIR(status.st_mode):
            return self._folder(path, status, previous if is_folder(previous) else None, place)
        if not stat.S_ISREG(status.st_mode):
            return self._link(path, status)
        node = self._file(
            path, status, previous if previous and previous.kind == "file" else None, place.quota
        )
        if self._watcher and (node.gap == "disk" or (status.st_nlink > 1 and not place.git_dir)):
            self.has_met_a_new_link |= path not in self._watcher.unwatchable
            self._watcher.unwatchable.add(path)
        return node

    def _give_way(self) -> None:
        if self._cache and not self._cache.may_scan.is_set():
            self._cache.may_scan.wait()

    def _new_files(self, folder: bytes, names: list[bytes], quota: Quota) -> Listing:
        """The usual ones, far quicker than one by one. `_entry` has the rest, and all near a limit."""
        listing: Listing = {}
        for start in range(0, len(names) * (folder not in self._folders_with_skipped), BATCH_FILES):
            self._give_way()
            room = min(self._allowance(quota.size) - self._size, self._disk_room - quota.spare_disk)
            if room < BATCH_FILES * MAX_FILE_BYTES:
                break
            batch = read_batch(folder, names[start : start + BATCH_FILES])
            self._count_read(len(batch.names), size := sum(map(len, batch.contents)), size)
            digests = self._store.put_files(batch.contents)
            for name, digest, status in zip(batch.names, digests, batch.statuses, strict=True):
                listing[name] = self._node("file", digest, status)
        return listing

    def _count_read(self, files: int, size: int, growth: int) -> None:
        self._size, self._disk_room = self._size + growth, self._disk_room - size
        if self._cache:
            self._cache.files_read += files

    def _link(self, path: bytes, status: os.stat_result) -> Node:
        try:
            return Node("link", os.readlink(path))
        except OSError:
            return self._unsaved("special", status)

    def _file(self, path: bytes, status: os.stat_result, previous: Node | None, quota: Quota) -> Node:
        if previous and _is_as(status, previous):
            return previous
        size, growth = status.st_size, status.st_size - (previous.size if previous else 0)
        quota = DATA if size > BULKY_BYTES else quota
        if growth > 0 and self._size + growth > self._allowance(quota.size):
            return self._unsaved("quota", status)
        is_large = size > MAX_WHOLE_BYTES
        spare = _SMALL_BYTES if size <= _SMALL_BYTES and quota is SOURCE else quota.spare_disk
        if size > self._disk_room - spare:
            self.is_disk_full |= spare == _SMALL_BYTES
            return self._unsaved("disk", status)
        try:
            source = open(path, "rb", opener=_without_waiting) if is_large else read_regular(path, size + 1)  # noqa: SIM115
        except OSError:
            if previous and (previous.size, previous.mtime) == (size, status.st_mtime_ns):
                node = self._node("file", previous.content, status)  # `chmod` has closed it.
                return replace(node, is_chunked=previous.is_chunked)
            return self._unsaved("unreadable", status)
        self._count_read(1, size, growth)
        if isinstance(source, bytes):
            return self._node("file", self._store.put_files([source])[0], status)
        with source:
            return replace(
                self._node("file", self._store.put_large(source, previous), status), is_chunked=True
            )

    def _folder(self, path: bytes, status: os.stat_result, previous: Node | None, place: _Place) -> Node:
        if (
            place.git_dir
            and os.path.basename(path) in OBJECT_STORES
            and os.path.dirname(path) == place.git_dir
        ):
            if any(
                one.is_guarded and path.startswith(one.common + b"/") for one in self._repositories.values()
            ):
                return self._unsaved("repository", status)
            if _was_bulky(previous) or is_bulky(path):
                place = place._replace(quota=DATA)
        elif self._is_git_dir(path, place):
            place = place._replace(git_dir=path)
        elif self._cache and path != self._root and not place.git_dir:
            is_ignored = place.quota is DATA or self._cache.ignores.is_ignored(path, self._root)
            # A command cannot hide what it does to saved data by calling that a build's.
            was_bulky = _was_bulky(previous)
            if not was_bulky and is_built(path, is_ignored=is_ignored) and is_bulky(path):
                known = self._known_part(path, previous).content if previous else b""
                return replace(self._unsaved("ignored", status), known=known)
            if is_ignored and (place.quota is DATA or was_bulky or is_bulky(path)):
                place = place._replace(quota=DATA)
        node = self._listed(path, status, previous, place)
        return self._with_refs(path, node, previous) if place.git_dir == path and not node.gap else node

    def _listed(self, path: bytes, status: os.stat_result, previous: Node | None, place: _Place) -> Node:
        events = place.events if previous else None
        if previous and events and path not in events.names and stat.S_IMODE(status.st_mode) == previous.mode:
            return previous
        earlier = self._listing(previous)
        has_same_names = bool(previous and earlier) and _has_times_of(status, previous)
        new_files: list[bytes] = []
        try:
            if events and earlier and previous and stat.S_IMODE(status.st_mode) == previous.mode:
                changed = events.names.get(path, set()) - CACHES
                names, unchanged = earlier.keys() | changed, dict(earlier)
                for name in changed:
                    unchanged.pop(name, None)
            else:
                place = place._replace(events=None)
                names, new_files = (earlier.keys(), []) if has_same_names else _names_in(path, earlier)
                unchanged = _unchanged_files(path, earlier) if earlier else {}
        except OSError:
            return self._unsaved("unreadable", status)
        added = len(names) - len(earlier)
        if (
            added > 0 and self._count + added > self._allowance(place.quota.entries)
        ) or place.depth > MAX_DEPTH:
            return self._unsaved("quota", status)
        self._count += added
        listing = earlier
        if len(unchanged) < len(names) or len(names) != len(earlier):
            listing = unchanged | self._new_files(path, new_files, place.quota)
            listing |= self._entries(path, names - listing.keys(), earlier, place)
        node = previous if previous and earlier and listing == earlier else self._saved(listing)
        self.listings[node.content] = listing
        if has_same_names and node is previous:
            return node
        stamped = self._node("folder", node.content, status)
        return replace(stamped, size=node.size, count=node.count, gaps=node.gaps)

    def _entries(self, folder: bytes, names: Collection[bytes], earlier: Listing, place: _Place) -> Listing:
        prefix, inner = folder.rstrip(b"/") + b"/", place._replace(depth=place.depth + 1)
        # Files before folders, and dot folders last: when a quota runs out, what matters most is in.
        ordered = sorted(names, key=lambda name: (_scan_order(prefix, name, earlier.get(name)), name))
        return {
            name: node for name in ordered if (node := self._entry(prefix + name, earlier.get(name), inner))
        }

    def _is_git_dir(self, path: bytes, place: _Place) -> bool:
        if path.endswith(b"/.git") or path in self._repositories:
            return True
        is_a_submodules = place.git_dir and b"/modules/" in path[len(place.git_dir) :]
        return bool(is_a_submodules) and all(
            os.access(path + name, os.F_OK) for name in (b"/HEAD", b"/objects")
        )

    def _with_refs(self, path: bytes, node: Node, previous: Node | None) -> Node:
        def holders(folder: Node) -> Listing:
            listing = self.listings.get(folder.content) or self._listing(folder)
            return {name: one for name, one in listing.items() if name not in _HOLD_NO_REF}

        own = self._repositories[path].own if path in self._repositories else path
        if previous and previous.git and not self._retries and holders(previous) == holders(node):
            is_whole = os.path.isdir(path + b"/objects/pack")
            return replace(node, git=previous.git) if is_whole else self._with_refs(path, node, None)
        if (refs := Git(own).refs()) is None:
            return replace(node, git=None)
        return replace(
            node, git=GitState(self._store.put(msgspec.msgpack.encode(refs)), own[len(path) + 1 :])
        )

    def _allowance(self, limit: int) -> float:
        return limit if self._retries else limit * _HEADROOM

    def _known_part(self, folder: bytes, previous: Node) -> Node:
        listing: Listing = {}
        for name, old in self._listing(previous).items():
            node = self.alone(path := folder + b"/" + name, old)
            if node and is_folder(node) and is_folder(old):
                node = replace(self._known_part(path, old), mode=node.mode)
            if node:
                listing[name] = old if old.gap or (is_folder(node) and not node.content) else node
        return self._saved(listing)

    def _saved(self, listing: Listing) -> Node:
        size, count, gaps = 0, len(listing), 0
        for node in listing.values():
            count, gaps = count + node.count, gaps + node.gaps
            if node.kind == "unsaved":
                gaps += 1
            else:
                size += node.size
        return Node(
            "folder", self._store.put(msgspec.msgpack.encode(listing)), size=size, count=count, gaps=gaps
        )

    def _listing(self, folder: Node | None) -> Listing:
        if folder is None:
            return {}
        if self._cache and (known := self._cache.listings.get(folder.content)) is not None:
            return known
        try:
            return self._store.listing(folder)
        except MissingObjectError:
            return {}

    def _unsaved(self, gap: Gap, status: os.stat_result) -> Node:
        return self._node("unsaved", gap.encode(), status)

    def _node(self, kind: Kind, content: bytes, status: os.stat_result) -> Node:
        ctime = status.st_ctime_ns
        is_settled = ctime < self._began_ns - (_TICK_NS if ctime % 10**7 else _COARSE_TICK_NS)
        ctime, mtime = ctime * is_settled % 2**63, status.st_mtime_ns % 2**63
        return Node(kind, content, stat.S_IMODE(status.st_mode), status.st_size, ctime, mtime, status.st_ino)


def _names_in(folder: bytes, earlier: Listing) -> tuple[Set[bytes], list[bytes]]:
    """All of them, and those of the regular files that are new."""
    with os.scandir(folder) as entries:
        is_file = {one.name: one.is_file(follow_symlinks=False) for one in entries}
    names = is_file.keys() - CACHES
    return names, sorted(name for name in names if is_file[name] and name not in earlier)


def _unchanged_files(folder: bytes, earlier: Listing) -> Listing:
    """Nearly all of a scan's time is spent here, so `_is_as` is written out."""
    unchanged: Listing = {}
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        for name, node in earlier.items():
            if node.kind == "file":
                try:
                    status = os.lstat(name, dir_fd=descriptor)
                except FileNotFoundError:
                    continue
                if (
                    status.st_ctime_ns == node.ctime
                    and status.st_mtime_ns == node.mtime
                    and status.st_size == node.size
                    and status.st_ino == node.inode
                    and status.st_nlink == 1
                ):
                    unchanged[name] = node
    finally:
        os.close(descriptor)
    return unchanged


def _without_waiting(path: str, flags: int) -> int:
    """It may have become a pipe or a link."""
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOFOLLOW)


def _scan_order(prefix: bytes, name: bytes, earlier: Node | None) -> int:
    is_a_folder = is_folder(earlier) if earlier and not earlier.gap else os.path.isdir(prefix + name)
    return is_a_folder * (1 + name.startswith(b"."))


def _was_bulky(folder: Node | None) -> bool:
    return bool(folder and (folder.size > BULKY_BYTES or folder.count > BULKY_ENTRIES))


def _is_as(status: os.stat_result, node: Node) -> bool:
    return _has_times_of(status, node) and status.st_size == node.size


def _has_times_of(status: os.stat_result, node: Node | None) -> bool:
    stamp = status.st_ctime_ns, status.st_mtime_ns, status.st_ino
    return node is not None and stamp == (node.ctime, node.mtime, node.inode)
