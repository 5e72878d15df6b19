"""Commands that live on after their call: still drained, known by name, and ended with the session."""

import contextlib
from collections.abc import Callable, Iterator

import msgspec
import trio

from ...protocol.jobs import Drained, Exited, Output
from ...protocol.text import one_line
from ..errors import ToolError, UserError
from ..sessions.entries import JobChanged
from ..sessions.journal import Journal
from .capture import Capture
from .worker import Worker

MAX_RUNNING = 32
_BYTES_PER_S = 8 * 2**20  # Far above any server's log, and it keeps `yes &` from taking a core.


class BackgroundJob(msgspec.Struct):
    name: str
    command: str
    worker: Worker
    capture: Capture

    @property
    def is_running(self) -> bool:
        return self.worker.is_alive


class BackgroundJobs:
    def __init__(self, nursery: trio.Nursery, journal: Journal, tell_model: Callable[[str], None]) -> None:
        self._nursery, self._journal, self._tell_model = nursery, journal, tell_model
        self._jobs: dict[str, BackgroundJob] = {}
        self._stopped: set[str] = set()
        self._waits: set[trio.CancelScope] = set()
        self.changed = trio.lowlevel.ParkingLot()
        self.news: list[str] = []  # For the person, of jobs that have ended by themselves.
        for name in [name for name, was_running in journal.history.jobs.items() if was_running]:
            tell_model(f"Background job {name} ended when bosun last closed.")
            journal.append(JobChanged(name, is_running=False))

    @property
    def running(self) -> list[BackgroundJob]:
        return [job for job in self._jobs.values() if job.is_running]

    @contextlib.contextmanager
    def foreground(self, seconds: float) -> Iterator[None]:
        """Waiting for a command, until the time is up or `detach` is called."""
        with trio.move_on_after(seconds) as wait:
            self._waits.add(wait)
            try:
                yield
            finally:
                self._waits.remove(wait)

    def detach(self) -> None:
        for wait in self._waits:
            wait.cancel()

    def adopt(self, command: str, worker: Worker, capture: Capture) -> BackgroundJob:
        job = BackgroundJob(f"job-{len(self._journal.history.jobs) + 1}", command, worker, capture)
        capture.start_spool()
        worker.label.purpose = job.name
        self._jobs[job.name] = job
        self._nursery.start_soon(self._drain, job)
        self._journal.append(JobChanged(job.name, is_running=True))
        self.changed.unpark_all()
        return job

    def find(self, name: str) -> BackgroundJob:
        if name not in self._jobs:
            raise ToolError(f"No job is called {name!r}. Known jobs: {', '.join(self._jobs) or 'none'}.")
        return self._jobs[name]

    async def stop(self, job: BackgroundJob) -> None:
        self._stopped.add(job.name)
        await job.worker.end()

    async def _drain(self, job: BackgroundJob) -> None:
        ending = "has ended"
        with contextlib.suppress(ToolError):  # A worker that dies has ended its job too.
            while isinstance(report := await collect(job.worker, job.capture, _BYTES_PER_S), Exited):
                ending = f"has ended (exit code {report.code})"
                if not report.leftovers:
                    break
        job.capture.feed(b"", final=True)
        await job.worker.end()
        with contextlib.suppress(UserError):  # The turn that next needs the disk reports that it is full.
            self._journal.append(JobChanged(job.name, is_running=False))
        if job.name not in self._stopped:
            self._tell_model(f"Background job {job.name} {ending}. Its output is in {job.capture.spool}.")
            self.news.append(f"Background job {job.name} {ending}: {one_line(job.command)[:200]}")
        self.changed.unpark_all()


async def collect(worker: Worker, capture: Capture, bytes_per_s: int | None = None) -> Exited | Drained:
    """Capture output until something else happens. Safe to cancel and call again."""
    while isinstance(report := await worker.receive(Output, Exited, Drained), Output):
        capture.feed(report.data)
        if bytes_per_s:
            await trio.sleep(len(report.data) / bytes_per_s)
    return report
