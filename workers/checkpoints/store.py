"""The checkpoint store of one project. Sessions share it; only pruning needs it alone."""

import contextlib
import fcntl
import hashlib
import itertools
import os
import time
from collections.abc import Iterable, Iterator, Set
from typing import BinaryIO, TypeVar

import msgspec

from ...protocol.system.atomic import remove_drafts, replace_file, try_lock
from ..runtime import JobError
from .formats import FORMAT_VERSION, Change, Listing, Node, Record
from .packs import Packs

T = TypeVar("T")

MAX_WHOLE_BYTES, CHUNK_BYTES = 64 * 2**20, 4 * 2**20
_BLOCK_BYTES, _DIGEST_BYTES = 4096, 32
_MAX_PACKED_BYTES = 64 * 2**10
_FILES_BEFORE_PACKING = 64  # Or every edit would leave a pack of its own.


class MissingObjectError(JobError):
    def __init__(self) -> None:
        super().__init__("part of the store is missing or damaged")


class Store:
    def __init__(self, folder: bytes) -> None:
        self.folder = os.fsdecode(folder)
        self._written_bytes = 0
        self._lock = -1
        self._files_put = 0
        self._loose: dict[int, set[str]] = {}
        self.packs = Packs(self.path("packs"))

    @contextlib.contextmanager
    def opened(self, *, tidies: bool = False) -> Iterator["Store"]:
        with open(self.path("lock"), "ab") as lock, contextlib.closing(self.packs):
            self._lock = lock.fileno()
            if tidies and self.try_lock_exclusive():
                for name in (".", "heads", "intents", "records"):
                    remove_drafts(self.path(name))
            fcntl.flock(lock, fcntl.LOCK_SH)
            self._check_format()
            try:
                yield self
            finally:
                if self._written_bytes:
                    with contextlib.suppress(OSError):
                        self.growth = self.growth

    def try_lock_exclusive(self) -> bool:
        """Until it is closed. A try that fails may give up the shared lock, so nothing must follow it."""
        return try_lock(self._lock)

    def path(self, *names: str) -> str:
        return "/".join((self.folder, *names))

    def put(self, data: bytes) -> bytes:
        """Written in place: two writers write the same bytes, and a torn object is written again."""
        digest = hashlib.sha256(data).digest()
        path = self.object_path(digest)
        try:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        with open(descriptor, "wb", buffering=_BLOCK_BYTES) as file:
            if os.pread(descriptor, len(data), 0) != data:  # A power cut can leave zeros of the right size.
                file.write(data)
                self._written_bytes += max(len(data), _BLOCK_BYTES)
        return digest

    def put_files(self, contents: Iterable[bytes]) -> list[bytes]:
        """For the content of the user's files, which unlike a listing is seldom read again."""
        digests: list[bytes] = []
        packed: dict[bytes, bytes] = {}
        for data in contents:
            self._files_put += 1
            if self._files_put <= _FILES_BEFORE_PACKING or len(data) > _MAX_PACKED_BYTES:
                digest = self.put(data)
            elif (digest := hashlib.sha256(data).digest())[1:].hex() in self._loose_names(digest[0]):
                self.put(data)
            else:
                packed[digest] = data
            digests.append(digest)
        if packed:
            self._written_bytes += self.packs.put(packed)
        return digests

    def _loose_names(self, first_byte: int) -> Set[str]:
        """It may be out of date, which costs only a second copy."""
        if (names := self._loose.get(first_byte)) is None:
            folder = self.path("objects", f"{first_byte:02x}")
            names = self._loose[first_byte] = set(os.listdir(folder) if os.path.isdir(folder) else ())
        return names

    def put_large(self, file: BinaryIO, earlier: Node | None) -> bytes:
        """In chunks, so that a change to a database or a log costs only the chunks that it touches."""
        saved: set[bytes] = set()
        with contextlib.suppress(MissingObjectError):
            saved.update(self.chunks(earlier) if earlier and earlier.is_chunked else ())
        digests: list[bytes] = []
        while chunk := file.read(CHUNK_BYTES):
            digests.append(digest := hashlib.sha256(chunk).digest())
            if digest not in saved:
                saved.add(self.put(chunk))
        return self.put(b"".join(digests))

    def chunks(self, file: Node) -> list[bytes]:
        if not file.is_chunked:
            return [file.content]
        digests = self.get(file.content)
        return [digests[start : start + _DIGEST_BYTES] for start in range(0, len(digests), _DIGEST_BYTES)]

    def content(self, file: Node) -> Iterator[bytes]:
        return map(self.get, self.chunks(file))

    def get(self, digest: bytes) -> bytes:
        with contextlib.suppress(FileNotFoundError):
            with open(path := self.object_path(digest), "rb") as file:
                data = file.read()
            if hashlib.sha256(data).digest() == digest:
                return data
            os.unlink(path)  # Or `put` would take it for good.
        if (data := self.packs.get(digest)) is None:
            raise MissingObjectError
        return data

    def object_path(self, digest: bytes) -> str:
        name = digest.hex()
        return f"{self.folder}/objects/{name[:2]}/{name[2:]}"

    def listing(self, folder: Node) -> Listing:
        return msgspec.msgpack.decode(self.get(folder.content), type=Listing)

    def changes(self, record: Record) -> list[Change]:
        return msgspec.msgpack.decode(self.get(record.changes), type=list[Change])

    @property
    def ids(self) -> list[int]:
        return sorted(int(name) for name in os.listdir(self.path("records")) if name.isdecimal())

    def records(self, ids: tuple[int, ...] | None = None) -> list[Record]:
        """Oldest first. One that is damaged is passed over."""
        paths = (self.path("records", str(number)) for number in sorted(self.ids if ids is None else ids))
        return [record for path in paths if (record := read(path, Record))]

    def records_since(self, moment: float) -> list[Record]:
        """Those that were written since then."""

        def is_recent(number: int) -> bool:
            return _written_at(self.path("records", str(number))) >= moment

        is_changed = _written_at(self.path("records")) >= moment
        return self.records(tuple(itertools.takewhile(is_recent, self.ids[::-1]))) if is_changed else []

    def claim_id(self) -> int:
        number = max(self.ids, default=0) + 1
        while True:
            try:
                os.close(os.open(self.path("records", str(number)), os.O_CREAT | os.O_EXCL, 0o600))
            except FileExistsError:
                number += 1
            else:
                return number

    def add(self, record: Record) -> None:
        write(self.path("records", str(record.checkpoint.id)), record)

    def head(self, root: bytes) -> Node | None:
        """The latest scan of a folder, which spares the next one reading what has not changed.

        Not one from before the machine started: a power cut may have torn the copies that it relies on.
        """
        uptime_s = time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
        with contextlib.suppress(FileNotFoundError):
            if os.stat(path := self.head_path(root)).st_mtime > time.time() - uptime_s:
                return read(path, Node)
        return None

    def scanned_at(self, root: bytes) -> float:
        """When its latest scan was written."""
        return _written_at(self.head_path(root))

    def head_path(self, root: bytes) -> str:
        return self.path("heads", hashlib.sha256(root).hexdigest()[:16])

    @property
    def pruned_until(self) -> float:
        return read(self.path("pruned"), float) or 0

    @property
    def growth(self) -> int:
        """Roughly the bytes that were added since the last pruning."""
        return (read(self.path("growth"), int) or 0) + self._written_bytes

    @growth.setter
    def growth(self, size: int) -> None:
        write(self.path("growth"), size)
        self._written_bytes = 0

    def _check_format(self) -> None:
        version = read(self.path("format"), int)
        if version is None or version < FORMAT_VERSION:  # Later versions only add to the earlier.
            if os.path.exists(heads := self.path("heads")):
                import shutil  # Few sessions get here.

                shutil.rmtree(heads, ignore_errors=True)  # They do not count their gaps.
            for name in ("heads", "intents", "objects", "records"):
                os.makedirs(self.path(name), exist_ok=True)
            write(self.path("format"), FORMAT_VERSION)
        elif version > FORMAT_VERSION:
            raise JobError("the checkpoints were saved by a newer bosun. Update bosun to use them")


def _written_at(path: str) -> float:
    with contextlib.suppress(OSError):
        return os.stat(path).st_mtime
    return 0


def read(path: str, kind: type[T]) -> T | None:
    try:
        with open(path, "rb") as file:
            return msgspec.msgpack.decode(file.read(), type=kind)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return None


def write(path: str, value: object) -> None:
    replace_file(path, msgspec.msgpack.encode(value), new_mode=0o600, syncs=False)
