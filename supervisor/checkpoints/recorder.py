"""Recording checkpoints, through the checkpoint worker.

Jobs run one after another in tasks of the session. So Esc never cuts a scan short, and the scan after a call
goes on while the model thinks.
"""

import contextlib
import functools
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import msgspec
import trio

from ...protocol import checkpoints as jobs
from ...protocol.diffs import FilePatch, Patches
from ...protocol.events import Activity, Notice
from ...protocol.jobs import Changed, Report
from ...protocol.system.disk_reserve import disk_reserve
from ..errors import ToolError, UserError, describe
from ..frontend import Emit
from ..permissions.gate import Gate
from ..processes.pool import WorkerPool
from ..processes.profile import Access, Profile
from ..processes.worker import DiskFullError, Worker, WorkerError
from ..settings.project import SETTINGS_FOLDERS, WORKTREES_FOLDER
from ..settings.schema import Settings
from ..storage.folder_identity import project_name
from ..workspace.paths import Workspace
from .coverage import described

T = TypeVar("T")


class _Pending(Generic[T]):
    def __init__(self) -> None:
        self.settled = trio.Event()
        self.outcome: T | Exception = UserError("The session has ended.")

    async def result(self) -> T:
        await self.settled.wait()
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.outcome


class _SerialQueue:
    """Work that is done in order, and goes on when whoever asked for it is cancelled."""

    def __init__(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        self._latest: _Pending[Any] | None = None

    def add(self, work: Callable[[], Awaitable[T]]) -> _Pending[T]:
        earlier, pending = self._latest, _Pending[T]()
        self._latest = pending
        self._nursery.start_soon(_run, earlier, work, pending)
        return pending


async def _run(earlier: _Pending[Any] | None, work: Callable[[], Awaitable[T]], pending: _Pending[T]) -> None:
    try:
        if earlier:
            await earlier.settled.wait()
        pending.outcome = await work()
    except Exception as error:  # It belongs to whoever waits for the result.
        pending.outcome = error
    finally:
        pending.settled.set()


R = TypeVar("R", bound=Report)
_ReportChanges = Callable[[jobs.Counted], Awaitable[None]]

_JOB_S = 600
_UNNOTICED_S, _CLOSING_S = 0.5, 2


class Site(Protocol):
    @property
    def settings(self) -> Settings: ...

    @property
    def workspace(self) -> Workspace: ...


class BackgroundWork(Protocol):
    def activity(self) -> object:
        """It changes when a job writes to a file or ends, and is false when none is running."""
        ...


class Recording(msgspec.Struct):
    """One call's checkpoint."""

    unsaved: tuple[jobs.Uncovered, ...] = ()  # What undo could not bring back.
    changes: int | None = None  # Known once the jobs have settled, unless one failed.


class Checkpoints:
    def __init__(
        self, home: Path, root: Path, gate: Gate, workers: WorkerPool, nursery: trio.Nursery, emit: Emit
    ) -> None:
        self._root, self._store = root, home / "checkpoints" / project_name(root)
        self._gate, self._workers, self._queue, self._emit = gate, workers, _SerialQueue(nursery), emit
        self._worker: tuple[Worker, Profile | None] | None = None
        self._last_end: _Pending[None] | None = None
        self._followed: dict[
            BackgroundWork, tuple[str, object]
        ] = {}  # With a job's subject and the activity.
        self._latest: tuple[Site, jobs.Origin] | None = None
        self._is_idle = False
        # Ids of the calls that left a job, whose git is running, and whose git has run since the last scan.
        self._with_jobs: set[str] = set()
        self._running_git: list[str] = []
        self._ran_git: set[str] = set()
        self._of_this_turn: list[int] = []
        self._waiting_calls = 0  # After Esc the saving goes on, but unseen.
        self.contested: set[Path] = set()  # Unsaved paths that a command has failed to change.
        self.wants_filling = False

    def begin_turn(self) -> None:
        """Files may have changed since the last, so the store is worth filling while the model thinks."""
        self._catch_up()
        self.wants_filling, self._is_idle, self._of_this_turn = True, False, []

    def end_turn(self) -> None:
        self._catch_up()
        self._is_idle = True

    def follow(self, background: BackgroundWork, subject: str, call_id: str) -> None:
        """What its jobs change between calls is recorded too."""
        self._followed[background] = subject, background.activity()
        self._with_jobs.add(call_id)

    @contextlib.contextmanager
    def running_git(self, call_id: str) -> Iterator[None]:
        """The broker's git is no process of the job that called it, yet its changes are that job's."""
        self._running_git.append(call_id)
        self._ran_git.add(call_id)
        try:
            yield
        finally:
            self._running_git.remove(call_id)

    def end_worker(self) -> None:
        """For a long pause. The next one takes over from the store."""

        async def end() -> None:
            if self._worker and self._is_idle:
                await self._worker[0].end()

        self._queue.add(end)

    async def close(self) -> None:
        if self._followed:
            self._catch_up()
            with trio.move_on_after(_CLOSING_S, shield=True):
                await self.settle()

    def fill(self, site: Site) -> None:
        self.wants_filling = False
        self._catch_up()
        self._queue.add(lambda: self._ask(site, jobs.Fill, jobs.Noted, Access()))

    @contextlib.asynccontextmanager
    async def recording(
        self,
        site: Site,
        origin: jobs.Origin,
        paths: Sequence[Path],
        named: Sequence[Path] = (),
        report: _ReportChanges | None = None,
    ) -> AsyncIterator[Recording]:
        """Of these paths, or without any, of the whole workspace. `report` is told later what has changed."""
        recording = Recording()
        origin = msgspec.structs.replace(origin, folders=tuple(map(os.fsencode, site.workspace.folders)))
        job = functools.partial(
            jobs.Begin, origin, tuple(map(os.fsencode, paths)), time.time(), tuple(map(os.fsencode, named))
        )
        self._catch_up()
        self._latest = site, origin
        begun = self._queue.add(lambda: self._note(site, job, Access()))
        has_run = False
        try:
            recording.unsaved = await self._wait_for_start(site, begun)
            has_run = True
            yield recording
        finally:
            ended = self._queue.add(functools.partial(self._end, site, begun, recording, time.time(), report))
            self._followed = {one: (subject, one.activity()) for one, (subject, _) in self._followed.items()}
            self._ran_git = set(self._running_git)
            if has_run:
                self._last_end = ended

    async def settle(self) -> None:
        """Wait until every call that has run is recorded."""
        if self._last_end:
            await self._last_end.settled.wait()

    async def count_turn(self, site: Site) -> jobs.Counted | None:
        """What the turn has changed, with its helpers and jobs. None if nothing, or if that is not known."""
        await self.settle()
        if not (ids := self._of_this_turn):
            return None
        return await self._queue.add(lambda: self._count(site, ids)).result()

    def hint_of_a_parent(self) -> str:
        """A sentence with a leading space, or nothing."""
        parents = (
            folder for folder in self._root.parents if self._store.with_name(project_name(folder)).is_dir()
        )
        has_worktrees = (self._root / WORKTREES_FOLDER).is_dir()
        otherwise = " For a worktree session's work, add --worktree NAME." * has_worktrees
        return next(
            (f" Work that was started in {folder} is undone from there." for folder in parents), otherwise
        )

    async def browse(self, site: Site, *, before_reversing: bool = False) -> jobs.CheckpointList:
        """Before reversing, a worker that has to be started is one that can do that too."""
        if not self._store.is_dir():
            return jobs.CheckpointList((), 0)
        self._catch_up()
        access = _for_reversing(site) if before_reversing and not self._worker else None
        return await self._for_the_user(site, jobs.Browse, jobs.CheckpointList, access)

    async def compare(self, site: Site, ids: Sequence[int]) -> Changed:
        return await self._for_the_user(site, functools.partial(jobs.Compare, tuple(ids)), Changed, None)

    async def patches(
        self, site: Site, ids: tuple[int, ...], later_ids: tuple[int, ...], below: Path | None
    ) -> tuple[FilePatch, ...]:
        job = functools.partial(jobs.ReadPatches, ids, later_ids, os.fsencode(below or ""))
        return (await self._for_the_user(site, job, Patches, None)).patches

    async def reverse(self, site: Site, origin: jobs.Origin, dry_run: bool, **choices: Any) -> jobs.Reversal:
        """Not while a call is being recorded."""
        job = functools.partial(jobs.Reverse, origin, dry_run, **choices)
        return await self._for_the_user(site, job, jobs.Reversal, _for_reversing(site))

    async def _count(self, site: Site, ids: Sequence[int]) -> jobs.Counted | None:
        try:
            counted = await self._ask(site, functools.partial(jobs.Count, tuple(ids)), jobs.Counted, None)
        except (ToolError, OSError):  # It is only for show, and the next call reports the fault.
            return None
        return counted if counted.files else None

    async def _wait_for_start(self, site: Site, begun: _Pending[jobs.Noted]) -> tuple[jobs.Uncovered, ...]:
        with trio.move_on_after(_UNNOTICED_S):
            await begun.settled.wait()
        if not begun.settled.is_set():
            await self._emit(Activity("saving a checkpoint"))
        self._waiting_calls += 1
        try:
            return (await begun.result()).uncovered
        except DiskFullError as error:
            raise UserError(
                f"The call was not run: its checkpoint cannot be saved in {self._store}: {error}. "
                "Free some space, then go on with `bosun continue`."
            ) from None
        except (ToolError, OSError) as error:
            await self._emit(Notice(self._cannot_be_undone(error)))
            return (jobs.Uncovered(bytes(site.workspace.root), "failed"),)
        finally:
            self._waiting_calls -= 1

    def _catch_up(self) -> None:
        """The record joins the latest turn that has one."""

        async def work() -> None:
            with contextlib.suppress(
                ToolError, OSError
            ):  # The next call meets the same fault, and reports it.
                noted = await self._note(site, job, Access())
                of_its_turn.extend(filter(None, [noted.id]))

        if not (self._followed and self._latest):
            return
        (site, latest), earlier, of_its_turn = self._latest, self._followed, self._of_this_turn
        now = {one: (subject, one.activity()) for one, (subject, _) in earlier.items()}
        self._followed = {one: its for one, its in now.items() if its[1]}
        subject = f"in the background: {[*now.values()][-1][0]}"
        origin = msgspec.structs.replace(latest, kind="command", subject=subject, at=time.time())
        have_run_git, self._ran_git = bool(self._ran_git & self._with_jobs), set(self._running_git)
        job = functools.partial(jobs.CatchUp, origin, now != earlier, self._is_idle, have_run_git)
        self._last_end = self._queue.add(work)

    async def _end(
        self,
        site: Site,
        begun: _Pending[jobs.Noted],
        recording: Recording,
        ended_at: float,
        report: _ReportChanges | None,
    ) -> None:
        try:
            if isinstance(begun.outcome, Exception):
                return
            job = functools.partial(jobs.End, ended_at)
            noted = await self._note(site, job, None)
            recording.changes = noted.changes
            self._of_this_turn.extend(filter(None, [noted.id]))
            if noted.uncovered:
                await self._emit(
                    Notice(f"Undo cannot bring back {described(noted.uncovered, site.workspace)}.")
                )
            if report and noted.changes and noted.id and (counted := await self._count(site, [noted.id])):
                await report(counted)
        except (ToolError, OSError) as error:
            await self._emit(Notice(self._cannot_be_undone(error)))

    def _cannot_be_undone(self, error: Exception) -> str:
        return f"A checkpoint in {self._store} has failed: {_reason(error)}. Undo may not cover this call."

    async def _for_the_user(
        self, site: Site, job: Callable[..., jobs.CheckpointsJob], expected: type[R], access: Access | None
    ) -> R:
        try:
            return await self._queue.add(lambda: self._ask(site, job, expected, access)).result()
        except ToolError as error:
            raise UserError(f"Cannot use the checkpoints in {self._store}: {_reason(error)}.") from None

    async def _note(
        self, site: Site, job: Callable[..., jobs.CheckpointsJob], access: Access | None
    ) -> jobs.Noted:
        """A new worker can take over from a lost one, since all that it needs is in the store."""
        disk_reserve.release_if_full()
        try:
            return await self._ask(site, job, jobs.Noted, access)
        except WorkerError:
            return await self._ask(site, job, jobs.Noted, access)

    async def _ask(
        self, site: Site, job: Callable[..., jobs.CheckpointsJob], expected: type[R], access: Access | None
    ) -> R:
        """Without an access, the worker that is there is kept: it may be in the middle of a recording."""
        worker = await self._worker_for(site, access)
        folders, backend = (
            site.workspace.folders,
            await self._gate.sandbox.backend(site.settings, site.workspace),
        )
        # Other sessions work in those worktrees, and an undo here must not take back what they did.
        skipped = [*self._gate.credentials.stores, *(folder / WORKTREES_FOLDER for folder in folders)]
        whole = job(
            store=os.fsencode(self._store),
            folders=tuple(map(os.fsencode, folders)),
            skipped=tuple(map(os.fsencode, skipped)),
            repositories=tuple(
                jobs.GitDirs(bytes(one.common_dir), bytes(one.git_dir), bool(backend and backend.has_mounts))
                for one in self._gate.sandbox.visibility.repositories(site.workspace)
            ),
        )
        try:
            with trio.move_on_after(_JOB_S) as limit:
                await worker.send(whole)
                while isinstance(report := await worker.receive(expected, jobs.Saving), jobs.Saving):
                    limit.deadline = trio.current_time() + _JOB_S
                    if self._waiting_calls:
                        await self._emit(Activity(f"saving a checkpoint: {report.files:,} files"))
                return report
            raise WorkerError("checkpoints", f"gave no answer in {_JOB_S} s")
        except WorkerError:
            await worker.end()
            raise

    async def _worker_for(self, site: Site, access: Access | None) -> Worker:
        if access is None and self._worker and self._worker[0].is_alive:
            return self._worker[0]
        for folder in (self._store.parent, self._store):
            folder.mkdir(mode=0o700, exist_ok=True)
        self._gate.credentials.scan()
        # The other stores say what other sessions have done meanwhile.
        access = msgspec.structs.replace(
            access or Access(), store=self._store, opened=(str(self._store.parent),)
        )
        profile = await self._gate.sandbox.profile(access, site.settings, site.workspace)
        if profile and access.writes:
            repositories = self._gate.sandbox.visibility.repositories(site.workspace)
            profile = profile.with_rights({str(one.common_dir): "write" for one in repositories})
        if self._worker and (self._worker[1] != profile or not self._worker[0].is_alive):
            await self._worker[0].end()
            self._worker = None
        self._worker = self._worker or (self._workers.start("checkpoints", profile), profile)
        return self._worker[0]


def _for_reversing(site: Site) -> Access:
    guarded = tuple(one / name for one in site.workspace.folders for name in (*SETTINGS_FOLDERS, ".git"))
    return Access(writes=True, approved_writes=guarded)


def _reason(error: Exception) -> str:
    if isinstance(error, WorkerError):
        return "its worker was lost"
    return (describe(error) if isinstance(error, OSError) else str(error)).removesuffix(".")
