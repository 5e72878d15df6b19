"""MCP transports (stdio, HTTP and SSE), and explaining why a connection was lost."""

import contextlib
import os
import re
from collections.abc import AsyncIterator
from contextvars import ContextVar
from typing import Any, Literal

import httpx2
import mcp
import psutil
import trio
from mcp.client.oauth import AuthorizationRequiredError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from ...protocol.mcp import Address, Lost, Program
from ...protocol.system.descendants import children
from ...protocol.text import valid_text
from ...protocol.wire import MAX_FRAME_BYTES
from ..runtime import Pipe
from .headers import headers_for
from .http import http_client, root_cause
from .oauth import auth_for

Mode = Literal["auto", "legacy"]

# The id of the `AskServer` that a task works for. The SDK sends each HTTP request in its sender's context.
current_request = ContextVar("current_request", default=0)

_UNKNOWN_SESSION = re.compile(rb"session|not initialized", re.IGNORECASE)
_MAX_STDERR_BYTES = 600
_WATCH_S = 1.0
_MAX_MEMORY_BYTES = 400 * 2**20


class Transport:
    def __init__(self, target: Program | Address, pipe: Pipe) -> None:
        self._target, self._pipe = target, pipe
        self._reader, self._writer = os.pipe()
        os.set_blocking(self._reader, False)
        self._stderr = b""
        self.status: int | None = None  # Of the latest refusal over HTTP.
        self.is_forgotten = False  # The server no longer knows our session.
        # For each open request: whether the server has turned it away in a way that a new connection cures.
        self.turned_away: dict[int, bool] = {}

    @property
    def modes(self) -> tuple[Mode, ...]:
        """To try in turn. A program on an older SDK exits at the newer protocol's first request."""
        if isinstance(self._target, Program):
            return ("legacy", "auto")
        return ("legacy",) if self._target.is_sse else ("auto",)

    def lost(self, reason: str) -> Lost:
        """With the end of what the server has written to stderr."""
        self._drain_stderr()
        words = self._stderr.decode(errors="replace").strip()
        return Lost(
            valid_text(reason.removesuffix(".") + (f". Its last words: {words}" if words else "")),
            not_taken=tuple(number for number, was in self.turned_away.items() if was),
        )

    @property
    def has_exited(self) -> bool:
        return isinstance(self._target, Program) and not children(os.getpid())

    def _drain_stderr(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._stderr = (self._stderr + os.read(self._reader, 2**16))[-_MAX_STDERR_BYTES:]

    async def read_stderr(self) -> None:
        while True:
            await trio.lowlevel.wait_readable(self._reader)
            self._drain_stderr()

    async def watch(self) -> None:
        """The SDK would notice an exit only at the next request."""
        while isinstance(self._target, Program):
            await trio.sleep(_WATCH_S)
            if self.has_exited:
                raise mcp.ConnectionClosedError(0, "")

    async def watch_memory(self) -> None:
        """The SDK buffers a program's line however long it gets."""
        while isinstance(self._target, Program):
            await trio.sleep(_WATCH_S)
            if psutil.Process().memory_info().rss > _MAX_MEMORY_BYTES:
                raise ValueError("it has sent too much in one message")

    @contextlib.asynccontextmanager
    async def streams(self) -> AsyncIterator[Any]:
        target = self._target
        async with contextlib.AsyncExitStack() as stack:
            if isinstance(target, Program):
                env = {os.fsdecode(name): os.fsdecode(value) for name, value in target.env.items()}
                program = mcp.StdioServerParameters(
                    command=target.argv[0],
                    args=list(target.argv[1:]),
                    env=env,
                    cwd=os.fsdecode(target.cwd),
                    encoding_error_handler="replace",
                )
                yield await stack.enter_async_context(
                    mcp.stdio_client(program, stack.enter_context(os.fdopen(os.dup(self._writer), "w")))
                )
                return
            headers = await headers_for(target, self._pipe, self._writer)
            is_given = any(name.lower() == "authorization" for name in headers)
            client = http_client(target.url, headers, None if is_given else auth_for(target, self._pipe))
            client.event_hooks["response"].append(self._note_status)
            if target.is_sse:
                streams = sse_client(
                    target.url,
                    httpx_client_factory=lambda *_, **__: client,
                    max_sse_event_size=MAX_FRAME_BYTES,
                )
            else:
                await stack.enter_async_context(client)
                streams = streamable_http_client(
                    target.url, http_client=client, max_sse_event_size=MAX_FRAME_BYTES
                )
            yield await stack.enter_async_context(streams)

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method != "POST":
            return
        self.status = None if response.is_success else response.status_code
        # The protocol says 404. Servers after the TypeScript SDK's example answer 400.
        self.is_forgotten = "mcp-session-id" in response.request.headers and (
            self.status == 404
            or (self.status == 400 and bool(_UNKNOWN_SESSION.search(await response.aread())))
        )
        has_helper = isinstance(self._target, Address) and self._target.headers_helper is not None
        is_curable = self.is_forgotten or (has_helper and self.status in (401, 403))
        if number := current_request.get():
            # A call can take several rounds, and none of them may have been accepted.
            self.turned_away[number] = is_curable and self.turned_away.get(number, True)


def is_refusal(error: BaseException) -> bool:
    cause = root_cause(error)
    return isinstance(cause, mcp.MCPError) and not isinstance(cause, mcp.ConnectionClosedError)


def describe_loss(error: BaseException, transport: Transport) -> Lost:
    match cause := root_cause(error):
        case AuthorizationRequiredError():
            return Lost("it asks you to sign in", needs_login=True)
        case _ if transport.is_forgotten:
            reason = "it no longer knows this session, and may have restarted"
        case _ if transport.status:
            reason = f"it answered HTTP {transport.status}"
        case mcp.ConnectionClosedError() | trio.BrokenResourceError():
            reason = "it has exited, or closed the connection"
        case OSError(filename=str(name), strerror=str(why)):
            return Lost(valid_text(f"{name} cannot be started: {why}"), unusable_path=os.fsencode(name))
        case httpx2.LocalProtocolError():  # Its message would quote the value.
            reason = "one of its headers cannot be sent"
        case httpx2.HTTPStatusError(response=response):  # Its message would quote the address.
            reason = f"it answered HTTP {response.status_code}"
        case httpx2.HTTPError():
            reason = f"it cannot be reached: {cause or type(cause).__name__}"
        case _:
            reason = str(cause)[:500] or type(cause).__name__
    return transport.lost(reason)
