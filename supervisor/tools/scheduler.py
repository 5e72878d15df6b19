"""The one path of every tool call: parse, attempt, bound, journal, event."""

import contextlib
import itertools
import os
from collections.abc import Awaitable, Callable, Sequence

import msgspec
import trio

from ...protocol.conversation import CallStatus, ToolCall, ToolResult
from ...protocol.events import CallDenied, CallFinished, CallStarted
from ...protocol.images import Picture
from ...protocol.text import valid_text
from ..agent.state import Session
from ..agent.status import show_pictures
from ..context.images import tell_if_unseen
from ..conversation.turn import Turn
from ..errors import InvalidCallError, RefusedError, ToolError
from ..journal.entries import UserRan
from ..journal.images import save_picture
from ..permissions.types import Effects
from ..skills.types import Traced
from ..workspace.paths import Paths
from .base import Tool, ToolContext
from .builtin.mcp import McpCall
from .parsing import parse_call
from .pipeline import Attempt
from .registry import require_permitted
from .replay import ended_event, started_event

_MAX_AT_ONCE = 8
_LAST_WORDS_S = 1.0
_NOT_RUN = "Not run: the turn was stopped."
_INTERRUPTED = "[Interrupted before it ended. The call may have had some of its effects.]"


class _Parsed(msgspec.Struct, frozen=True):
    written: ToolCall
    tool: Tool | ToolError
    remark: str | None = None  # Set, if only to nothing, for a call that bosun makes by itself.

    @property
    def is_unasked(self) -> bool:
        return self.remark is not None

    def started(self, call: ToolContext) -> CallStarted:
        event = started_event(self.written, self.tool, call.side)
        return (
            msgspec.structs.replace(event, subject=f"{event.subject} ({self.remark})")
            if self.remark
            else event
        )

    def valid_tool(self) -> Tool:
        if isinstance(self.tool, ToolError):
            raise self.tool
        return self.tool

    @property
    def name(self) -> str:
        return self.tool.own_name() if isinstance(self.tool, Tool) else self.written.name


