"""Progress on stderr, and only the answer on stdout."""

import itertools
import os

import trio

from ...protocol import events
from ...protocol.diffs import Changeset
from ...protocol.interaction import Copy, Incidental, Info, Table
from ...protocol.text import one_line, printable
from ...protocol.tool_labels import tool_label
from ..labels import SPINNER
from ..output_excerpt import SAME_FAILURE, CheckFailures
from .changed_files import ChangedFiles
from .lines import Line, closing_lines, lines_for
from .subagents import SubagentLines
from .writer import Writer

_FRAME_S = 0.1
_ERASE_LINE = "\r\x1b[K"
_GLIMPSE_CHARS = 60


class Progress:
    """Whether a reply is the answer shows only at its end. So it streams only where a user reads both
    streams on one screen; elsewhere the status line gives a glimpse of it until then."""

    def __init__(self, stdout: Writer, stderr: Writer, *, is_conversation: bool = False) -> None:
        self._stdout, self._stderr = stdout, stderr
        is_capable = stderr.is_terminal and os.environ.get("TERM") != "dumb"
        self._has_status = is_capable and not is_conversation
        self._colour = is_capable and not os.environ.get("NO_COLOR")
        self._streams = is_conversation or (stdout.is_terminal and stderr.is_terminal)
        self.table_width: int | None = None  # With one, each row of a table is cut to fit.
        self._session_id = ""
        self._activity: tuple[str, float] | None = None
        self._interim_activity: tuple[str, float] | None = None  # Shown in its place, until the next event.
        self._is_conversation = is_conversation
        self._glimpse = ""
        self._status_is_drawn = self._in_mid_line = False
        self._held_reply = ""
        self._subjects: dict[str, str] = {}  # Of the calls that are running or were refused.
        self._changes = ChangedFiles()
        self._failures = CheckFailures()
        self._subagents = SubagentLines(is_conversation=is_conversation)

    async def show(self, event: events.Event) -> None:
        if not isinstance(event, events.FilesChanged):
            await self._show(event)
        if lines := self._changes.lines_after(event):
            await self.print(lines)

    async def _show(self, event: events.Event) -> None:
        self._track(event)
        self._remember_subject(event)
        match event:
            case _ if self._failures.repeated_by(event):
                await self.print([Line(f"  ✗ {SAME_FAILURE}", "red")])
            case events.TextDelta(text=text) if self._streams:
                await self._stream(text)
            case events.Reply(text=text) if not self._streams:
                self._held_reply = text
            case events.Finish(summary=summary) if self._streams:
                await self._stream(summary)
            case events.Activity(text=text) if self._is_conversation:
                await self.print([Line(f"{one_line(text)}…", "dim")])
            case events.Reply():
                await self.print([])
            case events.CallStarted() | events.Error() | events.Question() if self._held_reply.strip():
                remark, self._held_reply = self._held_reply, ""
                await self.print([Line(printable(remark.strip())), *lines_for(event)])
            case Copy(text=text):
                await self._stdout.write(f"{printable(text)}\n")
            case Table() if self.table_width:
                await self._print_fitted(event, self.table_width)
            case Info() | Table() | events.Finding() | Changeset() if not self._streams:
                await self._stdout.write("".join(f"{printable(line.text)}\n" for line in lines_for(event)))
            case _ if lines := self._subagents.lines_for(event):
                await self.print(lines)

    async def animate(self) -> None:
        for frame in itertools.cycle(SPINNER if self._has_status else ""):
            await trio.sleep(_FRAME_S)
            if (activity := self._interim_activity or self._activity) and not self._in_mid_line:
                doing, since = activity
                status = f"{frame} {doing} {trio.current_time() - since:.0f} s  {one_line(self._glimpse)}"
                self._status_is_drawn = True
                # With wrapping off, a line that is too wide cannot leave a second row behind.
                await self._stderr.write(
                    f"{_ERASE_LINE}\x1b[?7l{Line(status, 'dim').painted(self._colour)}\x1b[?7h"
                )

    async def conclude(self, end: events.TurnEnded, exit_code: int) -> None:
        await self.print([])
        if end.answer and not self._streams:
            answer = printable(end.answer) if self._stdout.is_terminal else end.answer
            await self._stdout.write(answer.removesuffix("\n") + "\n")
        await self.print(closing_lines(end, self._session_id, self._subjects))

    async def print(self, lines: list[Line], prompt: str = "") -> None:
        start = _ERASE_LINE * self._status_is_drawn + "\n" * self._in_mid_line
        self._status_is_drawn = self._in_mid_line = False
        await self._stderr.write(
            start + "".join(f"{line.painted(self._colour)}\n" for line in lines) + prompt
        )

    async def _print_fitted(self, table: Table, width: int) -> None:
        from .columns import aligned, clipped  # A headless task starts sooner without it.

        title = Line(clipped(one_line(table.title), width), "bold")
        lines = [title, *(Line(f"  {row}") for row in aligned(table.rows, width - 2))]
        await self.print([])
        await self._stdout.write("".join(f"{line.painted(self._colour)}\n" for line in lines))

    async def _stream(self, text: str) -> None:
        self._activity = None
        if self._status_is_drawn:
            await self.print([])
        self._in_mid_line = not text.endswith("\n")
        await self._stdout.write(printable(text))

    def _remember_subject(self, event: events.Event) -> None:
        if isinstance(event, events.CallStarted):
            self._subjects[event.id] = event.subject
        elif isinstance(event, events.CallFinished):
            self._subjects.pop(event.id, None)

    def _track(self, event: events.Event) -> None:
        if not isinstance(event, Incidental | events.Relayed):
            self._interim_activity = None
        match event:
            case events.Activity(text=text):
                self._interim_activity, self._glimpse = (one_line(text), trio.current_time()), ""
            case events.Retrying():
                self._activity, self._glimpse = ("retrying", trio.current_time()), ""
            case events.SessionStarted(session_id=session_id):
                self._session_id = session_id
            case events.ModelAsked():
                self._activity, self._glimpse = ("thinking", trio.current_time()), ""
            case events.CallStarted() | events.Settled() | events.HelperStarted():
                self._activity, self._glimpse = ("running", trio.current_time()), ""
            case events.TextDelta(text=text) | events.ThinkingDelta(text=text):
                self._glimpse = (self._glimpse + text.replace("\n", " "))[-_GLIMPSE_CHARS:]
            case events.Relayed(agent=agent, event=events.CallStarted(name=name, subject=subject)):
                self._glimpse = f"{agent}: {tool_label(name)} {subject}"[:_GLIMPSE_CHARS]
            case events.CallOutput(tail=tail):
                self._glimpse = "".join(tail.strip().splitlines()[-1:])[:_GLIMPSE_CHARS]
            case events.TurnEnded() | events.Question():
                self._activity = None
