"""Reporting a tool call: its start and its result, to the journal and to the front end."""

from typing import Any

import msgspec
import trio

from ...protocol.conversation import CallStatus, SandboxSide, ToolCall, ToolResult
from ...protocol.events import CallDenied, CallFinished, CallStarted
from ...protocol.text import valid_text
from ...protocol.tool_labels import tool_label
from ..context.images import warn_if_text_only
from ..conversation.trace import Traced
from ..errors import BreakdownError, InvalidCallError, RefusedError, ToolError
from ..journal.entries import UserRan
from ..journal.images import save_image
from .base import Result, Tool, ToolContext, UnfinishedCallError, UserRefusedError
from .parsing import arguments_as_written

LAST_WORDS_S = 1.0
NOT_RUN = "Not run: the turn was stopped."
_INTERRUPTED = "[Interrupted before it ended. The call may have had some of its effects.]"


class ParsedCall(msgspec.Struct, frozen=True):
    written: ToolCall
    tool: Tool | ToolError
    remark: str = ""  # On a call that bosun makes by itself. It goes first, where it is not cut off.

    def valid_tool(self) -> Tool:
        if isinstance(self.tool, ToolError):
            raise self.tool
        return self.tool

    @property
    def name(self) -> str:
        return self.tool.own_name() if isinstance(self.tool, Tool) else self.written.name


class CallReport:
    """Shows a call's start once, and then its one result, also if it is refused or interrupted."""

    def __init__(self, parsed: ParsedCall, call: ToolContext) -> None:
        self._parsed, self._call = parsed, call
        self._tool = parsed.tool
        self._side: SandboxSide | None = None
        self._reason = ""  # For the gate's verdict.
        self._began = trio.current_time()
        self._is_shown = self._has_run = self._may_write = False

    def about(self, tool: Tool) -> Tool:
        """Looking something up, or a hook, may change what is called."""
        self._tool = tool
        return tool

    def authorized(self, side: SandboxSide | None, reason: str) -> None:
        self._side, self._reason = side, reason

    def running(self, *, only_reads: bool = False) -> None:
        self._began, self._has_run, self._may_write = trio.current_time(), True, not only_reads

    async def show_start(self) -> None:
        if not self._is_shown:
            self._is_shown = True
            with trio.move_on_after(LAST_WORDS_S, shield=True):
                await self._call.frontend.emit(self._started(self._tool))

    async def finished(self, result: Result) -> ToolResult:
        conversation = self._call.conversation
        if result.breakdown:
            self._note_as_unrun(result.breakdown)
        text = await self._shown(result.text, is_authored=result.quotes_user)
        try:
            images = tuple(save_image(conversation.journal.folder, one) for one in result.images)
        except ToolError as error:
            return await self.failed(error)
        stored = await self._end(
            "failed" if result.failed else "ok",
            text,
            lasts=result.quotes_user,
            job=result.job,
            pictures=images,
        )
        if result.images:
            await conversation.show_images(result.images)
            await warn_if_text_only(conversation, "that picture")
        if result.conclusion:
            await conversation.publish(result.conclusion)
        return stored

    async def failed(self, error: ToolError) -> ToolResult:
        status: CallStatus = "denied" if isinstance(error, RefusedError) else "failed"
        if isinstance(error, InvalidCallError):
            status = "invalid"
        if isinstance(error, InvalidCallError | BreakdownError):
            self._note_as_unrun(str(error))
        job = error.job if isinstance(error, UnfinishedCallError) else None
        quotes_user = isinstance(error, UserRefusedError)
        text = self._call.frontend.audience.worded(str(error))
        return await self._end(
            status, await self._shown(text, is_authored=quotes_user), lasts=quotes_user, job=job
        )

    async def interrupted(self) -> ToolResult:
        text = f"{self._call.output.text()}\n{_INTERRUPTED}".lstrip() if self._has_run else NOT_RUN
        self._call.conversation.secret_scanner.scan_top(self._call.workspace.root)
        self._scan_named(text)
        return await self._end("interrupted", text)

    def _note_as_unrun(self, reason: str) -> None:
        if not self._call.is_internal:
            self._call.turn.unrun_call = f"{tool_label(self._parsed.name)}: {reason}"

    async def _end(self, status: CallStatus, text: str, **more: Any) -> ToolResult:
        await self.show_start()
        parsed, call = self._parsed, self._call
        if status == "failed" and not call.workspace.root.is_dir():
            self._note_as_unrun(f"The folder {call.workspace.root} is gone.")
        has_only_waited = status == "interrupted" and not self._has_run
        seconds = 0.0 if has_only_waited else trio.current_time() - self._began
        result = ToolResult(call.id, text, status, seconds, self._side, **more)
        event = ended_event(parsed.name, result)
        outcome = f"{status}. {text if status == 'denied' else self._reason}"
        subject = parsed.tool.subject() if isinstance(parsed.tool, Tool) else ""
        call.conversation.add_trace(
            Traced("tool", f"{parsed.name} {subject[:200]}", outcome[:400], result.seconds)
        )
        if call.is_internal:
            finished = CallFinished(call.id, parsed.name, text, result.is_error, result.seconds)
            call.journal.append(UserRan(self._started(parsed.tool), finished))
        else:
            call.journal.append(result)
            if isinstance(event, CallDenied):
                call.turn.denials.append(event)
        await call.frontend.emit(event)
        return result

    def _started(self, tool: Tool | ToolError) -> CallStarted:
        event, remark = started_event(self._parsed.written, tool, self._side), self._parsed.remark
        return msgspec.structs.replace(event, subject=f"({remark}) {event.subject}") if remark else event

    async def _scan_workspace(self) -> None:
        """Only Esc cuts it short. The result must not be lost to that, so it takes effect after this."""
        scanner, workspace = self._call.conversation.secret_scanner, self._call.workspace
        with trio.move_on_after(LAST_WORDS_S, shield=True):
            return await scanner.scan(workspace.folders)
        try:
            await scanner.scan(workspace.folders)
        except trio.Cancelled:
            scanner.scan_top(workspace.root)

    def _scan_named(self, output: str) -> None:
        subject = self._tool.subject() if isinstance(self._tool, Tool) else ""
        self._call.conversation.secret_scanner.scan_named(self._call.workspace.root, subject, output)

    async def _shown(self, text: str, *, is_authored: bool) -> str:
        """Redacted, with what the call itself has written to the project's files, and then bounded."""
        call, text = self._call, valid_text(text)
        if not is_authored:
            if self._may_write:
                await self._scan_workspace()
            self._scan_named(text)
            text = call.conversation.redactor.text(text)
        data = text.encode()
        if len(data) <= self._call.max_bytes:
            return data.decode()
        capture = self._call.conversation.new_capture(self._call.max_bytes)
        capture.feed(data, final=True)
        return capture.text()


def started_event(call: ToolCall, tool: Tool | ToolError, side: SandboxSide | None) -> CallStarted:
    """Under our own names where the call could be read, so that a script need not know the aliases."""
    if isinstance(tool, Tool):
        return CallStarted(call.id, tool.own_name(), tool.as_input(), tool.subject(), side)
    return CallStarted(call.id, call.name, arguments_as_written(call), "")


def ended_event(name: str, result: ToolResult) -> CallFinished | CallDenied:
    if result.status == "denied":
        return CallDenied(result.call_id, name, result.content)
    return CallFinished(
        result.call_id, name, result.content, result.is_error, round(result.seconds, 3), result.job
    )
