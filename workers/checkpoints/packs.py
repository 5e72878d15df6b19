"""Pack files, which hold many small files' contents: making a file costs more than filling it.

A pack has one writer, who only appends, so a kill can tear nothing but its end. Nothing is taken from one
before its digest has been checked.
"""

import contextlib
import hashlib
import math
import os
import struct
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from typing import BinaryIO, NamedTuple

_HEADER = struct.Struct(">32sI")  # The content's digest and size.
_QUICK_TO_INDEX_BYTES, _SHARE_WORTH_INDEXING = 2**20, 16


class _Entry(NamedTuple):
    digest: bytes
    offset: int
    size: int

    def content_in(self, file: BinaryIO) -> bytes | None:
        data = os.pread(file.fileno(), self.size, self.offset)
        return data if hashlib.sha256(data).digest() == self.digest else None


class Packs:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._own: BinaryIO | None = None
        self._index: defaultdict[bytes, list[tuple[str, _Entry]]] = defaultdict(list)
        self._indexed_up_to: dict[str, int] = {}
        self._added: set[bytes] = set()
        self._bytes_before_indexing: float | None = None

    def put(self, contents: Mapping[bytes, bytes]) -> int:
        """By their digests. Gives the bytes of those that were not there.

        Most are there for a scan that was cut off, or one after a restart. But indexing a large tree's packs
        takes seconds, so a job that adds little to them risks a second copy instead.
        """
        if self._bytes_before_indexing is None:
            size = sum(map(os.path.getsize, self._paths()))
            self._bytes_before_indexing = (size - _QUICK_TO_INDEX_BYTES) // _SHARE_WORTH_INDEXING
        self._bytes_before_indexing -= sum(map(len, contents.values()))
        if self._bytes_before_indexing < 0:
            self._extend_index()
            self._bytes_before_indexing = math.inf
        new = {
            digest: data
            for digest, data in contents.items()
            if digest not in self._added and (digest not in self._index or self.get(digest) is None)
        }
        if new:
            self._append(new)
        self._added.update(contents)
        return sum(map(len, new.values()))

    def _append(self, contents: Mapping[bytes, bytes]) -> None:
        if self._own is None:
            os.makedirs(self._folder, exist_ok=True)
            path = f"{self._folder}/{time.time_ns()}-{os.urandom(4).hex()}"
            self._own = open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")  # noqa: SIM115
        try:
            self._own.writelines([_HEADER.pack(one, len(data)) + data for one, data in contents.items()])
            self._own.flush()
        except OSError:
            self.close()  # Whatever followed a torn entry could not be found.
            raise

    def get(self, digest: bytes) -> bytes | None:
        if digest not in self._index or digest in self._added:
            self._extend_index()
        for path, entry in self._index.get(digest, ()):
            with open(path, "rb") as file:
                if (data := entry.content_in(file)) is not None:
                    return data
        return None

    def close(self) -> None:
        own, self._own = self._own, None
        if own:
            with contextlib.suppress(OSError):  # `_append` has reported it.
                own.close()

    def keep_only(self, needed: Set[bytes]) -> None:
        """With the store to oneself. A pack stays as it is while half of it is needed."""
        self.close()
        missing = set(needed)
        for path in self._paths():
            with open(path, "rb") as file:
                wanted = {
                    entry.digest: entry
                    for entry in _entries(file, 0)
                    if entry.digest in missing and entry.content_in(file) is not None
                }
                missing -= wanted.keys()
                if 2 * sum(_HEADER.size + one.size for one in wanted.values()) > os.path.getsize(path):
                    os.fsync(file.fileno())  # An older copy may be about to go.
                    continue
                for entry in wanted.values():
                    self._append({entry.digest: os.pread(file.fileno(), entry.size, entry.offset)})
            if wanted and self._own:
                self._sync(self._own)  # Or a power cut could cost old checkpoints too.
            os.unlink(path)
        self._added.clear()
        self._index.clear()
        self._indexed_up_to.clear()

    def _sync(self, pack: BinaryIO) -> None:
        os.fsync(pack.fileno())
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def _extend_index(self) -> None:
        for path in self._paths():
            with open(path, "rb") as file:
                for entry in _entries(file, self._indexed_up_to.get(path, 0)):
                    self._index[entry.digest].append((path, entry))
                    self._indexed_up_to[path] = entry.offset + entry.size

    def _paths(self) -> list[str]:
        """The newest first."""
        names = os.listdir(self._folder) if os.path.isdir(self._folder) else []
        return [f"{self._folder}/{name}" for name in sorted(names, reverse=True)]


def _entries(file: BinaryIO, offset: int) -> Iterator[_Entry]:
    end = os.fstat(file.fileno()).st_size
    while offset + _HEADER.size <= end:
        file.seek(offset)
        digest, size = _HEADER.unpack(file.read(_HEADER.size))
        offset += _HEADER.size + size
        if offset <= end:
            yield _Entry(digest, offset - size, size)
