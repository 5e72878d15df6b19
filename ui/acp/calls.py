"""Tool calls as ACP updates."""

import os
import re
from collections.abc import Iterator

from acp import schema

from ...protocol import events
from ...protocol.text import fence_for, headline
from ...protocol.tool_labels import tool_label

Content = schema.ContentToolCallContent | schema.FileEditToolCallContent

_KINDS: dict[schema.ToolKind, str] = {
    "read": "read_file read_many_files list_dir read_server_log load_skill",
    "edit": "write_file edit_file multi_edit apply_patch create_dir apply_branch configure",
    "delete": "remove_path",
    "move": "move_path",
    "search": "grep_files find_files",
    "execute": "run_command run_with_secrets check_work start_server send_input stop_server shell",
    "think": "task todo_write scratchpad",
    "fetch": "fetch_url web_search headless_browser screenshot_url wait_for_url open_browser",
    "switch_mode": "exit_plan",
}
_KIND_OF: dict[str, schema.ToolKind] = {
    name: kind for kind, names in _KINDS.items() for name in names.split()
}
_HUNK = re.compile(r"^@@ -(\d+)\S* \+(\d+)\S* @@.*\n", re.MULTILINE)


def call_id(agent: str, id_: str) -> str:
    """Each conversation numbers its own."""
    return f"{agent}/{id_}" if agent else id_


def fenced(text: str, language: str = "") -> str:
    """Editors read all text as Markdown."""
    fence = fence_for(text)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def as_text(text: str) -> Content:
    return schema.ContentToolCallContent(content=schema.TextContentBlock(text=fenced(text)))


class Calls:
    def __init__(self, root: str) -> None:
        self._root = root
        self._diffs: dict[str, list[Content]] = {}  # Of the calls that are running.

    def started(self, event: events.CallStarted, agent: str) -> schema.ToolCallStart:
        id_, path, line = call_id(agent, event.id), event.input.get("path"), event.input.get("start_line")
        self._diffs[id_] = []
        return schema.ToolCallStart(
            tool_call_id=id_,
            title=headline(f"{f'[{agent}] ' * bool(agent)}{tool_label(event.name)} {event.subject}", 200),
            kind=_KIND_OF.get(event.name, "other"),
            status="in_progress",
            locations=[self._location(path, line)] if isinstance(path, str) and not agent else None,
            raw_input=event.input,
        )

    def printed(self, event: events.CallOutput, agent: str) -> schema.ToolCallProgress:
        return schema.ToolCallProgress(tool_call_id=call_id(agent, event.id), content=[as_text(event.tail)])

    def changed(self, diff: events.Diff, agent: str) -> schema.ToolCallProgress:
        diffs = self._diffs.setdefault(id_ := call_id(agent, diff.id), [])
        diffs += self.edits(diff)
        first = _HUNK.search(diff.hunks)
        locations = None if agent else [self._location(diff.path, first and int(first[2]))]
        return schema.ToolCallProgress(tool_call_id=id_, content=[*diffs], locations=locations)

    def ended(self, event: events.CallFinished | events.CallDenied, agent: str) -> schema.ToolCallProgress:
        diffs = self._diffs.pop(id_ := call_id(agent, event.id), [])
        if isinstance(event, events.CallDenied):
            return schema.ToolCallProgress(tool_call_id=id_, status="failed", content=[as_text(event.reason)])
        content = diffs if diffs and not event.is_error else [*diffs, as_text(event.content)]
        return schema.ToolCallProgress(
            tool_call_id=id_, status="failed" if event.is_error else "completed", content=[*content]
        )

    def edits(self, diff: events.Diff) -> Iterator[Content]:
        """One for each hunk, since the whole file does not travel."""
        pieces = _HUNK.split(diff.hunks)
        for old_start, body in zip(pieces[1::3], pieces[3::3], strict=True):
            rows = body.split("\n")
            old, new = ("".join(f"{row[1:]}\n" for row in rows if row[:1] in (" ", mark)) for mark in "-+")
            yield schema.FileEditToolCallContent(
                path=self._absolute(diff.path), old_text=None if old_start == "0" else old, new_text=new
            )

    def _location(self, path: str, line: object) -> schema.ToolCallLocation:
        return schema.ToolCallLocation(
            path=self._absolute(path), line=line if isinstance(line, int) and line > 0 else None
        )

    def _absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self._root, os.path.expanduser(path)))
