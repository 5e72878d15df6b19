"""Dispatching the checkpoint worker's jobs."""

import os
from typing import assert_never

from ...protocol.checkpoints import (
    Begin,
    Browse,
    CatchUp,
    CheckpointList,
    CheckpointsJob,
    Compare,
    End,
    Fill,
    Noted,
    ReadPatches,
    Reverse,
    Unseen,
)
from ...protocol.jobs import Report
from ..runtime import JobError, is_disk_full_error
from .record import Recorder
from .settle import recover_abandoned
from .store import Store, read


class Dispatcher:
    def __init__(self) -> None:
        self._recorder = Recorder()
        self._is_fresh = True  # The worker before this one may have been killed.

    def handle(self, job: CheckpointsJob) -> Report:
        if isinstance(job, Fill) and not os.path.isdir(job.folders[0]):
            return Noted()
        try:
            with Store(job.store).opened(tidies=self._is_fresh) as store:
                self._is_fresh = False
                recover_abandoned(store, job)
                return self._handle(job, store)
        except OSError as error:
            raise JobError(error.strerror or str(error), is_disk_full=is_disk_full_error(error)) from error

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
            case ReadPatches():
                from .patches import read_patches

                return read_patches(job, store)
            case Reverse():
                from .reverse import reverse

                return reverse(job, store)
            case _:
                assert_never(job)
