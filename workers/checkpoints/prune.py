"""Pruning the store: the oldest checkpoints go, and then whatever nothing refers to."""

import contextlib
import os
from collections.abc import Iterable

from .formats import Change, Node, Record, is_folder
from .intents import all_intents
from .store import CHUNK_BYTES, MissingObjectError, Store, write

KEPT_CHECKPOINTS = 500
MAX_HISTORY_BYTES = 8 * 2**30
# A sweep reads the whole store, so it waits until there is something to gain.
_EXTRA_CHECKPOINTS = 50
_EXTRA_BYTES = 256 * 2**20


def prune_if_due(store: Store, folders: Iterable[bytes]) -> None:
    """The last thing that a job does with the store."""
    ids = store.ids
    is_due = store.growth > _EXTRA_BYTES or (
        len(ids) > KEPT_CHECKPOINTS and ids[-1] % _EXTRA_CHECKPOINTS == 0
    )
    if is_due and store.try_lock_exclusive():
        prune(store, folders)


def prune(store: Store, folders: Iterable[bytes]) -> None:
    needed = _Needed(store)
    heads = {store.head_path(folder): store.head(folder) for folder in folders}
    _remove_others(store.path("heads"), heads)
    for node in heads.values():
        needed.add_tree(node)
    for intent in all_intents(store):
        needed.add_changes(intent.planned)
        for node in intent.roots.values():
            needed.add_tree(node)
    records = store.records()
    kept = _worth_keeping(records, needed)
    if dropped := records[: len(records) - len(kept)]:
        write(store.path("pruned"), max(record.checkpoint.origin.at for record in dropped))
    _remove_others(store.path("records"), [store.path("records", str(one.checkpoint.id)) for one in kept])
    objects = set(map(store.object_path, needed.digests))
    for name in os.listdir(store.path("objects")):
        _remove_others(store.path("objects", name), objects)
    with contextlib.suppress(OSError):  # Without room to repack in, the old packs stay.
        store.packs.keep_only(needed.digests)
    store.growth = 0


class _Needed:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.digests: set[bytes] = set()

    def add_tree(self, node: Node | None) -> None:
        self.digests.update([node.git.refs] if node and node.git else ())
        if node is None or node.kind not in ("file", "folder") or node.content in self.digests:
            return
        self.digests.add(node.content)
        with contextlib.suppress(MissingObjectError):
            self.digests.update(self._store.chunks(node))
            for inner in self._store.listing(node).values() if is_folder(node) else ():
                self.add_tree(inner)

    def add_changes(self, changes: Iterable[Change]) -> None:
        self.digests.update(self.missing_for(changes))

    def missing_for(self, changes: Iterable[Change]) -> dict[bytes, int]:
        """The contents that are not needed already, with their sizes."""
        nodes = [node for change in changes for node in (change.before, change.after) if node]
        sizes = {node.git.refs: 0 for node in nodes if node.git}
        for node in (one for one in nodes if one.kind == "file" and one.content not in self.digests):
            sizes[node.content] = 0 if node.is_chunked else node.size
            with contextlib.suppress(MissingObjectError):
                chunks = self._store.chunks(node) if node.is_chunked else ()
                sizes |= {chunk: CHUNK_BYTES for chunk in chunks if chunk not in self.digests}
        return sizes

    def of_record(self, record: Record) -> dict[bytes, int]:
        try:
            return self.missing_for(self._store.changes(record)) | {record.changes: 0}
        except MissingObjectError:
            return {}


def _worth_keeping(records: list[Record], needed: _Needed) -> list[Record]:
    """The latest turn may go past the limits, so that it can be undone whole."""
    kept: list[Record] = []
    size = 0
    for record in reversed(records):
        contents = needed.of_record(record)
        size += sum(contents.values())
        is_in_latest_turn = record.checkpoint.origin.turn == records[-1].checkpoint.origin.turn
        if not is_in_latest_turn and (size > MAX_HISTORY_BYTES or len(kept) >= KEPT_CHECKPOINTS):
            break
        kept.append(record)
        needed.digests.update(contents)
    return kept


def _remove_others(folder: str, kept: Iterable[str]) -> None:
    for path in {f"{folder}/{name}" for name in os.listdir(folder)}.difference(kept):
        os.unlink(path)
