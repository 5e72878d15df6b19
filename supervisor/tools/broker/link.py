"""The supervisor's end of a command's link. Nothing that arrives on it is trusted."""

import contextlib
import os
import re
import select
import socket
from collections.abc import Awaitable, Callable

import trio
from msgspec.structs import replace

from ....protocol import wire
from ....protocol.brokers import MAX_DESCRIPTORS, SHIMS, Brokering, BrokerRequest
from ....protocol.jobs import RunProgram
from ...errors import ToolError, plain_nursery
from ...processes.profile import Profile
from ...processes.worker import Worker
from ..base import ToolContext

_MAX_PACKET_BYTES = 8192
_MAX_PENDING = 96  # Each holds descriptors.


class Descriptors:
    """Those of one request. A pipe does not end until each copy is closed, so close them once passed on."""

    def __init__(self, numbers: list[int]) -> None:
        self.numbers = numbers

    def take(self) -> int:
        """The first, which is then the caller's."""
        return self.numbers.pop(0)

    def take_socket(self) -> trio.socket.SocketType:
        first, *_ = self.numbers
        taken = trio.socket.from_stdlib_socket(socket.socket(fileno=first))
        self.take()
        return taken

    def close(self) -> None:
        while self.numbers:
            os.close(self.numbers.pop())


Handler = Callable[[BrokerRequest, Descriptors], Awaitable[None]]


class Link:
    def __init__(self, ours: socket.socket, worker: Worker) -> None:
        self._socket, self._worker = ours, worker

    @classmethod
    async def start(cls, worker: Worker, job: RunProgram, brokering: Brokering, *descriptors: int) -> "Link":
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, contextlib.ExitStack() as undo:
            undo.enter_context(ours).setblocking(False)
            await worker.send(replace(job, brokering=brokering), [theirs.fileno(), *descriptors])
            undo.pop_all()
        return cls(ours, worker)

    @property
    def is_open(self) -> bool:
        if self._socket.fileno() < 0:
            return False
        poller = select.poll()
        poller.register(self._socket, select.POLLHUP)
        return not poller.poll(0)

    def close(self) -> None:
        self._socket.close()

    async def serve(self, handle: Handler) -> None:
        """Until the command has ended. What is still being done for it then is cancelled."""

        async def serve_one(request: BrokerRequest, descriptors: Descriptors) -> None:
            try:
                await handle(request, descriptors)
            except (
                OSError,
                ValueError,
                ToolError,
            ):  # Its sender finds its socket closed, which is a refusal.
                pass
            finally:
                descriptors.close()
                room.release()

        room = trio.Semaphore(_MAX_PENDING)
        with self._socket:
            async with plain_nursery() as nursery:
                while received := await self._receive():
                    nursery.start_soon(serve_one, *received)
                    await self._wait_for_room(room)
                nursery.cancel_scope.cancel()

    async def _wait_for_room(self, room: trio.Semaphore) -> None:
        while self.is_open or room.value:
            with trio.move_on_after(0.1):
                await room.acquire()
                return

    async def _receive(self) -> tuple[BrokerRequest, Descriptors] | None:
        await trio.lowlevel.wait_readable(self._socket)
        descriptors, decoder = Descriptors([]), wire.Decoder[BrokerRequest](BrokerRequest)
        with contextlib.suppress(OSError, wire.FrameError):
            data, descriptors.numbers, _, _ = socket.recv_fds(
                self._socket, _MAX_PACKET_BYTES, MAX_DESCRIPTORS
            )
            if not data:
                return None
            decoder.feed(data)
            if request := decoder.take():
                return request, descriptors
        descriptors.close()
        await self._worker.end()
        return None


async def brokering_for(call: ToolContext, profile: Profile) -> Brokering:
    support, backend = call.executor.sandbox.brokers, await call.executor.backend()
    has_shims = any(overlay.path == SHIMS for overlay in profile.overlays)
    if not (backend and profile.is_brokered):
        # With the machine's network come its abstract sockets, such as the X server's.
        shares_network = bool(backend and backend.has_mounts and profile.has_network)
        return Brokering(
            has_shims, closes_abstract_sockets=shares_network and support.can_close_abstract_sockets
        )
    # With the user's own proxy in the variables, a program would dial that, and not name its host.
    has_own_proxy = any(re.fullmatch(r"(?i)(https?|all)_proxy", name) for name in call.executor.env)
    has_proxy = has_own_proxy or not (backend.has_mounts and support.can_intercept)
    return Brokering(
        has_shims, "namespace" if backend.has_mounts else "landlock", support.can_intercept, has_proxy
    )
