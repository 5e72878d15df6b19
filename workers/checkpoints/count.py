"""Counting the files and lines that checkpoints changed."""

from collections.abc import Sequence

from ...protocol.checkpoints import Count, Counted, CountedFile
from ...protocol.diffs import Lines
from ..files.edit.diff import line_counts
from .compare import changed_files, content_of
from .formats import Change
from .store import Store

_MAX_NAMED = 100
_MOST_NOTABLE_FIRST = ("deleted", "modified", "renamed", "added")
# The next call waits for this, so a bulk change is told by its files alone.
_MAX_COMPARED_FILES, _MAX_COMPARED_BYTES = 500, 2 * 2**20


def count(job: Count, store: Store) -> Counted:
    changes = changed_files(store, job.ids)
    old_paths = _renames(changes)
    involved = {*old_paths, *old_paths.values()}
    changes = [one for one in changes if one.path not in involved]
    size = sum(node.size for one in changes for node in (one.before, one.after) if node)
    is_compared = len(changes) <= _MAX_COMPARED_FILES and size <= _MAX_COMPARED_BYTES
    files = [_counted(one, _lines(store, one) if is_compared else None) for one in changes]
    files += (CountedFile(new, "renamed", None, old) for new, old in old_paths.items())
    files.sort(key=lambda one: _MOST_NOTABLE_FIRST.index(one.status))
    lines = [one.lines for one in files if one.lines]
    total = sum(added for added, _ in lines), sum(removed for _, removed in lines)
    return Counted(len(files), total if is_compared else None, tuple(files[:_MAX_NAMED]))


def _renames(changes: Sequence[Change]) -> dict[bytes, bytes]:
    """The old path of each file that is unchanged at a new one."""
    gone = {
        (one.before.inode, one.before.content): one.path for one in changes if one.before and not one.after
    }
    new = {(one.after.inode, one.after.content): one.path for one in changes if one.after and not one.before}
    return {path: gone[identity] for identity, path in new.items() if identity in gone}


def _lines(store: Store, change: Change) -> Lines:
    return line_counts(content_of(store, change.before), content_of(store, change.after))


def _counted(change: Change, lines: Lines | None) -> CountedFile:
    status = "added" if change.before is None else "deleted" if change.after is None else "modified"
    return CountedFile(change.path, status, lines)
