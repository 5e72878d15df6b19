"""Replaying a journal as the events that rebuild a session's screen."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec

from ...protocol.conversation import (
    MAX_REPLY_CHARS,
    Assistant,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
    User,
)
from ...protocol.events import (
    CallStarted,
    Diff,
    Error,
    FilesChanged,
    Finish,
    Happening,
    HelperEnded,
    Past,
    Plan,
    Reply,
    Said,
    Shown,
    ThinkingDelta,
    TurnEnded,
)
from ...protocol.interaction import Info
from ..errors import InvalidCallError
from ..journal.entries import Entry, UserRan
from .base import Tool
from .parsing import parse_call
from .report import ended_event, started_event

_BATCH, _BATCH_BYTES = 50, 2**20  # Few frames, and still none near the size limit.


def replay(
    entries: Sequence[Entry], tools: Mapping[str, type[Tool]], *, is_running: bool = False
) -> Iterator[Past]:
    return batched(list(_events(entries, tools, is_running)))


def batched(events: Iterable[Happening]) -> Iterator[Past]:
    batch: list[Happening] = []
    size = 0
    for event in events:
        batch.append(event)
        size += len(msgspec.json.encode(event))
        if len(batch) == _BATCH or size > _BATCH_BYTES:
            yield Past(tuple(batch))
            batch, size = [], 0
    if batch:
        yield Past(tuple(batch))


def _events(
    entries: Sequence[Entry], tools: Mapping[str, type[Tool]], is_running: bool
) -> Iterator[Happening]:
    """A call starts where the journal first speaks of it, and ends with its result."""
    results = {entry.call_id: entry for entry in entries if isinstance(entry, ToolResult)}
    own_starts = {entry.started.id: entry.started for entry in entries if isinstance(entry, UserRan)}
    waiting: dict[str, ToolCall] = {}
    names: dict[str, str] = {}  # Of the calls that have started and not ended.
    unanswered: list[str] = []

    def start_up_to(call_id: str) -> Iterator[CallStarted]:
        if call_id in own_starts:
            yield own_starts.pop(call_id)
        while call_id in waiting:
            call = waiting.pop(next(iter(waiting)))
            yield (started := replayed_start(call, results.get(call.id), tools))
            names[call.id] = started.name

    def show_unanswered() -> Iterator[Happening]:
        while unanswered:
            yield from start_up_to(call_id := unanswered.pop(0))
            cut = ToolResult(call_id, "bosun stopped before its result.", "interrupted")
            yield from () if is_running else _ended(names.pop(call_id, ""), cut)

    for entry in entries:
        if not _may_come_amid_calls(entry):
            yield from show_unanswered()
        match entry:
            case ToolResult(call_id=call_id):
                yield from start_up_to(call_id)
                yield from _ended(names.pop(call_id, ""), entry)
            case Diff(id=call_id) | FilesChanged(id=call_id) | UserRan(started=CallStarted(id=call_id)):
                yield from start_up_to(call_id)
            case Plan() if "exit_plan" not in names.values():
                yield from start_up_to(next(iter(waiting), ""))
            case Assistant():
                waiting |= {call.id: call for call in entry.calls}
                unanswered += (call.id for call in entry.calls if call.id not in results)
        yield from _shown(entry)
    yield from show_unanswered()


def _may_come_amid_calls(entry: Entry) -> bool:
    """Such as the check before a change. After a kill, any other entry is from the resumed session."""
    if isinstance(entry, UserRan):
        return entry.started.name == "check_work"
    if isinstance(entry, HelperEnded):
        return entry.call_id is not None
    return not isinstance(entry, User | Assistant | TurnEnded | Info | Error)


def _shown(entry: Entry) -> Iterator[Happening]:
    if isinstance(entry, User):
        yield from (Said(part.text) for part in entry.parts if isinstance(part, Text))
    elif isinstance(entry, Assistant):
        thoughts = (part.text for part in entry.parts if isinstance(part, Thinking) and part.text)
        yield from (ThinkingDelta(text[:MAX_REPLY_CHARS]) for text in thoughts)
        yield Reply(entry.text[:MAX_REPLY_CHARS])
    elif isinstance(entry, UserRan):
        yield entry.finished
    elif isinstance(entry, Shown):
        yield entry


def replayed_start(call: ToolCall, result: ToolResult | None, tools: Mapping[str, type[Tool]]) -> CallStarted:
    try:
        started = started_event(call, parse_call(call, tools), result.sandbox if result else None)
    except InvalidCallError as error:
        started = started_event(call, error, None)
    shown = {"path": started.input.get("path")}
    return msgspec.structs.replace(started, input=shown)


def _ended(name: str, result: ToolResult) -> Iterator[Happening]:
    yield ended_event(name, result)
    if name == "finish":
        yield Finish(result.content)
