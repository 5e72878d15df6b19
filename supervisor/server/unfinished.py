"""What a resumed session had left unfinished, in words for the user."""

from collections.abc import Mapping, Sequence

from ...protocol.conversation import Assistant, ToolCall, ToolResult, User
from ...protocol.events import TurnEnded
from ...protocol.interaction import Cleared
from ...protocol.text import headline
from ...protocol.tool_labels import tool_label
from ..journal.entries import Entry, Rewound
from ..journal.journal import Journal
from ..tools.base import Tool
from ..tools.replay import replayed_start

_MAX_NAMED = 5
_CUT_OFF = "The last turn was cut off: bosun was closed or killed while it ran. Send a message to go on."


def unfinished_work(journal: Journal, lost_jobs: Sequence[str], tools: Mapping[str, type[Tool]]) -> str:
    """Empty if there is none."""
    messages = _after_the_last_ending(journal.entries)
    calls = (replayed_start(call, None, tools) for call in _without_result(messages))
    parts = {
        "Started but not finished, so perhaps partly done": [
            headline(f"{tool_label(call.name)} {call.subject}", 60) for call in calls
        ],
        "Left on the todo list": [
            headline(todo.content, 60) for todo in journal.history.todos if todo.status != "completed"
        ],
        "Background jobs that ended when bosun closed": lost_jobs,
    }
    lines = [line for title, names in parts.items() if names for line in _bulleted(title, names)]
    return "\n".join([_CUT_OFF, *lines] if messages else lines)


def _bulleted(title: str, names: Sequence[str]) -> list[str]:
    """One to a line, since commands and todos have commas of their own."""
    more = [f"and {len(names) - _MAX_NAMED:,} more"] if len(names) > _MAX_NAMED else []
    return [f"{title}:", *(f"- {name}" for name in [*names[:_MAX_NAMED], *more])]


def _after_the_last_ending(entries: Sequence[Entry]) -> list[Entry]:
    """The messages of a turn that never ended. Going back, or starting over, puts such a turn aside."""
    messages: list[Entry] = []
    for entry in reversed(entries):
        if isinstance(entry, TurnEnded | Rewound | Cleared):
            break
        if isinstance(entry, User | Assistant | ToolResult):
            messages.append(entry)
    return messages[::-1]


def _without_result(messages: Sequence[Entry]) -> list[ToolCall]:
    answered = {one.call_id for one in messages if isinstance(one, ToolResult)}
    calls = (call for one in messages if isinstance(one, Assistant) for call in one.calls)
    return [call for call in calls if call.id not in answered]
