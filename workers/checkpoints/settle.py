"""Turning an intent into a checkpoint record: when its work is over, or its owner is found dead."""

import contextlib
import os
import time
from collections.abc import Sequence

import msgspec

from ...protocol.checkpoints import Checkpoint, CheckpointJob, End, Origin, Uncovered
from .changes import differences, net_changes
from .formats import Change, Intent, Record, Roots, is_folder, is_same
from .intents import HEARTBEAT_S, abandoned
from .scan import DiskState, Scan, ScanCache
from .store import MissingObjectError, Store

_FIRST_PATHS = 3
_MAX_BLIND_SPOTS = 50
_CLOCK_SLACK_S = 0.02


def recover_abandoned(store: Store, job: CheckpointJob) -> None:
    """One that an `End` finds is its own call's, which has outlived the worker that began it."""
    for intent, last_beat in abandoned(store):
        last_alive = job.ended_at if isinstance(job, End) else last_beat + 2 * HEARTBEAT_S
        with contextlib.suppress(MissingObjectError):
            if intent.origin.reverses:
                changes = applied_changes(intent.planned, DiskState(store, job.skipped))
            else:
                changes = _after_a_kill(store, job, intent, last_alive)
            if changes:
                record(store, intent.origin, changes, was_cut=True)


def changes_between(store: Store, before: Roots, after: Roots, ended_at: float) -> list[Change]:
    """A file that was written after the call's end holds someone else's work."""
    found = (one for path, node in after.items() for one in differences(store, path, before[path], node))
    return [
        msgspec.structs.replace(change, is_doubtful=True) if _is_later(change, ended_at) else change
        for change in {change.path: change for change in found}.values()
    ]


def without_others_edits(store: Store, changes: list[Change], last_id: int) -> list[Change]:
    """What another session edited or undid while the call ran is on record as that session's."""
    since = store.records(tuple(number for number in store.ids if number > last_id)) if changes else []
    theirs = {
        c.path: c for c in net_changes(store, (r for r in since if r.checkpoint.origin.kind != "command"))[0]
    }
    return [
        msgspec.structs.replace(change, is_doubtful=True) if other else change
        for change in changes
        if not (
            (other := theirs.get(change.path))
            and is_same(other.before, change.before)
            and is_same(other.after, change.after)
        )
    ]


def applied_changes(planned: Sequence[Change], disk: DiskState) -> list[Change]:
    return [change for change in planned if not is_same(disk.at(change.path, change.after), change.before)]


def record(
    store: Store,
    origin: Origin,
    changes: Sequence[Change],
    blind_spots: Sequence[Uncovered] = (),
    *,
    was_cut: bool = False,
    left_running: bool = False,
) -> None:
    parents = {os.path.dirname(change.path) for change in changes}
    paths = [change.path for change in changes if change.path not in parents]
    digest = store.put(msgspec.msgpack.encode(changes))
    checkpoint = Checkpoint(
        store.claim_id(), origin, len(paths), tuple(paths[:_FIRST_PATHS]), was_cut, left_running
    )
    store.add(Record(checkpoint, digest, tuple(blind_spots[:_MAX_BLIND_SPOTS])))


def _after_a_kill(store: Store, job: CheckpointJob, intent: Intent, died_at: float) -> list[Change]:
    scan = Scan(store, job.skipped, ScanCache() if intent.is_whole else None)
    # This worker's sandbox may not show a folder that the other session had added.
    theirs = (folder for folder in intent.origin.folders if folder != job.folders[0])
    unseen = tuple(folder + b"/" for folder in theirs if not os.path.isdir(folder))
    roots = {path: node for path, node in intent.roots.items() if not (path + b"/").startswith(unseen)}
    return changes_between(
        store, roots, {path: scan.tree(path, node) for path, node in roots.items()}, died_at
    )


def _is_later(change: Change, moment: float) -> bool:
    """A time in the future comes from a file server's own clock, and proves nothing."""
    with contextlib.suppress(OSError):
        if change.after and not (is_folder(change.after) and change.before):
            return moment + _CLOCK_SLACK_S < os.lstat(change.path).st_ctime <= time.time()
    return False
