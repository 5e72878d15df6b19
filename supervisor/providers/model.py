"""The model client: streams a request over a pooled connection, with retries and fallbacks."""

import importlib
import json
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from typing import Any

import httpx
import msgspec
import trio
from msgspec.structs import replace

from ...protocol.conversation import MAX_REPLY_CHARS, Assistant, ToolCall, Usage, images_in
from ...protocol.events import Delta, Retrying
from ...protocol.text import valid_text
from ..settings.presets import PRESETS, WireName
from . import fallbacks, http
from .base import Endpoint, ModelRequest, StreamDecoder, Wire
from .errors import ModelError, ProviderError
from .http import can_carry_key, make_client
from .images import map_images, newest_images, rejected_images
from .normalize import normalize_messages, opaque_fingerprints
from .quirks import quirks_of
from .retries import Retries, asked_wait_s

_MODULES: dict[WireName, str] = {
    "anthropic": ".anthropic",
    "responses": ".responses",
    "chat": ".chat",
    "ollama": ".ollama",
}
_TOO_LONG = f"The reply is over the limit of {MAX_REPLY_CHARS:,} characters."
_DRAIN_S = 0.2
_MAX_ADAPTATIONS = 8
_REFUSED = "The picture is left out: the server has refused it."
_SERVER_FAULTS = (500, 502, 504)
_REASONS = {"busy": "is busy", "loading": "is loading the model", "cut": "broke off its reply"}


OnRetry = Callable[[Retrying], Awaitable[None]]


async def _ignore(_: object) -> None:
    pass


class StreamListener(msgspec.Struct, frozen=True):
    sent: Callable[[], None] = lambda: None  # The time until the reply is free for other work.
    delta: Callable[[Delta], Awaitable[None]] = _ignore
    retrying: OnRetry = _ignore  # The deltas so far are void.
    # An attempt used tokens and gave no reply: what the server reported, and the characters that it wrote.
    cut: Callable[[Usage, int], None] = lambda usage, chars: None


_NO_LISTENER = StreamListener()


class _Attempt(msgspec.Struct):
    """How far one sending of a request got."""

    decoder: StreamDecoder
    is_sent: bool = False
    has_begun: bool = False
    shown_chars: int = 0

    @property
    def chars(self) -> int:
        return self.shown_chars + self.decoder.call_chars

    def is_billed(self, error: ProviderError) -> bool:
        """A request that the server turns away costs nothing."""
        was_at_work = {"cut": self.has_begun, "silent": self.is_sent}.get(error.kind, False)
        return was_at_work or self.chars > 0 or self.decoder.usage != Usage()


def wire_named(name: WireName) -> Wire:
    return importlib.import_module(_MODULES[name], __package__).WIRE


def _wire_at(endpoint: Endpoint) -> tuple[WireName, Wire]:
    if not (preset := PRESETS[endpoint.provider]).is_cloud:
        return preset.wire, wire_named(preset.wire)
    from .clouds import as_cloud_serves_it, wire_at_cloud

    name = wire_at_cloud(endpoint)
    return name, as_cloud_serves_it(wire_named(name), name, endpoint.provider)


def open_model(endpoint: Endpoint, *, first_byte_s: float, idle_s: float, max_retries: int | None) -> "Model":
    if endpoint.has_key and not can_carry_key(endpoint.base_url):
        raise ModelError(
            "key",
            f"A key is sent only over HTTPS or to this machine, and {endpoint.server} is neither. "
            "Use an https address or a tunnel (ssh -L).",
        )
    return Model(endpoint, make_client(endpoint.base_url), first_byte_s, idle_s, max_retries)


