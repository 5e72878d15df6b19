"""Recording a checkpoint: scanning before and after a call, and keeping the difference."""

import contextlib
import os
import threading
import time
from collections.abc import Iterable, Sequence

from ...protocol.checkpoints import Begin, CatchUp, CheckpointJob, End, Fill, Noted, Uncovered, Unseen
from ..runtime import JobError, uninterrupted
from .attribution import changes_of_jobs, own_changes
from .changes import moves_in
from .formats import Change, Intent, Roots, is_of_git
from .intents import PendingIntent
from .prune import prune_if_due
from .scan import Scan, ScanCache
from .settle import changes_between, record, require_the_workspace
from .store import Store, write
from .watcher import Watcher

_MAX_NAMED, _MAX_GUARDED = 50, 500
_SLOW_SCAN_S = 0.1
_QUICK_BYTES, _QUICK_ENTRIES = 32 * 2**20, 1000


class Recorder:
    def __init__(self) -> None:
        self._cache = ScanCache()
        self._filling: threading.Thread | None = None
        self._pending: PendingIntent | None = None
        self._gaps: list[Uncovered] = []
        self._last_roots: Roots = {}
        self._scanned = 0.0  # When the last whole scan began.
        self._is_disk_full = False

    @property
    def may_be_slow(self) -> bool:
        """Until the first scan is over."""
        return self._cache.is_new

    @property
    def files_read(self) -> int:
        return self._cache.files_read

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
            require_the_workspace(job)
            scanned_at, scan = time.time(), Scan(store, job)
            roots: Roots = {path: scan.tree(path, None) for path in map(_first_missing, job.paths)}
            gaps = [gap for path, node in roots.items() for gap in scan.gaps(path, node)]
            is_disk_full = scan.is_disk_full
        else:
            roots = {path: node for path, node in self._before_a_command(job, store).items() if node}
            scanned_at, gaps, is_disk_full = self._scanned, self._gaps, self._is_disk_full
        if is_disk_full:
            raise JobError("the disk is nearly full", is_disk_full=True)
        require_the_workspace(job)
        intent = Intent(job.origin, roots, is_whole=not job.paths, named=job.named, scanned_at=scanned_at)
        self._pending = PendingIntent(store, intent)
        if job.paths:
            self._cache.may_scan.clear()
        unsaved = tuple(one for one in gaps if one.gap != "ignored")
        return Noted(
            uncovered=unsaved if len(unsaved) <= _MAX_GUARDED else (Uncovered(job.folders[0], "quota"),)
        )

    def end(self, job: End, store: Store) -> Noted:
        pending, self._pending = self._pending, None
        if pending is None:  # Another worker began it, and it has just been settled. It may have changes.
            return Noted(changes=1)
        origin, before = pending.intent.origin, pending.intent.roots
        with pending.finishing(), contextlib.ExitStack() as stack:
            stack.callback(self._cache.may_scan.set)
            if pending.intent.is_whole:
                after = self._scan_whole(job, store, before)
                blind_spots = [one for one in self._gaps if one.path.endswith(b"/")]
            else:
                require_the_workspace(job)
                scan, blind_spots = Scan(store, job), []
                after = {path: scan.tree(path, node) for path, node in before.items()}
            changes = own_changes(store, changes_between(store, before, after, job.ended_at), pending.intent)
            require_the_workspace(job)  # Last, since comparing asks git.
            number = record(store, origin, changes, blind_spots) if changes else None
            if blind_spots and not changes:
                write(store.path("unseen"), Unseen(origin, tuple(blind_spots[:_MAX_NAMED])))
        prune_if_due(store, _roots_of(job))
        destroyed = tuple(_destroyed(changes))[:_MAX_NAMED]
        return Noted(sum(not is_of_git(one.path) for one in changes), destroyed, number)

    def catch_up(self, job: CatchUp, store: Store) -> Noted:
        if self._pending:  # That call's own record has it.
            return Noted()
        if self._filling:
            self._filling.join()
        before = {path: node for path in _roots_of(job) if (node := store.head(path))}
        intent = Intent(job.origin, is_whole=True, scanned_at=min(map(store.scanned_at, before), default=0))
        after = self._scan_whole(job, store, dict(before))
        found = own_changes(store, changes_between(store, dict(before), after, time.time()), intent)
        changes = changes_of_jobs(found, job)
        return Noted(len(changes), id=record(store, job.origin, changes) if changes else None)

    def _fill(self, job: Fill) -> None:
        # The next command meets the same fault, and reports it.
        with contextlib.suppress(OSError, JobError), Store(job.store).opened() as store:
            self._scan_whole(job, store, self._heads(job, store))
            prune_if_due(store, _roots_of(job))

    def _before_a_command(self, job: Begin, store: Store) -> Roots:
        if self._filling:
            self._filling.join()
        roots = self._heads(job, store)
        if job.asked_at > self._scanned or not all(roots.values()):
            roots = self._scan_whole(job, store, roots)
        if (
            time.time() - self._scanned > _SLOW_SCAN_S
        ):  # What the user has saved meanwhile is not the command's.
            roots = self._scan_whole(job, store, roots)
        return roots

    def _heads(self, job: CheckpointJob, store: Store) -> Roots:
        """Where it is quick, a session's first scan reads all again, which mends any copy that is damaged."""
        heads = {path: store.head(path) for path in _roots_of(job)}
        is_small = all(
            not one or (one.size < _QUICK_BYTES and one.count < _QUICK_ENTRIES) for one in heads.values()
        )
        return dict.fromkeys(heads) if self._cache.is_new and is_small else heads

    def _scan_whole(self, job: CheckpointJob, store: Store, previous: Roots) -> Roots:
        began, cache = time.time(), self._cache
        cache.ignores.reread_rules()
        cache.watcher = cache.watcher or Watcher()
        scan, is_first_copy = Scan(store, job, cache), not store.growth and not store.ids
        # The events tell what has changed since this worker's last scan, and only if that was completed.
        events, last, self._last_roots = cache.watcher.take_events(), self._last_roots, {}
        events = events if last == previous else None
        moved_at = _moved_at(job.folders[0])
        roots = {path: scan.tree(path, node, events) for path, node in previous.items()}
        if _moved_at(job.folders[0]) != moved_at:  # It may have been away for a moment.
            scan = Scan(store, job, cache)
            roots = {path: scan.tree(path, node) for path, node in previous.items()}
        elif events and scan.has_met_a_new_link:
            roots = {path: scan.tree(path, node) for path, node in roots.items()}
        require_the_workspace(job)  # Or the next scan would take all that this one missed for new.
        for path, node in roots.items():
            if node != store.head(path):
                write(store.head_path(path), node)
        if is_first_copy:  # All of it is needed, so a sweep would read it for nothing.
            store.growth = 1
        cache.is_new, self._last_roots = False, roots
        if scan.listings:
            cache.listings = scan.listings
        self._gaps = [gap for path, node in roots.items() for gap in scan.gaps(path, node)]
        self._scanned, self._is_disk_full = began, scan.is_disk_full
        return roots


def _roots_of(job: CheckpointJob) -> list[bytes]:
    """With the repositories around the workspace, so that a commit is noticed there too."""
    inside = tuple(folder + b"/" for folder in job.folders)
    return [
        *job.folders,
        *dict.fromkeys(one.common for one in job.repositories if not one.common.startswith(inside)),
    ]


def _moved_at(folder: bytes) -> int | None:
    """When it was last moved, but not when it got or lost an entry, which sets both of its times."""
    try:
        status = os.lstat(folder)
    except OSError:
        return None
    return status.st_ctime_ns * (status.st_ctime_ns != status.st_mtime_ns)


def _first_missing(path: bytes) -> bytes:
    """A write makes the folders on its way too."""
    while not os.path.lexists(parent := os.path.dirname(path)):
        path = parent
    return path


def _destroyed(changes: Sequence[Change]) -> Iterable[Uncovered]:
    moved = {move.gone.path for move in moves_in(changes)}
    for change in changes:
        gap = change.path not in moved and change.before and change.before.gap
        if (
            gap
            and gap not in ("special", "repository")
            and (change.after is None or gap in ("quota", "disk"))
        ):
            yield Uncovered(change.path, gap)
