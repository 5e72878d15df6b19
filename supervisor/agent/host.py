"""The loop's host for the main conversation: the supervisor itself."""

import os
import re
import time
from collections.abc import Sequence

import msgspec
import trio

from ...protocol.conversation import Assistant, Note, Text, Thinking, ToolCall, User
from ...protocol.events import Delta, ModelAsked, Reply, Retrying, Said, TextDelta, ThinkingDelta
from ...protocol.interaction import Queued
from ..composer.mentions import attachments
from ..errors import UserError
from ..providers.model import Listener
from ..session import Session
from ..status import publish_status
from ..tools.dispatch import Dispatcher
from .prompt import changed_circumstances, current_prefix
from .request import build_request
from .tally import Tally
from .warming import warm_up

# Generous, so that only a message that cannot possibly fit is refused.
_MAX_CHARS_PER_TOKEN = 6
_ECHO_S = 1.0
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_PORTABLE_NAME = re.compile(r"[^A-Za-z0-9_-]")


class SessionHost:
    """Lives for one turn."""

    def __init__(self, session: Session, tally: Tally) -> None:
        self._session, self._tally = session, tally
        self._dispatcher = Dispatcher(session, tally)

    async def admit(self, nudge: Note | None) -> None:
        session = self._session
        session.secrets.teach(session.redactor)
        waiting = session.inbox.take_all()
        prompts = [part.text for part in waiting if isinstance(part, Text)]
        try:
            attached = await attachments(session, prompts)
            parts = (*changed_circumstances(session), *([nudge] if nudge else []), *attached, *waiting)
            _check_fit(parts, session.settings.context_tokens)
            if parts:
                session.journal.append(User(parts, at=time.time()))
        except BaseException:
            session.inbox.put_back(waiting)  # The turn's end gives them back to the person.
            raise
        with trio.move_on_after(_ECHO_S, shield=True):
            for text in prompts:
                await session.emit(Said(text))
            if prompts:
                await session.emit(Queued(session.inbox.prompts))

    async def ask_model(self) -> Assistant:
        session = self._session
        request = build_request(await current_prefix(session), session.journal.history.messages)
        await session.emit(ModelAsked())
        live = _LiveReply(session)
        try:
            reply = await session.model.ask(request, Listener(self._use_the_wait, live.show, live.start_over))
        except BaseException:
            if partial := live.so_far():
                session.journal.append(partial)
            raise
        reply = _with_portable_calls(reply, session.journal.history.call_ids)
        session.journal.append(reply)
        self._tally.count_reply(reply)
        await live.flush()
        await session.emit(Reply(reply.text))
        await publish_status(session)
        return reply

    async def run_calls(self, calls: Sequence[ToolCall]) -> bool:
        return await self._dispatcher.run(calls)

    async def has_more_work(self) -> bool:
        return self._session.inbox.has_prompt

    def _use_the_wait(self) -> None:
        if self._session.workers.is_short:
            self._session.workers.is_short = False
            self._session.nursery.start_soon(warm_up, self._session)


def _check_fit(parts: Sequence[Text | Note], window: int | None) -> None:
    size = sum(len(part.text) for part in parts)
    if window and size > window * _MAX_CHARS_PER_TOKEN:
        raise UserError(
            f"The message has {size:,} characters, too many for a window of {window:,} tokens, and was "
            "not sent. Save it to a file and name that file instead."
        )


class _LiveReply:
    """Passes deltas on, and keeps them in case the reply never ends."""

    def __init__(self, session: Session) -> None:
        self._emit, self._redactor = session.emit, session.redactor
        self._clear()

    def _clear(self) -> None:
        self._streams = {kind: self._redactor.stream() for kind in (ThinkingDelta, TextDelta)}
        self._pieces: dict[type[Delta], list[str]] = {ThinkingDelta: [], TextDelta: []}

    async def start_over(self, retrying: Retrying) -> None:
        self._clear()
        await self._emit(retrying)

    async def show(self, delta: Delta) -> None:
        kind = type(delta)
        self._pieces[kind].append(delta.text)
        if text := self._streams[kind].feed(delta.text):
            await self._emit(kind(text))

    async def flush(self) -> None:
        for kind, stream in self._streams.items():
            if text := stream.feed("", final=True):
                await self._emit(kind(text))

    def so_far(self) -> Assistant | None:
        thinking, text = ("".join(pieces) for pieces in self._pieces.values())
        parts = tuple(part for part in (Thinking(thinking), Text(text)) if part.text)
        return Assistant(parts, "interrupted", at=time.time()) if parts else None


def _with_portable_calls(reply: Assistant, used_ids: set[str]) -> Assistant:
    """Some servers repeat ids or leave them out, and others refuse a history with such ids or odd names."""
    parts = list(reply.parts)
    taken: set[str] = set()
    for position, part in enumerate(parts):
        if isinstance(part, ToolCall):
            is_usable = _PORTABLE_ID.fullmatch(part.id) and part.id not in used_ids and part.id not in taken
            call_id = part.id if is_usable else f"call_{os.urandom(8).hex()}"
            name = _PORTABLE_NAME.sub("_", part.name.strip())[:64] or "unnamed"
            parts[position] = msgspec.structs.replace(part, id=call_id, name=name)
            taken.add(call_id)
    return msgspec.structs.replace(reply, parts=tuple(parts))
