"""The connection to one MCP server: keeps it open, and relays requests to it."""

import contextlib
import math
import os
import signal
import threading
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import mcp
import trio
from mcp import types
from pydantic import FileUrl, ValidationError

from ...protocol import __version__
from ...protocol.mcp import (
    AskServer,
    Connect,
    Connecting,
    Elicited,
    Lost,
    Progressed,
    ServerAnswered,
    Withdrawn,
)
from ...protocol.wire import FrameError
from ..runtime import Pipe
from .elicitation import Elicitations
from .repair import repair_result
from .requests import ENDS_THE_CONNECTION, answer, list_capabilities, progress_text
from .transports import Mode, Transport, current_request, describe_loss, is_refusal

_SHUTDOWN_S = 0.5
_CHANGES = (types.ToolListChangedNotification, types.PromptListChangedNotification)


async def serve_connection(job: Connect, pipe: Pipe) -> Lost:
    pipe.send(Connecting())
    transport = Transport(job.target, pipe)
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(transport.read_stderr)
            await _Connection(job, pipe, transport).serve()
            nursery.cancel_scope.cancel()
    except Exception as error:  # The process boundary. The SDK raises whatever its transport does.
        return describe_loss(error, transport)
    return Lost("it was closed")


class _Connection:
    def __init__(self, job: Connect, pipe: Pipe, transport: Transport) -> None:
        self._job, self._pipe, self._transport = job, pipe, transport
        self._is_ready = False
        self._open: dict[int, trio.CancelScope] = {}
        self._is_stale = False
        self._listing = trio.Lock()
        self._changed = trio.Event()
        self._elicitations = Elicitations(pipe)
        self._probed_at = math.inf  # While the server owes a sign of life.

    async def serve(self) -> None:
        *first, last = self._transport.modes
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._report_lateness)
            nursery.start_soon(self._transport.watch_memory)
            for mode in (*first, last):
                try:
                    await self._serve(mode)
                    break
                except Exception as error:
                    if self._is_ready or mode == last or not is_refusal(error):
                        raise
            nursery.cancel_scope.cancel()

    async def _report_lateness(self) -> None:
        await trio.sleep(self._job.seconds)
        if not self._is_ready:
            self._pipe.send(
                self._transport.lost(f"it was not ready in {self._job.seconds:g} s (connect_secs)")
            )

    async def _serve(self, mode: Mode) -> None:
        async with self._connected(mode) as client, trio.open_nursery() as nursery:
            self._pipe.send(await list_capabilities(client))
            self._is_ready = True
            nursery.start_soon(self._take_requests, client, nursery)
            nursery.start_soon(self._follow_changes, client)
            nursery.start_soon(self._subscribe, client)
            nursery.start_soon(self._transport.watch)
            with trio.open_signal_receiver(signal.SIGTERM) as signals:
                await anext(signals)
            # A server may save its state when its input closes. The second signal ends what is left.
            threading.Timer(_SHUTDOWN_S, os.kill, (os.getpid(), signal.SIGTERM)).start()
            nursery.cancel_scope.cancel()

    @contextlib.asynccontextmanager
    async def _connected(self, mode: Mode) -> AsyncIterator[mcp.Client]:
        async def roots(context: Any) -> types.ListRootsResult:
            root = Path(os.fsdecode(self._job.root))
            return types.ListRootsResult(roots=[types.Root(uri=FileUrl(root.as_uri()))])

        async def on_message(message: object) -> None:
            if isinstance(message, _CHANGES):
                self._note_a_change()

        async with mcp.Client(
            self._transport.streams(),
            client_info=types.Implementation(name="bosun", version=__version__),
            list_roots_callback=roots,
            elicitation_callback=self._elicitations.ask,
            message_handler=on_message,
            validate_tool_results=False,  # By then the call has had its effects.
            cache=None,
            mode=mode,
            middleware=[repair_result],
        ) as client:
            yield client

    async def _take_requests(self, client: mcp.Client, nursery: trio.Nursery) -> None:
        while True:
            for job in self._pipe.arrived():
                if isinstance(job, AskServer):
                    self._open[job.id] = trio.CancelScope()
                    nursery.start_soon(self._answer, job, client)
                elif isinstance(job, Withdrawn) and job.id in self._open:
                    self._open[job.id].cancel()
                    nursery.start_soon(self._probe, client)
                elif isinstance(job, Elicited):
                    self._elicitations.deliver(job)
            await trio.lowlevel.wait_readable(self._pipe.fileno())

    async def _probe(self, client: mcp.Client) -> None:
        """Tells a slow call from a server that hangs. Any answer will do, and ping has left the protocol."""
        if self._probed_at == math.inf:
            self._probed_at = trio.current_time()
            with contextlib.suppress(mcp.MCPError, ValidationError, RuntimeError):
                await client.list_tools()
            self._probed_at = math.inf

    async def _answer(self, job: AskServer, client: mcp.Client) -> None:
        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            self._probed_at = math.inf
            self._pipe.send(Progressed(job.id, progress_text(progress, total, message)))

        if self._transport.has_exited or trio.current_time() - self._probed_at > self._job.hang_s:
            self._transport.turned_away[job.id] = True  # It is never sent, so it can go to a new connection.
            self._pipe.send(self._transport.lost("it has exited, or stopped answering"))
            return
        with self._open[job.id]:
            token = current_request.set(job.id)
            answered = await answer(job, client, on_progress)
            current_request.reset(token)
            self._probed_at = math.inf
            if answered.is_error and self._transport.turned_away.get(job.id):
                raise mcp.ConnectionClosedError(0, "")
            await self._refresh(client)  # The model's next request has the tools that this call has added.
            try:
                self._pipe.send(answered)
            except FrameError as error:
                self._pipe.send(ServerAnswered(job.id, f"The answer is too large: {error}.", is_error=True))
        del self._open[job.id]
        self._transport.turned_away.pop(job.id, None)

    def _note_a_change(self) -> None:
        self._is_stale = True
        self._changed.set()

    async def _follow_changes(self, client: mcp.Client) -> None:
        while True:
            await self._changed.wait()
            self._changed = trio.Event()
            await self._refresh(client)

    async def _refresh(self, client: mcp.Client) -> None:
        async with self._listing:
            if self._is_stale:
                self._is_stale = False
                # If that fails, the earlier lists stay, and the call that waits for it is still answered.
                with trio.move_on_after(self._job.seconds / 3) as patience:
                    try:
                        self._pipe.send(await list_capabilities(client))
                    except trio.Cancelled:
                        if not patience.cancel_called:
                            self._note_a_change()
                        raise
                    except (mcp.MCPError, ValidationError) as error:
                        if isinstance(error, ENDS_THE_CONNECTION):
                            raise

    async def _subscribe(self, client: mcp.Client) -> None:
        """Since the protocol of 2026, a server tells of changes only when it is asked to."""
        with contextlib.suppress(Exception):  # An older one, or one that declines.
            async with client.listen(tools_list_changed=True, prompts_list_changed=True) as changes:
                async for _ in changes:
                    self._note_a_change()
