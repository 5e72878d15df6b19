"""Workers are started ahead of need and reused. One that was interrupted or misbehaved never is."""

from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

import msgspec
import trio

from .table import ProcessTable
from .worker import JobFailedError, Worker, WorkerKind

# About what starting a worker costs, so a short job is waited for and a long one is not.
_WAIT_FOR_BUSY_S = 0.1


class _Group(msgspec.Struct):
    idle: list[Worker] = msgspec.field(default_factory=list)
    busy: set[Worker] = msgspec.field(default_factory=set)
    freed: trio.lowlevel.ParkingLot = msgspec.field(default_factory=trio.lowlevel.ParkingLot)

    def has_idle(self) -> bool:
        self.idle = [worker for worker in self.idle if worker.is_alive]
        return bool(self.idle)


class WorkerPool:
    def __init__(self, nursery: trio.Nursery, table: ProcessTable, env: Mapping[str, str]) -> None:
        self._nursery, self._table, self._env = nursery, table, env
        self._groups: defaultdict[WorkerKind, _Group] = defaultdict(_Group)

    def warm(self, kind: WorkerKind) -> None:
        group = self._groups[kind]
        if not group.has_idle():
            group.idle.append(self._start(kind))

    @asynccontextmanager
    async def lease(self, kind: WorkerKind) -> AsyncIterator[Worker]:
        """A worker for one job. Leaving the block by cancellation or a fault ends the worker's tree."""
        group = self._groups[kind]
        with trio.move_on_after(_WAIT_FOR_BUSY_S):
            while group.busy and not group.has_idle():
                await group.freed.park()
        self.warm(kind)
        worker = group.idle.pop()
        group.busy.add(worker)
        try:
            yield worker
        except JobFailedError:
            raise
        except BaseException:
            await worker.end()
            raise
        finally:
            if worker in group.busy:
                group.busy.remove(worker)
                group.idle.append(worker)
            group.freed.unpark_all()

    def give_up(self, worker: Worker) -> None:
        """The caller keeps a leased worker, and must end it."""
        self._groups[worker.kind].busy.remove(worker)

    def _start(self, kind: WorkerKind) -> Worker:
        worker = Worker(kind)
        self._nursery.start_soon(worker.live, self._table, self._env)
        return worker
