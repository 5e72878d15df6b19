"""Diffs of what checkpoints changed."""

from ...protocol.checkpoints import Compare
from ...protocol.jobs import Changed
from ..files.edit.diff import file_diff
from ..files.paths import to_path
from .changes import net_changes
from .formats import Change, Node, is_of_git
from .store import Store

_MAX_FILES = 500
_MAX_DIFF_BYTES = 40_000
_MAX_TEXT_BYTES = 2 * 2**20


def compare(job: Compare, store: Store) -> Changed:
    files = changed_files(store, job.ids)
    diffs = (
        file_diff(
            to_path(one.path), content_of(store, one.before), content_of(store, one.after), _MAX_DIFF_BYTES
        )
        for one in files[:_MAX_FILES]
    )
    rest = len(files) - _MAX_FILES
    return Changed(f"{rest:,} more files are not shown." if rest > 0 else "", tuple(diffs))


def changed_files(store: Store, ids: tuple[int, ...]) -> list[Change]:
    """Without folders, and without git's own."""
    changes, _ = net_changes(store, store.records(ids))
    changes = [change for change in changes if not is_of_git(change.path)]
    return [c for c in changes if any(node and node.kind in ("file", "link") for node in (c.before, c.after))]


def content_of(store: Store, node: Node | None) -> bytes | None:
    if node and node.kind == "link":
        return node.content + b"\n"
    if node and node.kind == "file":
        return store.get(node.content) if node.size <= _MAX_TEXT_BYTES else b"\0"  # Shown as a binary is.
    return None
