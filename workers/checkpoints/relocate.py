"""Correcting the paths in a store whose project has moved. It can be repeated after a kill."""

import contextlib
import os
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from ...protocol.checkpoints import MOVED_FROM, Origin
from .formats import Change, Intent
from .store import MissingObjectError, Store, read, write


def relocate(store: Store, root: bytes) -> None:
    with contextlib.suppress(FileNotFoundError):  # Another session's worker has been quicker.
        with open(store.path(MOVED_FROM), "rb") as file:
            earlier_roots = file.read().split(b"\0")[:-1]
        move = _Move(earlier_roots, root)
        _relocate_records(store, move)
        _relocate_intents(store, move)
        for path in (store.path("unseen"), *map(store.head_path, earlier_roots)):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
        os.unlink(store.path(MOVED_FROM))


class _Move(msgspec.Struct, frozen=True):
    earlier_roots: list[bytes]
    root: bytes

    def is_due(self, origin: Origin) -> bool:
        """The new root may lie below an old one, so nothing must be corrected twice."""
        return self.root not in origin.folders

    def path(self, path: bytes) -> bytes:
        holding = [one for one in self.earlier_roots if (path + b"/").startswith(one + b"/")]
        return self.root + path.removeprefix(max(holding, key=len)) if holding else path

    def paths(self, paths: Iterable[bytes]) -> tuple[bytes, ...]:
        return tuple(map(self.path, paths))

    def origin(self, origin: Origin) -> Origin:
        return replace(origin, folders=self.paths(origin.folders))

    def changes(self, changes: Iterable[Change]) -> list[Change]:
        return [replace(one, path=self.path(one.path), source=self.path(one.source)) for one in changes]


def _relocate_records(store: Store, move: _Move) -> None:
    for record in store.records():
        if not move.is_due((old := record.checkpoint).origin):
            continue
        with contextlib.suppress(MissingObjectError):  # Undo reports it.
            origin, first_paths = move.origin(old.origin), move.paths(old.first_paths)
            new = replace(
                record,
                checkpoint=replace(old, origin=origin, first_paths=first_paths),
                changes=store.put(msgspec.msgpack.encode(move.changes(store.changes(record)))),
                blind_spots=tuple(replace(one, path=move.path(one.path)) for one in record.blind_spots),
            )
            _rewrite(store.path("records", str(old.id)), new)


def _relocate_intents(store: Store, move: _Move) -> None:
    for path in (store.path("intents", name) for name in os.listdir(store.path("intents"))):
        if (old := read(path, Intent)) and move.is_due(old.origin):
            roots = {move.path(root): node for root, node in old.roots.items()}
            new = replace(old, origin=move.origin(old.origin), roots=roots, named=move.paths(old.named))
            _rewrite(path, replace(new, planned=move.changes(old.planned)))


def _rewrite(path: str, value: object) -> None:
    """A file's time says when its call ended."""
    status = os.stat(path)
    write(path, value)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