class Model:
    def __init__(
        self,
        endpoint: Endpoint,
        client: httpx.AsyncClient,
        first_byte_s: float,
        idle_s: float,
        max_retries: int | None,
    ) -> None:
        self.endpoint, self.client = endpoint, client
        self.wire_name, self.wire = _wire_at(endpoint)
        self._first_byte_s, self._idle_s, self.max_retries = first_byte_s, idle_s, max_retries
        self._quirks = quirks_of(endpoint, self.wire_name)
        self._stale: set[int] = set()
        self._has_answered = False
        self.refused_images: set[str] = set()
        self.takes_no_images = False  # As a refusal has shown.

    async def aclose(self) -> None:
        await self.client.aclose()

    async def with_key(self) -> Endpoint:
        """The endpoint, with the key that its command has printed if it has one."""
        command = self.endpoint.key_command
        return replace(self.endpoint, key=await command.key()) if command else self.endpoint

    def headers(self, keyed: Endpoint, betas: Sequence[str] = ()) -> dict[str, str]:
        headers = self.wire.headers(keyed) | dict(keyed.headers)
        if betas:
            headers["anthropic-beta"] = ",".join(filter(None, (headers.get("anthropic-beta"), *betas)))
        return headers

    @property
    def adds_tools(self) -> bool:
        """Whether a tool can join within the conversation, which keeps the cache."""
        return self._quirks.adds_tools

    async def ask(self, request: ModelRequest, listener: StreamListener = _NO_LISTENER) -> Assistant:
        """Raises `ModelError`."""
        retries, adaptations = Retries(self.max_retries, self.endpoint.base_url), 0
        first, was_renewed = request, False
        while True:
            keyed = await self.with_key()
            body, attempt = self._body(request), _Attempt(self.wire.decoder())
            try:
                reply = await self._stream(keyed, body, attempt, listener)
                if first.added != request.added:  # So they were what the server refused.
                    self._quirks = replace(self._quirks, adds_tools=False)
                return self._stamped(reply)
            except ProviderError as caught:
                error = caught
            except BaseException:
                if attempt.is_sent:
                    listener.cut(attempt.decoder.usage, attempt.chars)
                raise
            if error.kind == "bad_call":
                return self._stamped(replace(_rejected_call(error), usage=attempt.decoder.usage))
            if attempt.is_billed(error):
                listener.cut(attempt.decoder.usage, attempt.chars)
            if was_renewed := expire_key(keyed, error) and not was_renewed:
                continue
            if adaptations < _MAX_ADAPTATIONS and (adapted := self._adapt_request(request, body, error)):
                request, adaptations = adapted, adaptations + 1
                if not error.headers:  # It came inside a stream, and some of that may have been shown.
                    await self.wait(0.0, error, listener.retrying)
            elif (wait_s := retries.wait_s(error)) is None:
                raise error.explained(keyed, asked_wait_s(error))
            else:
                await self.wait(wait_s, error, listener.retrying)

    async def wait(self, seconds: float, error: ProviderError, retrying: OnRetry) -> None:
        has_failed = error.kind == "busy" and error.status in _SERVER_FAULTS
        fault = "failed" if has_failed else _REASONS.get(error.kind, "did not answer")
        words = error.words(self.endpoint)[:160]
        await retrying(Retrying(f"{self.endpoint.server} {fault} ({words})", seconds))
        await trio.sleep(seconds)

    def _body(self, request: ModelRequest) -> dict[str, Any]:
        messages = list(normalize_messages(request.messages, self.endpoint.origin, self._stale))
        if refused := self.refused_images:
            messages = [
                map_images(m, lambda one: _REFUSED if one.digest in refused else one) for m in messages
            ]
        request = replace(request, messages=messages, added=request.added if self.adds_tools else {})
        body = self.wire.body(self.endpoint, request, self._quirks)
        return fallbacks.without_fields(body, self._quirks.refused)

    def _stamped(self, reply: Assistant) -> Assistant:
        return replace(reply, origin=self.endpoint.origin, at=time.time())

    def _adapt_request(
        self, request: ModelRequest, body: dict[str, Any], error: ProviderError
    ) -> ModelRequest | None:
        """The request to send in place of a refused one. What holds for later requests is remembered."""
        if room := fallbacks.room_for_output(body, error):
            return replace(request, tuning=replace(request.tuning, max_tokens=room))
        if fallbacks.refuses_old_thinking(error):
            fresh = opaque_fingerprints(request.messages) - self._stale
            self._stale |= fresh
            return request if fresh else None
        if self.wire_name == "chat" and fallbacks.asks_for_responses(error):
            self.wire_name, self.wire = "responses", wire_named("responses")
            return request
        if self._drop_images(request, error):
            return request
        quirks = fallbacks.adapt_quirks(self._quirks, body, error)
        if (
            request.added
            and self.adds_tools
            and fallbacks.may_refuse_added_tools(self.endpoint, error, quirks)
        ):
            return replace(request, added={})
        self._quirks = quirks or self._quirks
        return request if quirks else None

    def _drop_images(self, request: ModelRequest, error: ProviderError) -> bool:
        """The newest first, since the others were taken before."""
        if not (which := rejected_images(error, self.endpoint.model)):
            return False
        everything = [one for message in request.messages for one in images_in(message)]
        for group in (newest_images(request.messages) * (which == "these"), everything):
            if fresh := {one.digest for one in group} - self.refused_images:
                self.refused_images |= fresh
                self.takes_no_images |= which == "all"
                return True
        return False

    async def _stream(
        self, keyed: Endpoint, body: dict[str, Any], attempt: _Attempt, listener: StreamListener
    ) -> Assistant:
        steps: set[str] = set()

        async def trace(step: str, _: object) -> None:
            steps.add(step)
            if step.endswith("send_request_body.complete"):
                attempt.is_sent = True
                listener.sent()

        url, decoder = self.wire.url(self.endpoint), attempt.decoder
        sending = self.client.stream(
            "POST",
            url,
            content=msgspec.json.encode(body),
            headers={"content-type": "application/json", **self.headers(keyed, self.wire.betas(body))},
            extensions={"trace": trace},
        )
        try:
            with trio.move_on_after(self._first_byte_s) as limit:
                async with sending as response, aclosing(http.payloads(response, self.wire)) as payloads:
                    self._has_answered = True
                    async for payload in payloads:
                        attempt.has_begun = True
                        limit.deadline = math.inf  # A slow front end is not a silent server.
                        for delta in decoder.feed(payload):
                            attempt.shown_chars += len(delta.text)
                            if attempt.shown_chars > MAX_REPLY_CHARS:
                                raise ProviderError("malformed", _TOO_LONG)
                            await listener.delta(delta)
                        # Reading to the end keeps the connection, but is not worth a long wait.
                        limit.relative_deadline = _DRAIN_S if decoder.is_done else self._idle_s
                return decoder.finish()
        except http.TRANSPORT_ERRORS as error:
            if http.was_stale_connection(steps):
                return await self._stream(keyed, body, attempt, listener)
            if not decoder.is_done:
                raise http.connection_error(error, url, has_answered=self._has_answered) from None
        if decoder.is_done:
            return decoder.finish()
        if attempt.has_begun:
            overdue = f"The reply was silent for {self._idle_s:g} s (idle_timeout_secs)."
        else:
            overdue = f"No reply began within {self._first_byte_s:g} s (first_byte_timeout_secs)."
        # A server that is too slow for the prompt will be as slow the next time.
        raise ProviderError("silent", overdue, may_retry=attempt.has_begun)


def expire_key(keyed: Endpoint, error: ProviderError) -> bool:
    """Whether a command can give another. Some clouds answer an expired token with 403."""
    if not keyed.key_command or error.kind not in ("key", "forbidden"):
        return False
    keyed.key_command.expire(keyed.key)
    return True


def _rejected_call(error: ProviderError) -> Assistant:
    """It is the model's mistake, not the server's. As a reply, it is mended or the model is told of it."""
    try:
        written = json.loads(error.fields.get("failed_generation", ""))
    except (ValueError, TypeError, RecursionError):
        written = None
    match written:
        case {"name": str(name), "arguments": dict(arguments)}:
            return Assistant((ToolCall("", valid_text(name), json.dumps(arguments)),))
        case _:
            return Assistant(())
