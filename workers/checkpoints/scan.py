"""Scanning a tree into the store. The tree is only read, and a `.git` is not entered.

A node whose times, size and inode are as they were is taken over unread, so a scan of an unchanged tree costs
one `lstat` for each entry and writes nothing.
"""

import contextlib
import os
import stat
import threading
import time
from collections.abc import Collection

import msgspec

from ...protocol.checkpoints import MAX_SAVED_FILE_BYTES, Gap, Uncovered
from ..files.disk import read_if_possible, read_regular
from .coverage import (
    CACHES,
    MAX_DEPTH,
    MAX_IGNORED_BYTES,
    MAX_TREE_BYTES,
    MAX_TREE_ENTRIES,
    IgnoreCache,
    is_bulky,
)
from .formats import Kind, Listing, Node, is_folder
from .store import MissingObjectError, Store

_SPARE_DISK_BYTES = 64 * 2**20
_SMALL_BYTES = 2**20  # Such a file may use most of what is spare.
# So that what a call makes is saved also in a tree that has used up the quotas.
_HEADROOM = 1.25
# A file can change again within one tick of the file system's clock, and keep its times.
_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


class ScanCache:
    """What one scan of the workspace leaves for the next."""

    def __init__(self) -> None:
        self.ignores = IgnoreCache()
        self.listings: dict[bytes, Listing] = {}
        self.is_new = True
        self.may_scan = threading.Event()  # Cleared to give way to an edit.
        self.may_scan.set()


class Scan:
    def __init__(self, store: Store, skipped: Collection[bytes], cache: ScanCache | None = None) -> None:
        """With a cache, it passes over what is ignored and bulky. Without one, it takes all it is given."""
        self._store, self._skipped, self._cache = store, frozenset(skipped), cache
        self._retries = cache is None or cache.is_new
        self._began_ns = time.time_ns()
        disk = os.statvfs(store.folder)
        self._disk_room = disk.f_bavail * disk.f_frsize
        self._root, self._room, self._entry_room = b"", 0, 0
        self.listings: dict[bytes, Listing] = {}
        self.gaps: list[Uncovered] = []
        self.is_disk_full = False  # Even a small file has found no room.

    def tree(self, path: bytes, previous: Node | None) -> Node | None:
        share = 1 if self._retries else _HEADROOM
        self._root = path
        self._room = int(MAX_TREE_BYTES * share) - (previous.size if previous and not previous.gap else 0)
        self._entry_room = int(MAX_TREE_ENTRIES * share) - (previous.count if previous else 0)
        return self._entry(path, previous, 0)

    def alone(self, path: bytes, previous: Node | None) -> Node | None:
        """Of a folder, only its mode."""
        with contextlib.suppress(OSError):
            if stat.S_ISDIR(mode := os.lstat(path).st_mode) and not path.endswith(b"/.git"):
                return Node("folder", b"", stat.S_IMODE(mode))
        self._room = max(self._room, MAX_SAVED_FILE_BYTES)
        return self._entry(path, previous, 0)

    def _entry(self, path: bytes, previous: Node | None, depth: int) -> Node | None:
        if self._cache and not self._cache.may_scan.is_set():
            self._cache.may_scan.wait()
        if path in self._skipped:
            return None
        try:
            status = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return Node("unsaved", b"unreadable")
        if path.endswith(b"/.git"):
            return repository_at(path)
        if previous and previous.gap not in (None, "disk") and _is_as(status, previous) and not self._retries:
            node = previous
        elif stat.S_ISDIR(status.st_mode):
            node = self._folder(path, status, previous if is_folder(previous) else None, depth)
        elif stat.S_ISREG(status.st_mode):
            node = self._file(path, status, previous if previous and previous.kind == "file" else None)
        else:
            node = self._link(path, status)
        if (gap := node.gap) and gap != "special":
            self.gaps.append(Uncovered(path + b"/" * stat.S_ISDIR(status.st_mode), gap))
        return node

    def _link(self, path: bytes, status: os.stat_result) -> Node:
        try:
            return Node("link", os.readlink(path))
        except OSError:
            return self._unsaved("special", status)

    def _file(self, path: bytes, status: os.stat_result, previous: Node | None) -> Node:
        if previous and _is_as(status, previous):
            return previous
        size, growth = status.st_size, status.st_size - (previous.size if previous else 0)
        if size > MAX_SAVED_FILE_BYTES:
            return self._unsaved("large", status)
        if size > MAX_IGNORED_BYTES and self._is_ignored(path, is_folder=False):
            return self._unsaved("ignored", status)
        if growth > max(self._room, 0):
            return self._unsaved("quota", status)
        if size > self._disk_room - (_SPARE_DISK_BYTES if size > _SMALL_BYTES else _SMALL_BYTES):
            self.is_disk_full |= size <= _SMALL_BYTES
            return self._unsaved("disk", status)
        try:
            data = read_regular(path, size + 1)
        except OSError:
            if previous and (previous.size, previous.mtime) == (size, status.st_mtime_ns):
                return self._node("file", previous.content, status)  # `chmod` has closed it.
            return self._unsaved("unreadable", status)
        self._room, self._disk_room = self._room - growth, self._disk_room - size
        return self._node("file", self._store.put_file(data), status)

    def _folder(self, path: bytes, status: os.stat_result, previous: Node | None, depth: int) -> Node:
        if self._is_ignored(path, is_folder=True) and is_bulky(path):
            known = self._known_part(path, previous).content if previous else b""
            return msgspec.structs.replace(self._unsaved("ignored", status), known=known)
        earlier = self._listing(previous)
        has_same_names = bool(previous and earlier) and _has_times_of(status, previous)
        try:
            names = earlier.keys() if has_same_names else sorted(set(os.listdir(path)) - CACHES)
            unchanged = _unchanged_files(path, earlier)
        except OSError:
            return self._unsaved("unreadable", status)
        if (added := len(names) - len(earlier)) > max(self._entry_room, 0) or depth > MAX_DEPTH:
            return self._unsaved("quota", status)
        self._entry_room -= added
        listing = earlier
        if not has_same_names or len(unchanged) < len(earlier):
            listing = self._entries(path, names, earlier, unchanged, depth)
        node = previous if previous and earlier and listing == earlier else self._saved(listing)
        self.listings[node.content] = listing
        if has_same_names and node is previous:
            return node
        stamped = self._node("folder", node.content, status)
        return msgspec.structs.replace(stamped, size=node.size, count=node.count)

    def _entries(
        self, folder: bytes, names: Collection[bytes], earlier: Listing, unchanged: Listing, depth: int
    ) -> Listing:
        prefix = folder.rstrip(b"/") + b"/"
        listing: Listing = {}
        # Files before folders, and dot folders last: when a quota runs out, what matters most is in.
        others = (name for name in names if name not in unchanged)
        for name in sorted(others, key=lambda name: _scan_order(prefix, name, earlier.get(name))):
            if node := self._entry(prefix + name, earlier.get(name), depth + 1):
                listing[name] = node
        return unchanged | listing

    def _known_part(self, folder: bytes, previous: Node) -> Node:
        listing: Listing = {}
        for name, old in self._listing(previous).items():
            node = self.alone(path := folder + b"/" + name, old)
            if node and is_folder(node) and is_folder(old):
                node = msgspec.structs.replace(self._known_part(path, old), mode=node.mode)
            if node:
                listing[name] = old if old.gap or (is_folder(node) and not node.content) else node
        return self._saved(listing)

    def _saved(self, listing: Listing) -> Node:
        size = sum(node.size for node in listing.values() if node.kind != "unsaved")
        count = len(listing) + sum(node.count for node in listing.values())
        return Node("folder", self._store.put(msgspec.msgpack.encode(listing)), size=size, count=count)

    def _listing(self, folder: Node | None) -> Listing:
        if folder is None:
            return {}
        if self._cache and (known := self._cache.listings.get(folder.content)) is not None:
            return known
        try:
            return self._store.listing(folder)
        except MissingObjectError:
            return {}

    def _is_ignored(self, path: bytes, *, is_folder: bool) -> bool:
        if self._cache is None or path == self._root:
            return False
        return self._cache.ignores.is_ignored(path, self._root, is_folder=is_folder)

    def _unsaved(self, gap: Gap, status: os.stat_result) -> Node:
        return self._node("unsaved", gap.encode(), status)

    def _node(self, kind: Kind, content: bytes, status: os.stat_result) -> Node:
        ctime = status.st_ctime_ns
        is_settled = ctime < self._began_ns - (_TICK_NS if ctime % 10**7 else _COARSE_TICK_NS)
        times = (ctime * is_settled % 2**63, status.st_mtime_ns % 2**63)
        return Node(kind, content, stat.S_IMODE(status.st_mode), status.st_size, *times, status.st_ino)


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
                ):
                    unchanged[name] = node
    finally:
        os.close(descriptor)
    return unchanged


