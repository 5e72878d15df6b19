"""Streaming a reply to the front end, and tidying it into the form that is stored."""

import os
import time
from collections.abc import Awaitable, Callable

import msgspec
import trio

from ...protocol.conversation import Assistant, Text, Thinking, ToolCall
from ...protocol.events import Delta, Retrying, TextDelta, ThinkingDelta
from ..frontend import Frontend
from ..providers.decoding import is_object
from ..providers.normalize import PORTABLE_ID, portable_name
from ..providers.pacing import BATCH_S
from ..tool_names.builtin import is_tool
from ..tools.json_repair import loose_object

_MAX_BATCH_CHARS = 2**16
_LAST_WORDS_S = 0.2
_SETTLE_S = 1


class LiveReply:
    """Passes deltas on in batches, as waking a front end is dear. Keeps them in case the reply never ends."""

    def __init__(
        self, frontend: Frontend, nursery: trio.Nursery, settle: Callable[[], Awaitable[None]]
    ) -> None:
        """`settle` waits until the files that earlier calls changed are shown. They go above the reply."""
        self._settle = settle
        self._emit, self._redactor, self._nursery = frontend.emit, frontend.redactor, nursery
        self._sending, self._not_before = trio.StrictFIFOLock(), 0.0
        self._begin()

    async def show(self, delta: Delta) -> None:
        kind = type(delta)
        if kind is TextDelta and not self._pieces[kind]:
            with trio.move_on_after(_SETTLE_S):
                await self._settle()
        self._pieces[kind].append(delta.text)
        if kind is not self._held_kind:
            await self._send_held()
        was_empty = not self._held
        self._held_kind, self._held = kind, self._held + delta.text
        if trio.current_time() >= self._not_before or len(self._held) > _MAX_BATCH_CHARS:
            await self._send_held()
        elif was_empty and self._held:
            self._nursery.start_soon(self._send_when_due)

    async def start_over(self, retrying: Retrying) -> None:
        await self._send_held()
        self._begin()
        await self._emit(retrying)

    async def flush(self) -> None:
        await self._send_held()
        for kind, stream in self._streams.items():
            if text := stream.feed("", final=True):
                await self._emit(kind(text))

    async def break_off(self) -> None:
        """Nothing of it is shown after this."""
        with trio.move_on_after(_LAST_WORDS_S, shield=True):
            await self._send_held()
        self._held = ""

    def so_far(self) -> Assistant | None:
        thinking, text = ("".join(pieces) for pieces in self._pieces.values())
        parts = tuple(part for part in (Thinking(thinking), Text(text)) if part.text)
        return Assistant(parts, "interrupted", at=time.time()) if parts else None

    async def _send_when_due(self) -> None:
        await trio.sleep_until(self._not_before)
        await self._send_held()

    async def _send_held(self) -> None:
        if not self._held and not self._sending.locked():
            return
        async with self._sending:
            held, self._held = self._held, ""
            if held and (text := self._streams[self._held_kind].feed(held)):
                self._not_before = trio.current_time() + BATCH_S
                await self._emit(self._held_kind(text))

    def _begin(self) -> None:
        self._held_kind: type[Delta] = TextDelta
        self._held = ""
        self._streams = {kind: self._redactor.authored_stream() for kind in (ThinkingDelta, TextDelta)}
        self._pieces: dict[type[Delta], list[str]] = {ThinkingDelta: [], TextDelta: []}


def tidied(reply: Assistant, used_ids: set[str], *, may_be_written: bool) -> Assistant:
    """Some servers repeat ids or leave them out, and others refuse a history with such ids or odd names."""
    from .text_tool_calls import with_written_calls  # Not before the first request.

    parts = list((with_written_calls(reply, is_tool) if may_be_written else reply).parts)
    taken: set[str] = set()
    for position, part in enumerate(parts):
        if isinstance(part, ToolCall):
            is_usable = PORTABLE_ID.fullmatch(part.id) and part.id not in used_ids and part.id not in taken
            call_id = part.id if is_usable else f"call_{os.urandom(8).hex()}"
            name = portable_name(part.name.strip().removeprefix("functions."))
            parts[position] = msgspec.structs.replace(part, id=call_id, name=name, arguments=_mended(part))
            taken.add(call_id)
    return msgspec.structs.replace(reply, parts=tuple(parts))


def _mended(call: ToolCall) -> str:
    """Stored mended, so that the model's history shows it good examples."""
    if call.is_cut or is_object(call.arguments) or (arguments := loose_object(call.arguments)) is None:
        return call.arguments
    return msgspec.json.encode(arguments).decode()
