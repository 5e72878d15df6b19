"""Turning an intent into a checkpoint record: when its work is over, or its owner is found dead."""

import contextlib
import os
import re
import time
from collections.abc import Sequence

import msgspec

from ...protocol.checkpoints import Browse, Checkpoint, CheckpointJob, End, Origin, Reverse, Uncovered
from ..runtime import JobError
from .attribution import own_changes
from .changes import differences
from .disk_state import DiskState
from .formats import Change, Intent, Record, Roots, git_path, is_folder, is_of_git, is_same
from .git import HEAD, files_of_ref
from .git_changes import by_repository
from .intents import HEARTBEAT_S, abandoned
from .scan import Scan, ScanCache
from .store import MissingObjectError, Store

_GIT_DIR = re.compile(rb"(?<=/\.git)/.*|//.*", re.DOTALL)
_FIRST_PATHS = 3
_MAX_BLIND_SPOTS = 50
_CLOCK_SLACK_S = 0.02


def recover_abandoned(store: Store, job: CheckpointJob) -> None:
    """One that an `End` finds is its own call's, which has outlived the worker that began it."""
    for intent, last_beat in abandoned(store):
        last_alive = job.ended_at if isinstance(job, End) else last_beat + 2 * HEARTBEAT_S
        # Only the user can say that it is lost.
        may_return = not isinstance(job, Browse | Reverse) or os.path.islink(job.folders[0])
        with contextlib.suppress(MissingObjectError):
            if may_return:
                require_the_workspace(job)  # Before too, since it may come back in the middle of the scan.
            if intent.origin.reverses:
                changes = applied_changes(intent.planned, DiskState(store, job))
            else:
                changes = own_changes(store, _after_a_kill(store, job, intent, last_alive), intent)
            if may_return:
                require_the_workspace(job)
            if changes:
                record(store, intent.origin, changes, was_cut=True)


def has_the_workspace(job: CheckpointJob) -> bool:
    """A scan does not follow a link in its place, and would take all files for deleted."""
    return os.path.isdir(job.folders[0]) and not os.path.islink(job.folders[0])


def require_the_workspace(job: CheckpointJob) -> None:
    """It may only have been moved or unmounted. What the call did is settled once that can be told."""
    if not has_the_workspace(job):
        raise JobError("the project's folder is gone")


def changes_between(store: Store, before: Roots, after: Roots, ended_at: float) -> list[Change]:
    """A file that was written after the call's end holds someone else's work."""
    found = (one for path, node in after.items() for one in differences(store, path, before[path], node))
    return [
        msgspec.structs.replace(change, is_doubtful=True, is_later=True)
        if _is_later(change, ended_at)
        else change
        for change in {change.path: change for change in found}.values()
    ]


def applied_changes(planned: Sequence[Change], disk: DiskState) -> list[Change]:
    """With each repository's HEAD as it is now, which a redo checks."""
    done = [change for change in planned if not is_same(disk.at(change.path, change.after), change.before)]
    by_path = {change.path: change for change in done}
    for head in (git_path(git_dir, HEAD) for git_dir in by_repository(done)):
        now = disk.at(head, None)
        by_path[head] = Change(head, by_path[head].before if head in by_path else now, now)
    return list(by_path.values())


def record(
    store: Store,
    origin: Origin,
    changes: Sequence[Change],
    blind_spots: Sequence[Uncovered] = (),
    *,
    was_cut: bool = False,
) -> int:
    """Gives the checkpoint's id."""
    parents = {os.path.dirname(change.path) for change in changes}
    # All that is git's counts as one.
    shown = (_GIT_DIR.sub(b"", change.path) for change in changes if change.path not in parents)
    paths = sorted(dict.fromkeys(shown), key=is_of_git)
    digest = store.put(msgspec.msgpack.encode(changes))
    checkpoint = Checkpoint(store.claim_id(), origin, len(paths), tuple(paths[:_FIRST_PATHS]), was_cut)
    store.add(Record(checkpoint, digest, tuple(blind_spots[:_MAX_BLIND_SPOTS])))
    return checkpoint.id


def _after_a_kill(store: Store, job: CheckpointJob, intent: Intent, died_at: float) -> list[Change]:
    scan = Scan(store, job, ScanCache() if intent.is_whole else None)
    # This worker's sandbox may not show a folder that the other session had added.
    theirs = (folder for folder in intent.origin.folders if folder != job.folders[0])
    unseen = tuple(folder + b"/" for folder in theirs if not os.path.isdir(folder))
    roots = {path: node for path, node in intent.roots.items() if not (path + b"/").startswith(unseen)}
    return changes_between(
        store, roots, {path: scan.tree(path, node) for path, node in roots.items()}, died_at
    )


def _is_later(change: Change, moment: float) -> bool:
    """A time in the future comes from a file server's own clock, and proves nothing."""
    git_dir, is_gits, name = change.path.partition(b"//")
    if is_gits:
        files = files_of_ref(git_dir, name)
    else:
        files = [change.path] if change.after and not (is_folder(change.after) and change.before) else []
    with contextlib.suppress(OSError):
        return any(moment + _CLOCK_SLACK_S < os.lstat(file).st_ctime <= time.time() for file in files)
    return False
