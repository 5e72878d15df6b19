"""Dispatching the checkpoint worker's jobs."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from typing import assert_never

from ...protocol.checkpoints import (
    MOVED_FROM,
    Begin,
    Browse,
    CatchUp,
    CheckpointList,
    CheckpointsJob,
    Compare,
    Count,
    End,
    Fill,
    Noted,
    ReadPatches,
    Reverse,
    Saving,
    Unseen,
)
from ...protocol.jobs import Report
from ..runtime import JobError, is_disk_full_error, uninterrupted
from .record import Recorder
from .settle import has_the_workspace, recover_abandoned
from .store import Store, read

_PROGRESS_S = 1.0


class Dispatcher:
    def __init__(self) -> None:
        self._recorder = Recorder()
        self._is_fresh = True  # The worker before this one may have been killed.

    def handle(self, job: CheckpointsJob, send: Callable[[Saving], object] = lambda _: None) -> Report:
        if isinstance(job, Fill) and not has_the_workspace(job):
            return Noted()
        _leave_if_shut_out(job.folders[0])
        try:
            with Store(job.store).opened(tidies=self._is_fresh) as store:
                if self._is_fresh and os.path.exists(store.path(MOVED_FROM)):
                    from .relocate import relocate

                    relocate(store, job.folders[0])
                self._is_fresh = False
                recover_abandoned(store, job)
                is_slow = isinstance(job, Begin) and not job.paths and self._recorder.may_be_slow
                with self._reporting_progress(send) if is_slow else contextlib.nullcontext():
                    return self._handle(job, store)
        except OSError as error:
            raise JobError(error.strerror or str(error), is_disk_full=is_disk_full_error(error)) from error

    @contextlib.contextmanager
    def _reporting_progress(self, send: Callable[[Saving], object]) -> Iterator[None]:
        def report() -> None:
            reported = 0
            with contextlib.suppress(OSError):  # The supervisor has gone.
                while not is_over.wait(_PROGRESS_S):
                    if (files := self._recorder.files_read) > reported:
                        send(Saving(reported := files))

        is_over, thread = threading.Event(), threading.Thread(target=report, daemon=True)
        with uninterrupted():
            thread.start()
        try:
            yield
        finally:
            is_over.set()
            thread.join()  # Its frames must not mix with the answer.

    def _handle(self, job: CheckpointsJob, store: Store) -> Report:
        match job:
            case Fill():
                return self._recorder.fill(job)
            case Begin():
                return self._recorder.begin(job, store)
            case End():
                return self._recorder.end(job, store)
            case CatchUp():
                return self._recorder.catch_up(job, store)
            case Browse():
                return CheckpointList(
                    tuple(record.checkpoint for record in store.records()),
                    store.pruned_until,
                    read(store.path("unseen"), Unseen),
                )
            case Compare():
                from .compare import compare

                return compare(job, store)
            case Count():
                from .count import count

                return count(job, store)
            case ReadPatches():
                from .patches import read_patches

                return read_patches(job, store)
            case Reverse():
                from .reverse import reverse

                return reverse(job, store)
            case _:
                assert_never(job)


def _leave_if_shut_out(workspace: bytes) -> None:
    """Landlock keeps a worker for good from a folder that was away when it started. The next one gets in."""
    with contextlib.suppress(OSError):
        try:
            os.close(os.open(workspace, os.O_RDONLY | os.O_DIRECTORY))
        except PermissionError:
            if os.access(workspace, os.R_OK):  # It goes by the mode alone.
                raise SystemExit from None
