"""The worker pool. Workers start ahead of need and are reused, unless interrupted or faulty."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager

import trio

from ...protocol.system.keys import is_secret_variable
from .profile import Launch, Profile
from .table import ProcessTable
from .worker import MAIN, JobFailedError, Worker, WorkerKind

# About what starting a worker costs, so a short job is waited for and a long one is not.
_WAIT_FOR_BUSY_S = 0.1
_MAX_IDLE = 6

_Key = tuple[WorkerKind, Profile | None]


class WorkerPool:
    """A worker serves one profile all its life. Without a profile it is not confined."""

    def __init__(
        self,
        nursery: trio.Nursery,
        table: ProcessTable,
        env: Mapping[str, str],
        launch: Callable[[Profile | None], Launch],
        owner: str = MAIN,
    ) -> None:
        self._owner = owner
        self._nursery, self._table, self._env, self._launch = nursery, table, env, launch
        self._idle: dict[Worker, _Key] = {}  # The one that was used last comes last.
        self._busy: dict[Worker, _Key] = {}
        self._freed = trio.lowlevel.ParkingLot()
        self._warmed_for: object = None

    def is_warm_for(self, conditions: object) -> bool:
        """Not if a worker has been lost since, or if what its profiles depend on has changed."""
        return self._warmed_for == conditions

    def mark_warm(self, conditions: object) -> None:
        self._warmed_for = conditions

    def warm(self, kind: WorkerKind, profile: Profile | None) -> Worker:
        if worker := self._idle_for((kind, profile)):
            return worker
        self._rest(worker := self.start(kind, profile), (kind, profile))
        return worker

    def start(self, kind: WorkerKind, profile: Profile | None) -> Worker:
        """One that is the caller's alone."""
        worker = Worker(kind, self._owner)
        # The user may have passed secrets through, but that is for commands, which get theirs with each job.
        env = {name: value for name, value in self._env.items() if not is_secret_variable(name, value)}
        self._nursery.start_soon(worker.live, self._table, env, self._launch(profile))
        return worker

    @asynccontextmanager
    async def lease(self, kind: WorkerKind, profile: Profile | None) -> AsyncIterator[Worker]:
        """A worker for one job. Leaving the block by cancellation or a fault ends the worker's tree."""
        key = kind, profile
        with trio.move_on_after(_WAIT_FOR_BUSY_S):
            while key in self._busy.values() and not self._idle_for(key):
                await self._freed.park()
        worker = self.warm(kind, profile)
        self._busy[worker] = self._idle.pop(worker)
        try:
            yield worker
        except JobFailedError:
            raise
        except BaseException:
            await worker.end()
            raise
        finally:
            if self._busy.pop(worker, None) and worker.is_alive:
                self._rest(worker, key)
            else:
                self._warmed_for = None
            self._freed.unpark_all()

    def end_idle(self) -> None:
        """For a long pause. They are started again while the model thinks."""
        idle, self._idle, self._warmed_for = self._idle, {}, None
        for worker in idle:
            self._nursery.start_soon(worker.end)

    def give_up(self, worker: Worker) -> None:
        """The caller keeps a leased worker, and must end it."""
        del self._busy[worker]

    def _idle_for(self, key: _Key) -> Worker | None:
        self._idle = {worker: its for worker, its in self._idle.items() if worker.is_alive}
        return next((worker for worker in reversed(self._idle) if self._idle[worker] == key), None)

    def _rest(self, worker: Worker, key: _Key) -> None:
        self._idle[worker] = key
        if len(self._idle) > _MAX_IDLE:
            oldest = next(iter(self._idle))
            del self._idle[oldest]
            self._nursery.start_soon(oldest.end)
