"""Recording a checkpoint: scanning before and after a call, and keeping the difference."""

import contextlib
import os
import threading
import time
from collections.abc import Iterable, Sequence

from ...protocol.checkpoints import Begin, CheckpointJob, End, Fill, Noted, Uncovered, Unseen
from ..runtime import JobError, uninterrupted
from .changes import moves_in
from .formats import Change, Intent, Roots
from .intents import PendingIntent
from .prune import prune_if_due
from .scan import Scan, ScanCache, repository_above
from .settle import changes_between, record, without_others_edits
from .store import Store, write

_MAX_NAMED = 50


class Recorder:
    def __init__(self) -> None:
        self._cache = ScanCache()
        self._filling: threading.Thread | None = None
        self._pending: PendingIntent | None = None
        self._gaps: list[Uncovered] = []
        self._scanned = self._disturbed = 0.0  # When the last whole scan began; when files were last changed.
        self._scan_ended = 0.0
        self._is_disk_full = False

    def fill(self, job: Fill) -> Noted:
        """In a thread, since an edit must not wait for the whole tree."""
        if not (self._pending or (self._filling and self._filling.is_alive())):
            self._filling = threading.Thread(target=self._fill, args=(job,), daemon=True)
            with uninterrupted():
                self._filling.start()
        return Noted()

    def begin(self, job: Begin, store: Store) -> Noted:
        if self._pending:
            self._pending.abandon()
        self._cache.may_scan.set()
        if job.paths:
            scan = Scan(store, job.skipped)
            roots: Roots = {path: scan.tree(path, None) for path in map(_first_missing, job.paths)}
            is_disk_full = scan.is_disk_full
        else:
            roots = {path: node for path, node in self._before_a_command(job, store).items() if node}
            is_disk_full = self._is_disk_full
        if is_disk_full:
            raise JobError("the disk is nearly full", is_disk_full=True)
        self._require_the_workspace(job)
        self._pending = PendingIntent(
            store, Intent(job.origin, roots, is_whole=not job.paths, last_id=max(store.ids, default=0))
        )
        if job.paths:
            self._cache.may_scan.clear()
            return Noted()
        gaps = [one for one in self._gaps if one.gap in ("large", "quota", "disk")]
        return Noted(uncovered=tuple(gaps[:_MAX_NAMED]))

    def end(self, job: End, store: Store) -> Noted:
        pending, self._pending = self._pending, None
        if pending is None:  # Another worker began it, and it has just been settled. It may have changes.
            return Noted(changes=1)
        self._disturbed = time.time()
        origin, before = pending.intent.origin, pending.intent.roots
        with pending.finishing(), contextlib.ExitStack() as stack:
            stack.callback(self._cache.may_scan.set)
            if pending.intent.is_whole:
                after = self._scan_whole(job, store, before)
                blind_spots = [one for one in self._gaps if one.path.endswith(b"/")]
            else:
                scan, blind_spots = Scan(store, job.skipped), []
                after = {path: scan.tree(path, node) for path, node in before.items()}
            self._require_the_workspace(job)
            changes = changes_between(store, before, after, job.ended_at)
            changes = without_others_edits(store, changes, pending.intent.last_id)
            if changes or job.left_running:
                record(store, origin, changes, blind_spots, left_running=job.left_running)
            elif blind_spots:
                write(store.path("unseen"), Unseen(origin, tuple(blind_spots[:_MAX_NAMED])))
        prune_if_due(store, job.folders)
        count = sum(not change.path.endswith(b"/.git") for change in changes)
        return Noted(count, tuple(_destroyed(changes))[:_MAX_NAMED])

    def _require_the_workspace(self, job: CheckpointJob) -> None:
        """It may only have been moved or unmounted. What the call did is settled once that can be told."""
        if not os.path.isdir(job.folders[0]):
            self._disturbed = time.time()
            raise JobError("the project's folder is gone")

    def _fill(self, job: Fill) -> None:
        # The next command meets the same fault, and reports it.
        with contextlib.suppress(OSError, JobError), Store(job.store).opened() as store:
            self._scan_whole(job, store, _heads(job, store))
            prune_if_due(store, job.folders)

    def _before_a_command(self, job: Begin, store: Store) -> Roots:
        """A scan that the command had to wait for is as fresh as another would be."""
        if self._filling:
            self._filling.join()
        heads = _heads(job, store)
        is_fresh = self._disturbed <= self._scanned and job.asked_at <= self._scan_ended
        return heads if is_fresh and all(heads.values()) else self._scan_whole(job, store, heads)

    def _scan_whole(self, job: CheckpointJob, store: Store, previous: Roots) -> Roots:
        began, cache = time.time(), self._cache
        cache.ignores.reread_rules()
        scan = Scan(store, job.skipped, cache)
        roots = {path: scan.tree(path, node) for path, node in previous.items()}
        for path, node in roots.items():
            if node != store.head(path):
                write(store.head_path(path), node)
        cache.listings, cache.is_new = scan.listings, False
        self._gaps, self._scanned, self._scan_ended = scan.gaps, began, time.time()
        self._is_disk_full = scan.is_disk_full
        return roots


def _heads(job: CheckpointJob, store: Store) -> Roots:
    repositories = filter(None, map(repository_above, job.folders))
    return {path: store.head(path) for path in (*job.folders, *repositories)}


def _first_missing(path: bytes) -> bytes:
    """A write makes the folders on its way too."""
    while not os.path.lexists(parent := os.path.dirname(path)):
        path = parent
    return path


def _destroyed(changes: Sequence[Change]) -> Iterable[Uncovered]:
    moved = {move.gone.path for move in moves_in(changes)}
    for change in changes:
        gap = change.path not in moved and change.before and change.before.gap
        if gap and gap != "special" and (change.after is None or gap in ("large", "disk")):
            yield Uncovered(change.path, gap)
