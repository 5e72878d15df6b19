"""The HTTP client for providers: streaming a response within bounds, and classifying connection errors."""

import ssl
from collections.abc import AsyncGenerator, Set
from contextlib import aclosing
from urllib.parse import urlsplit

import httpx
import httpx_sse

from ...protocol import __version__
from ...protocol.system.network import is_loopback, proxy_for, tls_context
from ..errors import UserError
from . import errors
from .base import Wire
from .decoding import is_object
from .errors import ProviderError
from .pacing import paced

_CONNECT_S = 15.0
_KEEP_ALIVE_S = 90.0  # Long enough to outlast most commands, so that the next step needs no handshake.


def make_client(base_url: str) -> httpx.AsyncClient:
    """Reading has no timeout here: callers know how long their answer may take."""
    proxy = proxy_for(base_url)
    try:
        transport = httpx.AsyncHTTPTransport(
            verify=tls_context(base_url),
            proxy=proxy,
            limits=httpx.Limits(max_connections=None, keepalive_expiry=_KEEP_ALIVE_S),
        )
    except (ValueError, ImportError, httpx.InvalidURL):
        raise UserError(
            "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY cannot be used. Give it as "
            f"http://host:port, or add {urlsplit(base_url).hostname} to NO_PROXY."
        ) from None
    return httpx.AsyncClient(
        transport=transport,
        timeout=httpx.Timeout(None, connect=_CONNECT_S),
        headers={"user-agent": f"bosun/{__version__}"},
        trust_env=False,
        follow_redirects=False,  # httpx would carry x-api-key, and the conversation, to the other host.
    )


def can_carry_key(url: str) -> bool:
    return urlsplit(url).scheme == "https" or is_loopback(url)


MAX_REPLY_BYTES = 64 * 2**20
_MAX_ERROR_BYTES = 64 * 2**10
TRANSPORT_ERRORS = (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError)


async def payloads(response: httpx.Response, wire: Wire) -> AsyncGenerator[str, None]:
    """The data of each event, or each line."""
    content_type = response.headers.get("content-type", "")
    if not response.is_success or "html" in content_type:
        raise await error_from_response(response)
    if wire.framing == "lines":
        # Not httpx's lines, which also end at the U+2028 inside a JSON string.
        line = bytearray()
        async with aclosing(paced(_chunks(response, MAX_REPLY_BYTES))) as chunks:
            async for data in chunks:
                *endings, rest = data.split(b"\n")
                for ending in endings:
                    yield (line + ending).decode(errors="replace")
                    line.clear()
                line += rest
        if is_object(last := line.decode(errors="replace")):  # Otherwise the stream was cut within it.
            yield last
    elif "text/event-stream" in content_type:
        # The event parser buffers a line until it ends, which a broken server's never does.
        async with aclosing(paced(_chunks(response, MAX_REPLY_BYTES))) as chunks:
            bounded = httpx.Response(200, headers={"content-type": "text/event-stream"}, content=chunks)
            async with aclosing(httpx_sse.EventSource(bounded).aiter_sse()) as events:
                async for event in events:
                    yield event.data
    else:
        yield (await read_body(response, MAX_REPLY_BYTES)).decode(errors="replace")


async def read_body(response: httpx.Response, max_bytes: int) -> bytes:
    return b"".join([data async for data in _chunks(response, max_bytes)])


async def error_from_response(response: httpx.Response) -> ProviderError:
    body = b""
    try:
        async for data in _chunks(response, _MAX_ERROR_BYTES):
            body += data
    except (ProviderError, httpx.HTTPError):
        pass  # The status says enough.
    return errors.from_response(response.status_code, response.headers, body)


def was_stale_connection(steps: Set[str]) -> bool:
    """Whether a request that failed after these traced steps had gone down a kept connection, unanswered.

    llama.cpp closes one after each stream without saying so. That is no failure to show or to count, and
    sending again must end, since each time there is one connection less.
    """
    is_new, is_answered = "connection.connect_tcp.started", "http11.receive_response_headers.complete"
    return "http11.send_request_headers.started" in steps and steps.isdisjoint((is_new, is_answered))


def connection_error(error: Exception, url: str, *, has_answered: bool) -> ProviderError:
    """A server that has answered before is probably restarting; one that never has is probably not there."""
    cause: BaseException = error
    while not isinstance(cause, ssl.SSLError) and (deeper := _cause_of(cause)):
        cause = deeper
    detail = str(error) or str(cause) or type(error).__name__
    if isinstance(error, httpx.ConnectError | ssl.SSLError) and isinstance(cause, ssl.SSLError):
        return ProviderError(
            "certificate", str(cause), may_retry=has_answered and isinstance(cause, ssl.SSLEOFError)
        )
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return ProviderError("proxy" if proxy_for(url) else "unreachable", detail, may_retry=has_answered)
    if isinstance(error, httpx.InvalidURL | httpx.UnsupportedProtocol):
        return ProviderError("malformed", detail)
    return ProviderError("cut", "the connection closed" if detail.startswith("peer closed") else detail)


def _cause_of(error: BaseException) -> BaseException | None:
    return error.__cause__ or error.__context__


async def _chunks(response: httpx.Response, max_bytes: int) -> AsyncGenerator[bytes, None]:
    size = 0
    async for data in response.aiter_bytes():
        yield data[: max_bytes - size]
        if (size := size + len(data)) > max_bytes:
            raise _too_large(max_bytes)


def _too_large(max_bytes: int) -> ProviderError:
    return ProviderError("malformed", f"The reply is over the limit of {max_bytes:,} bytes.")
