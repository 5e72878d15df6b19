"""What checkpoints changed, as one whole patch for each file."""

import stat

from ...protocol.checkpoints import ReadPatches
from ...protocol.diffs import (
    BINARY,
    LEFT_OUT,
    MAX_CHANGESET_BYTES,
    MAX_FILE_BYTES,
    TOO_LARGE,
    FilePatch,
    Patches,
)
from ..files.disk import digest, read_if_possible
from ..files.edit.diff import exact_hunks
from ..files.paths import to_path
from ..files.text import is_binary
from .changes import net_changes
from .formats import Change, Node, is_of_git
from .store import Store


def read_patches(job: ReadPatches, store: Store) -> Patches:
    own = {change.path for record in store.records(job.ids) for change in store.changes(record)}
    changes, _ = net_changes(store, store.records((*job.ids, *job.later_ids)))
    patches, room = list[FilePatch](), MAX_CHANGESET_BYTES
    for change in changes:
        is_asked_for = change.path in own and (change.path + b"/").startswith(job.below + b"/")
        is_file = any(node and node.kind in ("file", "link") for node in (change.before, change.after))
        if is_asked_for and is_file and not is_of_git(change.path):
            patches.append(_patch(change, store, room))
            room -= len(patches[-1].hunks)
    return Patches(tuple(patches))


def _patch(change: Change, store: Store, room: int) -> FilePatch:
    old_mode, new_mode = _mode(change.before), _mode(change.after)
    nodes = [node for node in (change.before, change.after) if node and node.kind != "folder"]
    hunks, note, new_digest = b"", "", ""
    if any(node.gap for node in nodes):
        note = "no copy of it is saved"
    elif any(node.size > MAX_FILE_BYTES for node in nodes):
        note = TOO_LARGE
    else:
        old, new = _content(store, change.before), _content(store, change.after)
        if is_binary(old) or is_binary(new):
            note = BINARY
        elif room <= 0 or len(hunks := exact_hunks(old, new)) > room:
            hunks, note = b"", LEFT_OUT
        new_digest = digest(new)
        if stat.S_ISREG(new_mode) and read_if_possible(to_path(change.path), MAX_FILE_BYTES) != new:
            note = note or "has changed since"
    status = "added" if not old_mode else "deleted" if not new_mode else "modified"
    return FilePatch(change.path, status, hunks, b"", old_mode, new_mode, note, new_digest)


def _mode(node: Node | None) -> int:
    """Zero for what is no file."""
    if node and node.kind == "link":
        return stat.S_IFLNK
    return stat.S_IFREG | stat.S_IMODE(node.mode) if node and node.kind != "folder" else 0


def _content(store: Store, node: Node | None) -> bytes:
    if node and node.kind == "link":
        return node.content
    return store.get(node.content) if node and node.kind == "file" else b""
