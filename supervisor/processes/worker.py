"""The supervisor's handle on one worker process. Nothing that a worker sends is trusted."""

import socket
from collections.abc import Mapping, Sequence
from typing import Literal, NoReturn, TypeVar

import trio
from msgspec.structs import replace

from ...protocol.channel import FrameChannel
from ...protocol.jobs import Exited, Failed, Job, Output, Report, RunProgram
from ...protocol.system.python import python_module
from ...protocol.wire import FrameError
from ..errors import BreakdownError, ToolError
from .cgroups import new_cgroup
from .profile import Launch
from .table import Label, ProcessTable, wait_for_exit

WorkerKind = Literal["shell", "files", "checkpoints", "subagent", "web", "browser", "mcp", "network"]
R = TypeVar("R", bound=Report)

MAIN = "main"  # The owner of what no subagent owns.

# Time for a worker to finish a write and end its own tree, before that is done for it.
_GRACE_S = 1.0


class WorkerError(BreakdownError):
    def __init__(self, kind: WorkerKind, fault: str) -> None:
        super().__init__(
            f"The {kind} worker {fault}, and its processes were ended. The call may have had some of its "
            "effects: check before repeating it. The next call gets a new worker."
        )
        self.fault = fault


class JobFailedError(ToolError):
    """The worker refused or failed the job in good order, and can take another."""


class DiskFullError(JobFailedError, BreakdownError):
    pass


class Worker:
    """Usable at once: a job waits in the pipe until the process has started."""

    def __init__(self, kind: WorkerKind, owner: str = MAIN) -> None:
        self.kind: WorkerKind = kind
        self.label = Label(owner, f"{kind} worker", is_sandboxed=False)
        ours, self._theirs = socket.socketpair()
        self._channel = FrameChannel[Report](ours, Report)
        self._life = trio.CancelScope()
        self._gone = trio.Event()
        self._fault, self.pid = "died", 0
        self._cgroup = new_cgroup() if kind == "shell" else None

    @property
    def is_alive(self) -> bool:
        return not self._life.cancel_called

    async def live(self, table: ProcessTable, env: Mapping[str, str], launch: Launch) -> None:
        """The task that owns the process. It returns once the process and all below it have ended."""
        descriptor = self._theirs.fileno()
        argv = [*launch.argv, *python_module(f"bosun.workers.{self.kind}"), str(descriptor)]
        if self._cgroup:
            argv = [*self._cgroup.entrance, *argv]
        self.label.is_sandboxed = bool(launch.argv)
        try:
            async with table.open(
                argv, self.label, pass_fds=[descriptor, *launch.descriptors], env=env, cwd="/"
            ) as process:
                self.pid = process.pid
                self._theirs.close()
                try:
                    with self._life:
                        await wait_for_exit(process)
                finally:
                    self._life.cancel()
                    with trio.move_on_after(0 if self.label.is_released else _GRACE_S, shield=True):
                        await self._channel.aclose()
                        await wait_for_exit(process)
        except OSError as error:
            self._fault = f"could not start ({error.strerror})"
        finally:
            self._life.cancel()
            self._theirs.close()
            if self._cgroup:
                self._cgroup.remove()
            self._gone.set()
            await trio.aclose_forcefully(self._channel)

    async def end(self) -> None:
        self._life.cancel()
        with trio.CancelScope(shield=True):  # A cancelled turn must still see its processes gone.
            await self._gone.wait()

    async def watch(self) -> NoReturn:
        """Raises once the process has ended, for a caller that is not reading its pipe meanwhile."""
        await self._gone.wait()
        raise WorkerError(self.kind, self._fault)

    async def send(self, job: Job, descriptors: Sequence[int] = ()) -> None:
        if self._cgroup and isinstance(job, RunProgram):
            job = replace(job, limits=self._cgroup.apply(job.limits))
        try:
            await self._channel.send(job, descriptors)
        except FrameError as error:
            raise JobFailedError(f"The call is too large: {error}. Do it in smaller parts.") from None
        except trio.BrokenResourceError:
            raise WorkerError(self.kind, self._fault) from None

    async def receive(self, *expected: type[R]) -> R:
        try:
            report = await self._channel.receive()
        except trio.EndOfChannel:
            raise WorkerError(self.kind, self._fault) from None
        except FrameError:
            raise WorkerError(self.kind, "sent garbage") from None
        if isinstance(report, Failed):
            raise (DiskFullError if report.is_disk_full else JobFailedError)(report.message)
        if not isinstance(report, expected):
            raise WorkerError(self.kind, "answered out of turn")
        return report

    async def read_until_exit(self, stdout: bytearray, stderr: bytearray, max_bytes: int) -> Exited:
        """Keeps the start of each stream of a program. The caller has that even after a timeout."""
        while isinstance(report := await self.receive(Output, Exited), Output):
            kept = stderr if report.is_stderr else stdout
            kept += report.data[: max_bytes - len(kept)]
        return report