def _scan_order(prefix: bytes, name: bytes, earlier: Node | None) -> int:
    is_a_folder = is_folder(earlier) if earlier and not earlier.gap else os.path.isdir(prefix + name)
    return is_a_folder * (1 + name.startswith(b"."))


def _is_as(status: os.stat_result, node: Node) -> bool:
    return _has_times_of(status, node) and status.st_size == node.size


def _has_times_of(status: os.stat_result, node: Node | None) -> bool:
    stamp = status.st_ctime_ns, status.st_mtime_ns, status.st_ino
    return node is not None and stamp == (node.ctime, node.mtime, node.inode)


# The log grows with every commit, checkout and reset. Not the index, which `git status` rewrites.
_CHANGE_MARKERS = (b"logs/HEAD", b"refs/heads", b"refs/tags", b"packed-refs")


def repository_at(path: bytes) -> Node:
    """A fingerprint that shows when a repository has changed, without saving any of it."""
    pointer = (read_if_possible(os.fsdecode(path), 4096) or b"").removeprefix(b"gitdir:").strip()
    size = mtime = 0
    for name in _CHANGE_MARKERS:
        with contextlib.suppress(OSError, ValueError):
            status = os.stat(os.path.join(os.path.dirname(path), pointer or b".git", name))
            size, mtime = size + status.st_size, max(mtime, status.st_mtime_ns)
    return Node("unsaved", b"repository", size=size, mtime=mtime % 2**63)


def repository_above(folder: bytes) -> bytes | None:
    """So that a commit is noticed when the work is in a part of a repository."""
    top = folder
    while not os.path.lexists(path := os.path.join(top, b".git")):
        if top == (top := os.path.dirname(top)):
            return None
    return path if top != folder else None


class DiskState:
    """What is at single paths now. Looking at a file saves it. Make a new one after changing the disk."""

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
