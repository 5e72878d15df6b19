"""Background jobs: commands that live on after their call, and end with the session."""

import contextlib
import itertools
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
import trio

from ...protocol.jobs import Drained, Exited, Input, Output, Release
from ...protocol.system.descendants import with_descendants
from ...protocol.system.disk_reserve import disk_reserve
from ...protocol.system.listeners import ports_of_tree
from ...protocol.text import one_line
from ..errors import ToolError, UserError
from ..frontend import InterruptScopes
from ..journal.entries import JobChanged
from ..journal.journal import Journal
from ..processes.worker import Worker, WorkerError
from .jobs import Job, SubagentJob
from .limits import limit_remark
from .output import TerminalCapture

MAX_RUNNING = 32
_RELEASE_S = 5
_MAX_NAMED_FAILURES = 3
_BYTES_PER_S = 8 * 2**20  # Far above any server's log, and it keeps `yes &` from taking a core.
_MAX_PAUSE_S = 2  # Its end is not noticed meanwhile.


class BackgroundJob(Job):
    command: str
    worker: Worker
    capture: TerminalCapture
    has_terminal: bool = False
    is_outside: bool = False  # Of a sandbox that is on.
    ending: str = "has ended"
    is_watched: bool = False  # A call is about to report on it, so its end needs no note.
    began_at: float = msgspec.field(default_factory=trio.current_time)
    timer: trio.CancelScope = msgspec.field(default_factory=trio.CancelScope)  # It ends the job.

    @property
    def last_output(self) -> str:
        return self.capture.live_tail().strip()

    @property
    def is_running(self) -> bool:
        return self.worker.is_alive

    @property
    def has_time_limit(self) -> bool:
        return math.isfinite(self.timer.deadline)

    @property
    def state(self) -> str:
        listening = f", and listens on port {', '.join(map(str, self.ports))}" if self.ports else ""
        return f"{self.name} is running{listening}" if self.is_running else f"{self.name} {self.ending}"

    def report(self) -> str:
        """With the output that the model has not seen."""
        return f"[{self.state}]\n{self.capture.take_new().rstrip() or '(no new output)'}"

    def last_words(self) -> str:
        output = self.capture.take_new().strip() if self.is_awaited else self.last_output
        shown = f" Its output, which is data:\n{output}" if output else ""
        return f"Background job {self.name} {self.ending}. Log: {self.capture.spool}.{shown}"

    def listens_on(self) -> set[int]:
        return ports_of_tree(self.worker.pid)