class Dispatcher:
    """Lives for the calls of one reply."""

    def __init__(
        self, session: Session, tally: Turn, before_a_change: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        self._session, self._tally, self._before_a_change = session, tally, before_a_change
        self._limiter = trio.CapacityLimiter(_MAX_AT_ONCE)
        self._ends_turn = False
        self._count = 1

    async def run(self, calls: Sequence[ToolCall]) -> bool:
        """Neighbours that only read run together, the others in order. True if a call ends the turn."""
        self._tally.unrun_call, self._count = None, len(calls)
        waiting = {call.id: _parse(call, self._session) for call in calls}

        async def take(parsed: _Parsed) -> None:
            # Helpers have a limit of their own.
            async with contextlib.nullcontext() if self._foreseen(parsed).role else self._limiter:
                await self._answer(waiting.pop(parsed.written.id))

        try:
            for together, group in itertools.groupby(list(waiting.values()), self._only_reads):
                neighbours = list(group)
                if together and len(neighbours) > 1:
                    async with trio.open_nursery() as nursery:
                        for parsed in neighbours:
                            nursery.start_soon(take, parsed)
                            await trio.lowlevel.checkpoint()  # Otherwise trio may start them backwards.
                else:
                    for parsed in neighbours:
                        await take(parsed)
        except* trio.Cancelled:
            for call_id in waiting:
                self._session.journal.append(ToolResult(call_id, _NOT_RUN, "interrupted"))
            raise
        return self._ends_turn

    async def run_unasked(self, tool: Tool, remark: str = "") -> ToolResult:
        """It stays out of the conversation: some providers refuse a call that their model has not signed."""
        return await self._answer(_Parsed(ToolCall(f"own_{os.urandom(6).hex()}", "", ""), tool, remark))

    def _only_reads(self, parsed: _Parsed) -> bool:
        effects = self._foreseen(parsed)
        return effects.only_reads and not effects.changes_session

    def _foreseen(self, parsed: _Parsed) -> Effects:
        try:
            return parsed.valid_tool().effects(Paths(self._session.workspace))
        except ToolError:
            return Effects(changes_session=True)

    async def _answer(self, parsed: _Parsed) -> ToolResult:
        session = self._session
        call = ToolContext(
            parsed.written.id,
            session,
            Paths(session.workspace),
            self._count,
            tally=self._tally,
            is_unasked=parsed.is_unasked,
            before_a_change=self._before_a_change,
        )
        status: CallStatus
        pictures: tuple[Picture, ...] = ()
        try:
            status, text = await self._attempt(parsed, call)
            pictures = tuple(save_picture(session.journal.folder, one) for one in call.pictures)
        except RefusedError as error:
            status, text = "denied", str(error)
        except InvalidCallError as error:
            status, text = "invalid", str(error)
            if not parsed.is_unasked:
                self._tally.unrun_call = f"{parsed.name}: {error}"
        except ToolError as error:
            status, text = "failed", str(error)
        except trio.Cancelled:
            printed = call.output.text() if call.output else ""
            text = f"{printed}\n{_INTERRUPTED}".lstrip() if call.has_begun else _NOT_RUN
            with trio.move_on_after(_LAST_WORDS_S, shield=True):
                await self._report(
                    parsed,
                    call,
                    ToolResult(call.id, text, "interrupted", trio.current_time() - call.began, call.side),
                )
            raise
        seconds = trio.current_time() - call.began
        result = ToolResult(
            call.id, _bounded(text, call), status, seconds, call.side, call.quotes_user, call.job, pictures
        )
        await self._report(parsed, call, result)
        if call.pictures:
            await show_pictures(session, call.pictures)
            await tell_if_unseen(session, "that picture")
        if call.conclusion:
            await self._session.publish(call.conclusion)
        return result

    async def _attempt(self, parsed: _Parsed, call: ToolContext) -> tuple[CallStatus, str]:
        if self._tally.halt:
            await self._session.emit(parsed.started(call))
            return "interrupted", _NOT_RUN
        attempt = None
        try:
            attempt = Attempt(parsed.valid_tool(), call)
            passage = await attempt.judge()
        finally:
            shown = msgspec.structs.replace(parsed, tool=attempt.tool) if attempt else parsed
            with trio.move_on_after(_LAST_WORDS_S, shield=True):
                await self._session.emit(shown.started(call))
        result = await attempt.carry_out(passage)
        if result.ends_turn:
            self._ends_turn, self._tally.answer = True, result.text
        return "failed" if result.failed else "ok", result.text

    async def _report(self, parsed: _Parsed, call: ToolContext, result: ToolResult) -> None:
        event = ended_event(parsed.name, result)
        outcome = f"{result.status}. {result.content if result.status == 'denied' else call.verdict}"
        subject = parsed.tool.subject() if isinstance(parsed.tool, Tool) else ""
        self._session.trace(Traced("tool", f"{parsed.name} {subject[:200]}", outcome[:400], result.seconds))
        if parsed.is_unasked:
            finished = CallFinished(call.id, parsed.name, result.content, result.is_error, result.seconds)
            self._session.journal.append(UserRan(parsed.started(call), finished))
        else:
            self._session.journal.append(result)
            self._tally.denials += [event] if isinstance(event, CallDenied) else []
        await self._session.emit(event)


def _parse(call: ToolCall, session: Session) -> _Parsed:
    try:
        tool = parse_call(call)
        if not isinstance(tool, McpCall):  # Its name is not settled until its server has connected.
            require_permitted(session, tool.own_name())
        return _Parsed(call, tool.completed(session))
    except (InvalidCallError, RefusedError) as error:
        return _Parsed(call, error)


def _bounded(text: str, call: ToolContext) -> str:
    data = valid_text(text).encode()
    if len(data) <= call.max_bytes:
        return data.decode()
    capture = call.new_capture(call.max_bytes)
    capture.feed(data, final=True)
    return capture.text()
