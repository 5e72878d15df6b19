"""Exporting a conversation as Markdown."""

import re
import time
from collections.abc import Iterator

from ...protocol import events
from ...protocol.conversation import Assistant, Text, ToolCall, ToolResult, User
from ...protocol.interaction import Cleared, Info, Table
from ...protocol.text import escape_markdown, fence_for, one_line
from .branches import current_branch
from .entries import Entry, UserRan
from .reader import SavedSession
from .summary import summarise


def as_markdown(saved: SavedSession) -> str:
    summary, line = summarise(saved), current_branch(saved.entries)
    began = time.strftime("%Y-%m-%d %H:%M", time.localtime(saved.header.at))
    parts = [
        f"# {_escaped(summary.title or saved.header.id)}",
        f"Session {saved.header.id}, begun {began} in {_escaped(summary.cwd)}",
    ]
    calls = {call.id: call for entry in line if isinstance(entry, Assistant) for call in entry.calls}
    diffs: dict[str, list[events.Diff]] = {}
    speaker = ""
    for entry in line:
        if isinstance(entry, events.Diff):
            diffs.setdefault(entry.id, []).append(entry)
        elif isinstance(entry, ToolResult):
            parts += _call(calls.get(entry.call_id), entry, diffs.pop(entry.call_id, []))
        elif said := list(_paragraphs(entry)):
            now = {User: "You", Assistant: "bosun"}.get(type(entry), speaker)
            parts += ([f"## {now}"] if now != speaker else []) + list(filter(None, said))
            speaker = now
    return "\n\n".join(parts) + "\n"


def _paragraphs(entry: Entry) -> Iterator[str]:
    match entry:
        case User(parts=parts):
            yield from (_with_fence_closed(part.text.strip()) for part in parts if isinstance(part, Text))
        case Assistant():
            yield _with_fence_closed(entry.text.strip())
        case UserRan(started=started, finished=finished):
            mark = "$" if started.name in ("shell", "check_work") else started.name
            yield _fenced(f"{mark} {started.subject}\n{finished.content}")
        case events.Plan(steps=steps):
            yield "\n".join(f"{number}. {_escaped(step)}" for number, step in enumerate(steps, 1))
        case events.Finding():
            yield f"- **{entry.severity}** {_escaped(entry.path)}:{entry.line}: {_escaped(entry.message)}"
        case events.HelperEnded(call_id=None):
            yield f"**{_escaped(entry.name)}** ({entry.status}): {_escaped(entry.task)}"
            yield _fenced(entry.summary)
        case Table(title=title, rows=rows):
            yield _fenced("\n".join([title, *map("  ".join, rows)]))
        case events.Error(message=message) | Info(text=message):
            yield f"> {_escaped(message)}"
        case Cleared():
            yield "---"


def _call(call: ToolCall | None, result: ToolResult, diffs: list[events.Diff]) -> Iterator[str]:
    status = f" ({result.status})" if result.is_error else ""
    yield f"**{_escaped(call.name if call else 'A call')}**{status}"
    if diffs:
        yield from (_fenced(f"--- {diff.path}\n+++ {diff.path}\n{diff.hunks}", "diff") for diff in diffs)
    else:
        yield _fenced(f"{call.arguments if call else ''}\n\n{result.content}")


def _with_fence_closed(text: str) -> str:
    """A fence that is left open would swallow the rest of the document."""
    opened = ""
    for fence, rest in re.findall(r"(?m)^(`{3,}(?!.*`)|~{3,})(.*)", text):
        if not opened:
            opened = fence
        elif fence.startswith(opened) and not rest.strip():
            opened = ""
    return f"{text}\n{opened}" if opened else text


def _fenced(text: str, language: str = "") -> str:
    fence = fence_for(text)
    return f"{fence}{language}\n{text.strip(chr(10))}\n{fence}"


def _escaped(text: str) -> str:
    return escape_markdown(one_line(text))
