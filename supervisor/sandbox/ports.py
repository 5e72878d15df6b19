"""The ports on which commands listen: forwarding them, and telling them from the machine's own."""

import contextlib
import math
from collections.abc import Iterator

import trio

from ...protocol.brokers import Accepted, Forwarded, ForwardPorts, ServeNamespace
from ...protocol.events import Notice
from ...protocol.system.descendants import with_descendants
from ...protocol.system.listeners import descriptors_of, is_forwarded, listeners
from ..errors import ToolError
from ..frontend import Emit
from ..processes.pool import WorkerPool
from ..processes.table import ProcessTable
from ..processes.worker import Worker
from .network import PrivateNetwork

_POLL_S, _ANSWER_S = 0.25, 10
_WORTH_SHOWING_S = 1.5  # A test's server is gone by then.


class Ports:
    """Those of one private network."""

    def __init__(self, network: PrivateNetwork, processes: ProcessTable, project: str) -> None:
        self.network, self._processes, self._project = network, processes, project
        self.forwarded: dict[int, int] = {}  # From a command's port to the machine's.
        self._show_at: dict[int, float] = {}
        self._worker: Worker | None = None
        self._is_serving = False
        self._serving = trio.Lock()
        self._is_ours: dict[int, bool] = {}  # By a listening socket's inode.
        self._commands, self._pause = 0, trio.CancelScope()
        self._wanted, self._next_update = trio.Event(), trio.Event()

    async def serve(self, workers: WorkerPool, emit: Emit) -> None:
        """Until it is cancelled, when another call can take over.

        It does nothing until a command has the private network.
        """
        async with self._serving:
            try:
                await self._keep_forwarding(workers, emit)
            finally:
                self._worker, self.forwarded = None, {}

    async def _keep_forwarding(self, workers: WorkerPool, emit: Emit) -> None:
        while True:
            with trio.move_on_after(_POLL_S if self._commands or self.forwarded else math.inf) as self._pause:
                await self._wanted.wait()
            update, self._wanted, self._next_update = self._next_update, trio.Event(), trio.Event()
            self.forwarded = await self._forward(workers)
            update.set()
            now = trio.current_time()
            self._show_at = {port: self._show_at.get(port, now + _WORTH_SHOWING_S) for port in self.forwarded}
            for port in [port for port, time in self._show_at.items() if time <= now]:
                self._show_at[port] = math.inf
                await emit(
                    Notice(f"A command listens on port {port}: http://localhost:{self.forwarded[port]}")
                )

    @contextlib.contextmanager
    def following_a_command(self) -> Iterator[None]:
        self._commands += 1
        self._pause.deadline = min(self._pause.deadline, trio.current_time() + _POLL_S)
        try:
            yield
        finally:
            self._commands -= 1

    async def prepare(self) -> None:
        """Before a command starts, since the worker is also its resolver."""
        if not (self._worker and self._worker.is_alive and self._is_serving):
            await self._update()

    async def end_worker(self) -> None:
        """For a long pause. `prepare` starts another."""
        if self._worker and not (self._commands or self.forwarded):
            await self._worker.end()

    async def on_the_machine(self, port: int) -> int:
        """Where `localhost` with this port leads, as a command sees it."""
        if self._commands:
            await self._update()
        return self.forwarded.get(port, port)

    def is_the_machines(self, port: int) -> bool:
        """Whether a program listens there that is no sandboxed command, and no port that is forwarded."""
        inodes = {one.inode for one in listeners() if one.port == port}
        if unknown := inodes - self._is_ours.keys():
            roots = [pid for pid, label in self._processes.labels.items() if label.is_sandboxed]
            pids = with_descendants([*roots, *([self._worker.pid] if self._worker else [])])
            ours = {descriptor for pid in pids for descriptor in descriptors_of(pid)}
            self._is_ours |= {inode: f"socket:[{inode}]" in ours for inode in unknown}
        return not all(self._is_ours[inode] for inode in inodes)

    def is_forwarded_for_the_project(self, port: int) -> bool:
        """By this session, or by any other in the project or in a worktree of it."""
        return is_forwarded(self._project, port)

    async def _update(self) -> None:
        self._wanted.set()
        await self._next_update.wait()

    async def _forward(self, workers: WorkerPool) -> dict[int, int]:
        with trio.move_on_after(_ANSWER_S), contextlib.suppress(ToolError):
            if not (self._worker and self._worker.is_alive):
                self._worker, self._is_serving = workers.start("network", None), False
                await self._worker.send(ServeNamespace(self._project), self.network.entrance().descriptors)
                await self._worker.receive(Accepted)
                self._is_serving = True
            await self._worker.send(ForwardPorts())
            return dict((await self._worker.receive(Forwarded)).ports)
        if self._worker:
            await self._worker.end()
        return {}
