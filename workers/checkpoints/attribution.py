"""Telling a call's changes from those of other sessions, and a background job's from the user's."""

import contextlib
import os
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ...protocol.checkpoints import CatchUp
from .coverage import is_log
from .formats import Change, Intent, Node, is_of_git, is_same
from .git import HEAD, INDEX, SYMBOLIC, Git
from .intents import live_intents
from .store import MissingObjectError, Store


def own_changes(store: Store, changes: list[Change], intent: Intent) -> list[Change]:
    """Where two commands ran at once, a change that neither's text names is doubtful for both."""
    if not changes:
        return changes
    theirs: dict[bytes, Change] = {}
    others: list[Intent] = []
    for other in _stores_beside(store):
        with contextlib.suppress(OSError, MissingObjectError):
            for record in other.records_since(intent.scanned_at):
                theirs |= {change.path: change for change in other.changes(record)}
            others += (one for one in live_intents(other) if one.origin != intent.origin)
    busy = [path + b"/" for one in others for path in (*one.roots, *(change.path for change in one.planned))]
    named = tuple(path + b"/" for path in intent.named)
    own: list[Change] = []
    for change in changes:
        is_named = not intent.is_whole or (change.path + b"/").startswith(named)
        is_contested = (change.path + b"/").startswith(tuple(busy)) and not _is_out_of_reach(change, others)
        if (other := theirs.get(change.path)) and not is_same(other.after, change.before):
            if other.is_doubtful:
                is_contested = True
            elif is_same(other.after, change.after):  # Theirs came last.
                change = replace(change, after=other.before)
                if is_same(change.before, change.after):
                    continue
            else:
                change = replace(change, before=other.after)
        own.append(replace(change, is_doubtful=True) if is_contested and not is_named else change)
    return own


def _is_out_of_reach(change: Change, others: Iterable[Intent]) -> bool:
    """Worktrees share a repository, but only its own commands move a checkout's index, HEAD and branch."""
    git_dir, is_gits, name = change.path.partition(b"//")
    if not is_gits or any(one.planned or _works_in(one, git_dir) for one in others):
        return False
    head = (Git(git_dir).refs() or {}).get(HEAD)
    return name in (HEAD, INDEX) or bool(head and head.content == SYMBOLIC + name)


def _works_in(intent: Intent, git_dir: bytes) -> bool:
    for path, node in intent.roots.items():
        if node and node.git:
            if os.path.normpath(os.path.join(path, node.git.own)) == git_dir:
                return True
        elif git_dir.startswith(path + b"/") and b"/.git/worktrees/" not in git_dir[len(path) :]:
            return True
    return False


def changes_of_jobs(changes: list[Change], job: CatchUp) -> list[Change]:
    """Of those between two calls, the ones that a background job may have made."""

    def needs_no_write(change: Change) -> bool:
        is_emptied = change.after is None or (change.after.kind == "file" and not change.after.size)
        return not is_of_git(change.path) and (is_emptied or _inode(change.after) in moved)

    moved = {_inode(one.before) for one in changes if not one.after} & {
        _inode(one.after) for one in changes
    } - {0}
    # A log accounts for what the jobs have written, and another's git shows that the user is at work.
    is_doubtful = job.is_doubtful or any(
        is_log(one.path) or (is_of_git(one.path) and not job.have_run_git) for one in changes
    )
    have_written = job.have_written or job.have_run_git
    return [
        replace(change, is_doubtful=True, is_later=True)
        if is_doubtful or (moved and not have_written)
        else change
        for change in changes
        if not is_log(change.path) and (have_written or needs_no_write(change))
    ]


def _inode(node: Node | None) -> int:
    return node.inode if node else 0


def _stores_beside(store: Store) -> Iterator[Store]:
    yield store
    with contextlib.suppress(OSError):
        for name in os.listdir(parent := os.path.dirname(store.folder)):
            if (folder := f"{parent}/{name}") != store.folder:
                yield Store(os.fsencode(folder))