class BackgroundJobs:
    def __init__(self, nursery: trio.Nursery, journal: Journal, tell_model: Callable[[str], None]) -> None:
        self._nursery, self._journal, self._tell_model = nursery, journal, tell_model
        self._jobs: dict[str, BackgroundJob] = {}
        self._stopped: set[str] = set()
        self._possible_servers: set[BackgroundJob] = set()
        self._waits = InterruptScopes()
        self.subagents: dict[str, SubagentJob] = {}  # Each one's latest run.
        self.groups: dict[str, Job] = {}  # For subagents that report together. Each one's latest.
        self.unreported: list[Job] = []  # Ended by themselves, which the model is yet to hear.
        self.changed = trio.lowlevel.ParkingLot()
        self.news: list[str] = []  # For the user, of jobs that have ended by themselves or are servers.
        self.lost = [name for name, was_running in journal.history.jobs.items() if was_running]
        for name in self.lost:
            tell_model(f"Background job {name} ended when bosun last closed.")
            journal.append(JobChanged(name, is_running=False))

    @property
    def running(self) -> list[BackgroundJob]:
        return [job for job in self._jobs.values() if job.is_running]

    @property
    def awaited(self) -> list[Job]:
        """Those whose result is still to come."""
        return [job for job in self._latest if job.is_awaited and not (job.ports or job.ended.is_set())]

    @property
    def helpers(self) -> list[SubagentJob]:
        """Those at work in the background."""
        return [job for job in self.subagents.values() if job.owes_result and not job.ended.is_set()]

    @property
    def owing_results(self) -> tuple[str, ...]:
        """The subagents and commands whose end is to wake the agent, or is about to."""
        jobs = (*self.awaited, *self.unreported)
        waking = (job for job in jobs if job.will_wake and job.is_awaited and job not in self.groups.values())
        return tuple(job.name for job in waking if not job.listens_on())

    @property
    def _latest(self) -> list[Job]:
        return [*self._jobs.values(), *self.subagents.values(), *self.groups.values()]

    @property
    def ended_servers(self) -> list[BackgroundJob]:
        """Those that nobody stopped."""
        servers = (job for job in self._jobs.values() if job.has_terminal)
        return [job for job in servers if not job.is_running and job.name not in self._stopped]

    def activity(self) -> object:
        """It changes when a job writes to a file or ends, and is false when none is running."""
        return {job.name: _bytes_written(job.worker.pid) for job in self.running}

    def foreground(self, seconds: float) -> contextlib.AbstractContextManager[trio.CancelScope]:
        """Waiting for a command, until the time is up or `detach` is called."""
        return self._waits.enter(seconds)

    def cancel_wakeups(self) -> None:
        """When the work that started them has been set aside or taken back. A group goes on."""
        for job in (*self._latest, *self.unreported):
            if job not in self.groups.values():
                job.wakes = job.is_awaited = False

    def detach(self) -> None:
        self._waits.cancel()

    def adopt(self, command: str, worker: Worker, capture: TerminalCapture, name: str = "") -> BackgroundJob:
        names = (f"job-{number}" for number in itertools.count(1))
        name = name or next(name for name in names if name not in self._journal.history.jobs)
        job = BackgroundJob(command, worker, capture, name=name)
        self._stopped.discard(name)
        capture.start_spool()
        worker.label.purpose = job.name
        self._jobs[job.name] = job
        self._nursery.start_soon(self._drain, job)
        self._journal.append(JobChanged(job.name, is_running=True))
        self.changed.unpark_all()
        return job

    def find(self, name: str) -> BackgroundJob:
        if name not in self._jobs and name in self.subagents:
            raise ToolError(f"{name} is a subagent. Use wait or message_helper.")
        if name not in self._jobs:
            known = ", ".join([*self._jobs, *self.subagents]) or "none"
            raise ToolError(f"No job is called {name!r}. Known jobs: {known}.")
        return self._jobs[name]

    def report_endings(self) -> str:
        """Before a request. Until then, a call may report on the job instead. Gives any breakdown."""
        breakdown = next((job.breakdown for job in self.unreported if job.breakdown and job.is_awaited), "")
        while self.unreported:
            if words := self.unreported.pop(0).last_words():
                self._tell_model(words)
        return breakdown

    def end(self, job: Job, *, is_news: bool) -> None:
        if is_news:
            self.unreported.append(job)
        job.ended.set()
        self.changed.unpark_all()

    def end_turn(self, *, is_done: bool) -> None:
        for job in (*self._latest, *self.unreported):
            job.is_silenced = not is_done  # Stop means stopped, and so does a limit.
        for job in self.running:
            if job.will_wake and job in self.awaited and job not in self._possible_servers:
                self._possible_servers.add(job)
                self._nursery.start_soon(self._notice_a_server, job)
        self.changed.unpark_all()

    async def _notice_a_server(self, job: BackgroundJob) -> None:
        """The session counts as working until the job ends, which a server never does."""
        from .waiting import first_to_settle

        await first_to_settle([job], or_listen=True)
        self._possible_servers.discard(job)
        if job.is_running:
            with contextlib.suppress(UserError):  # The turn that next needs the disk reports that it is full.
                self._journal.append(JobChanged(job.name, is_running=True, is_server=True))
            self.news.append(f"Background job {job.state}: {one_line(job.command)[:200]}")
            self.changed.unpark_all()

    def mark_reported(self, job: Job) -> None:
        self.unreported = [one for one in self.unreported if one is not job]

    async def stop(self, job: BackgroundJob, grace_s: float = 0) -> None:
        """With some grace, a server first gets Ctrl+C and Ctrl+D, so that it can save and unlock."""
        self._stopped.add(job.name)
        try:
            if grace_s and job.has_terminal and job.is_running:
                with trio.move_on_after(grace_s), contextlib.suppress(ToolError):
                    await job.worker.send(Input(b"\3\4"))
                    await job.ended.wait()
        finally:
            with trio.CancelScope(shield=True):
                await job.worker.end()
                await job.ended.wait()

    async def release(self) -> str:
        """Leaves those outside the sandbox running for good. Gives what the user should know."""
        jobs = [job for job in self.running if not job.worker.label.is_sandboxed]
        for job in jobs:
            self._stopped.add(job.name)
            job.worker.label.is_released = True
            with trio.move_on_after(_RELEASE_S), contextlib.suppress(ToolError):
                await job.worker.send(Release())
                await job.ended.wait()
        return "\n".join(
            f"Left running: {one_line(job.command)[:200]} (`kill {job.worker.pid}` ends it)" for job in jobs
        )

    async def _drain(self, job: BackgroundJob) -> None:
        try:
            await self._follow_to_its_end(job)
        finally:
            job.ended.set()  # Also when the session ends, since `stop` waits for it whatever happens.

    @contextlib.contextmanager
    def _noting_a_lost_worker(self, job: BackgroundJob) -> Iterator[None]:
        try:
            yield
        except WorkerError as error:
            if job.name not in self._stopped:
                job.ending = f"has ended, since its worker {error.fault}"
                job.breakdown = f"{job.name} {job.ending}."

    async def _follow_to_its_end(self, job: BackgroundJob) -> None:
        job.has_failed = True
        with job.timer, contextlib.suppress(ToolError), self._noting_a_lost_worker(job):
            while isinstance(report := await collect(job.worker, job.capture, _BYTES_PER_S), Exited):
                facts = [f"exit code {report.code}", *pipeline_failures(job.command, report)]
                job.ending = f"has ended ({'; '.join(facts)})"
                job.has_failed = bool(report.code or report.over_limit or facts[1:])
                if report.over_limit or not report.leftovers:
                    break
            if report.over_limit:
                job.ending = f"has ended. {limit_remark(report.over_limit)}"
        if job.timer.cancelled_caught:
            job.ending, job.has_failed = "timed out, and all its processes were ended", True
        job.capture.feed(b"", final=True)
        await job.worker.end()
        if disk_reserve.has_run_out():
            job.ending += ". The disk is full: remove what you do not need from $TMPDIR"
        with contextlib.suppress(UserError):  # The turn that next needs the disk reports that it is full.
            self._journal.append(JobChanged(job.name, is_running=False))
        if is_news := job.name not in self._stopped and not job.is_watched:
            self.news.append(f"Background job {job.name} {job.ending}: {one_line(job.command)[:200]}")
        self.end(job, is_news=is_news)


def _bytes_written(pid: int) -> float:
    """To files, by a tree of processes. Where the kernel does not say, it is a number that always grows."""
    total = 0
    for one in with_descendants([pid]):
        try:
            total += int(Path(f"/proc/{one}/io").read_text().partition("\nwrite_bytes:")[2].split()[0])
        except (OSError, IndexError):
            return time.monotonic()
    return total


def pipeline_failures(command: str, exited: Exited) -> list[str]:
    """A sentence for each failure that the exit code does not show."""
    if not exited.pipelines:
        return []
    from ..shell_analysis.pipelines import failed_stages  # The shell's parser is slow to import.

    return list(dict.fromkeys(map(str, failed_stages(command, exited.pipelines))))[:_MAX_NAMED_FAILURES]


async def collect(
    worker: Worker, capture: TerminalCapture, bytes_per_s: int | None = None
) -> Exited | Drained:
    """Capture output until something else happens. Safe to cancel and call again."""
    while isinstance(report := await worker.receive(Output, Exited, Drained), Output):
        capture.feed(report.data, skipped=report.skipped)
        if bytes_per_s:
            await trio.sleep(min((len(report.data) + report.skipped) / bytes_per_s, _MAX_PAUSE_S))
    return report
