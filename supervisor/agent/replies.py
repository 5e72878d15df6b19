"""A reply on its way in: shown while it streams, then put into the form that is stored."""

import os
import time

import msgspec

from ...protocol.conversation import Assistant, Text, Thinking, ToolCall
from ...protocol.events import Delta, Retrying, TextDelta, ThinkingDelta
from ..providers.decoding import is_object
from ..providers.portable import PORTABLE_ID, portable_name
from ..session import Session
from ..tools.catalog import is_tool
from ..tools.mending import loose_object


class LiveReply:
    """Passes deltas on, and keeps them in case the reply never ends."""

    def __init__(self, session: Session) -> None:
        self._emit, self._redactor = session.emit, session.redactor
        self._begin()

    async def show(self, delta: Delta) -> None:
        kind = type(delta)
        self._pieces[kind].append(delta.text)
        if text := self._streams[kind].feed(delta.text):
            await self._emit(kind(text))

    async def start_over(self, retrying: Retrying) -> None:
        self._begin()
        await self._emit(retrying)

    async def flush(self) -> None:
        for kind, stream in self._streams.items():
            if text := stream.feed("", final=True):
                await self._emit(kind(text))

    def so_far(self) -> Assistant | None:
        thinking, text = ("".join(pieces) for pieces in self._pieces.values())
        parts = tuple(part for part in (Thinking(thinking), Text(text)) if part.text)
        return Assistant(parts, "interrupted", at=time.time()) if parts else None

    def _begin(self) -> None:
        self._streams = {kind: self._redactor.stream() for kind in (ThinkingDelta, TextDelta)}
        self._pieces: dict[type[Delta], list[str]] = {ThinkingDelta: [], TextDelta: []}


def tidied(reply: Assistant, used_ids: set[str], *, may_be_written: bool) -> Assistant:
    """Some servers repeat ids or leave them out, and others refuse a history with such ids or odd names."""
    from .written_calls import with_written_calls  # Not before the first request.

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
