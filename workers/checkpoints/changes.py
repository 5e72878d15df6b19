"""File changes: between two scans, summed over several checkpoints, and those that are moves."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from .formats import Change, Node, Record, is_folder, is_same, is_same_inode
from .git import INDEX, OBJECT_STORES
from .git_changes import control_files, has_lost_commits, ref_changes
from .store import Store


def differences(store: Store, path: bytes, before: Node | None, after: Node | None) -> Iterator[Change]:
    """A folder comes before what is in it."""
    if _has_changed(before, after):
        yield Change(path, before, after)
    if after and after.known and is_folder(before):
        after = Node("folder", after.known)
    if (before and before.gap) or (after and after.gap):
        return  # What was not looked at has neither come nor gone.
    if before and after and (before.content, before.git) == (after.content, after.git):
        return
    if after and after.git and (before is None or before.git):
        with contextlib.suppress(OSError):  # Where git cannot read it, only its files help.
            yield from _in_repository(store, path, before, after)
            if before:
                return
    earlier, later = (store.listing(node) if node and is_folder(node) else {} for node in (before, after))
    for name in sorted(earlier.keys() | later.keys()):
        if (old := earlier.get(name)) != (new := later.get(name)):
            yield from differences(store, path.rstrip(b"/") + b"/" + name, old, new)


def _has_changed(before: Node | None, after: Node | None) -> bool:
    """Not a file that only could not be saved before, as on a full disk."""
    is_newly_saved = before and before.gap and after and after.kind == "file" and is_same_inode(before, after)
    return not (is_same(before, after) or is_newly_saved)


def _in_repository(store: Store, git_dir: bytes, before: Node | None, after: Node) -> list[Change]:
    changes = ref_changes(store, git_dir, before, after)
    if before:
        changes += _lost_objects(store, git_dir, before, after, changes)
        for one in control_files(store, git_dir, before, after):
            changes += differences(store, one.path, one.before, one.after)
    return changes


def _lost_objects(
    store: Store, git_dir: bytes, before: Node, after: Node, refs: list[Change]
) -> list[Change]:
    """Where they are saved. Those that were only repacked are not lost."""
    earlier, later = store.listing(before), store.listing(after)
    stores = (name for name in OBJECT_STORES if is_folder(earlier.get(name)))
    changes = [
        change
        for name in stores
        for change in differences(store, os.path.join(git_dir, name), earlier[name], later.get(name))
    ]
    is_repacked = any(not one.before and one.path.endswith(b".pack") for one in changes)
    if is_repacked and not has_lost_commits(refs):
        return []
    return [one for one in changes if one.before and not one.after]


def last_refs(store: Store, records: Iterable[Record]) -> dict[bytes, Node | None]:
    """How the records left each ref that they touched, even one that is back where it began."""
    return {one.path: one.after for record in records for one in store.changes(record) if b"//" in one.path}


def net_changes(store: Store, records: Iterable[Record]) -> tuple[list[Change], set[bytes]]:
    """From each path's first state to its last; and the paths that a command had a hand in."""
    net: dict[bytes, Change] = {}
    by_commands: set[bytes] = set()
    recorded = [(record, change) for record in records for change in store.changes(record)]
    # A call that broke git has the index as a plain file. Under two names it would be restored twice.
    indexes = {
        one.path.replace(b"//", b"/"): one.path for _, one in recorded if one.path.endswith(b"//" + INDEX)
    }
    for record, change in recorded:
        if change.path in indexes:
            change = replace(change, path=indexes[change.path])
        if first := net.get(change.path):
            was_touched_between = _has_changed(first.after, change.before)
            is_doubtful = first.is_doubtful or change.is_doubtful or was_touched_between
            change = Change(change.path, first.before, change.after, is_doubtful)
        net[change.path] = change
        if record.checkpoint.origin.kind == "command":
            by_commands.add(change.path)
    # A repository is made as refs but removed as files, so what is in one that came and went does not cancel.
    repositories = {path.partition(b"//")[0] for path in net if b"//" in path}
    transient = tuple(
        path + b"/" for path in repositories & net.keys() if not (net[path].before or net[path].after)
    )
    lasting = (change for path, change in sorted(net.items()) if not path.startswith(transient))
    return [change for change in lasting if not is_same(change.before, change.after)], by_commands


class DetectedMove(NamedTuple):
    """What is too large to save can still be moved back, if a call has only moved it."""

    gone: Change  # Where it vanished.
    new: Change  # Where it appeared, and still is.
    is_folder: bool  # If so, what has changed in it is not known.
    is_rewritten: bool  # It is a file, and was written to after the move.


def moves_in(changes: Sequence[Change]) -> Iterator[DetectedMove]:
    appeared = {one.after.inode: one for one in changes if one.after and not one.before}
    for gone in changes:
        if not (gone.before and not gone.after and (new := appeared.get(gone.before.inode)) and new.after):
            continue
        is_uncovered = (gone.before.gap or new.after.gap) and is_same_inode(gone.before, new.after)
        if (
            is_uncovered
            and (now := _status(new.path))
            and now.st_ino == gone.before.inode
            and not _status(gone.path)
        ):
            is_folder = stat.S_ISDIR(now.st_mode)
            yield DetectedMove(gone, new, is_folder, not is_folder and now.st_mtime_ns != gone.before.mtime)


def _status(path: bytes) -> os.stat_result | None:
    with contextlib.suppress(OSError):
        return os.lstat(path)
    return None
