"""One model behind one pooled connection: sends a request, streams the reply, and keeps the time limits."""

import math
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing

import httpx
import httpx_sse
import msgspec
import trio

from ...protocol.conversation import Assistant
from ...protocol.events import Delta
from . import failures
from .base import Endpoint, ModelRequest, Wire
from .failures import ProviderError

MAX_REPLY_BYTES = 64 * 2**20
_DRAIN_S = 0.2
_MAX_ERROR_BYTES = 64 * 2**10


class Listener(msgspec.Struct, frozen=True):
    sent: Callable[[], None]  # The request has left, and the time until the reply is free for other work.
    delta: Callable[[Delta], Awaitable[None]]


class Model(msgspec.Struct, frozen=True):
    endpoint: Endpoint
    wire: Wire
    client: httpx.AsyncClient
    first_byte_s: float
    idle_s: float

    async def ask(self, request: ModelRequest, listener: Listener) -> Assistant:
        try:
            reply = await self._stream(request, listener)
        except ProviderError as error:
            raise error.explained(self.endpoint) from None
        return msgspec.structs.replace(reply, origin=self.endpoint.origin, at=time.time())

    async def _stream(self, request: ModelRequest, listener: Listener) -> Assistant:
        async def trace(step: str, _: object) -> None:
            if step.endswith("send_request_body.complete"):
                listener.sent()

        exchange = self.client.stream(
            "POST",
            self.endpoint.url(self.wire.path),
            content=msgspec.json.encode(self.wire.body(self.endpoint, request)),
            headers={"content-type": "application/json", **self.wire.headers(self.endpoint.key)},
            extensions={"trace": trace},
        )
        decoder = self.wire.decoder()
        overdue = f"No reply began within {self.first_byte_s:g} s (first_byte_timeout_secs)."
        try:
            with trio.move_on_after(self.first_byte_s) as limit:
                async with exchange as response, aclosing(await _events(response)) as events:
                    async for event in events:
                        limit.deadline = math.inf  # A slow front end is not a silent server.
                        for delta in decoder.feed(event.data):
                            await listener.delta(delta)
                        overdue = f"The reply was silent for {self.idle_s:g} s (idle_timeout_secs)."
                        # Reading to the end keeps the connection, but a whole reply does not wait long for
                        # that.
                        limit.relative_deadline = _DRAIN_S if decoder.is_done else self.idle_s
                return decoder.finish()
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise ProviderError("unreachable", str(error)) from None
        except httpx.HTTPError as error:
            if not decoder.is_done:
                raise ProviderError("cut", str(error)) from None
        if not decoder.is_done:
            raise ProviderError("silent", overdue)
        return decoder.finish()


async def _events(response: httpx.Response) -> AsyncGenerator[httpx_sse.ServerSentEvent, None]:
    if not response.is_success or "text/event-stream" not in response.headers.get("content-type", ""):
        body = b""
        async for data in response.aiter_bytes():
            if len(body := body + data) > _MAX_ERROR_BYTES:
                break
        raise failures.from_response(response.status_code, body)
    assert isinstance(response.stream, httpx.AsyncByteStream)
    response.stream = _Bounded(response.stream)
    response.encoding = "utf-8"
    return httpx_sse.EventSource(response).aiter_sse()


class _Bounded(httpx.AsyncByteStream):
    """The event parser buffers a line until it ends, which a broken server's never does."""

    def __init__(self, stream: httpx.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for data in self._stream:
            if (size := size + len(data)) > MAX_REPLY_BYTES:
                raise ProviderError("malformed", f"The reply is over the limit of {MAX_REPLY_BYTES:,} bytes.")
            yield data

    async def aclose(self) -> None:
        await self._stream.aclose()
