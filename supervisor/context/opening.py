"""The message that stands in for a summarised stretch. All but the summary is rendered by code."""

import time
from collections.abc import Iterator, Sequence

from ...protocol.conversation import Assistant, Note, Text, ToolResult, User, Utterance
from ..session import Session
from .gauge import size_of

SUMMARY = "summary"
_HEADING, _TODOS, _JOBS = "compacted", "todos", "jobs"
_MAX_COMMAND_CHARS = 200


def opening_for(session: Session, kept: int, summary: str) -> User:
    messages = session.journal.history.messages
    older, tail = messages[: len(messages) - kept], messages[len(messages) - kept :]
    words = list(_users_words(older))
    has_newer = any(isinstance(part, Text) for part in _users_words(tail))
    notes = _notes_by_topic(older) | {
        SUMMARY: summary and f"What has happened so far:\n{summary}",
        _TODOS: _todos(session),
        _JOBS: _jobs(session),
    }
    notes.pop(_HEADING, None)
    parts = (
        Note("This conversation was shortened. First come the user's messages, word for word.", _HEADING),
        *_within_reason(session, words, keeps_latest=not has_newer),
        *(Note(text, topic) for topic, text in notes.items() if text),
    )
    return User(parts, at=time.time())


def earlier_summary(messages: Sequence[Utterance]) -> str:
    return _notes_by_topic(messages).get(SUMMARY, "").partition("\n")[2]


def _users_words(messages: Sequence[Utterance]) -> Iterator[Text | Note]:
    calls = {call.id: call for one in messages if isinstance(one, Assistant) for call in one.calls}
    for message in messages:
        if isinstance(message, User):
            yield from (part for part in message.parts if isinstance(part, Text) or part.lasts)
        elif isinstance(message, ToolResult) and message.lasts and (call := calls.get(message.call_id)):
            about = f"{call.name} {call.arguments[:_MAX_COMMAND_CHARS]}"
            yield Note(f"The user's answer to {about}\n{message.content}", lasts=True)


def _within_reason(session: Session, words: list[Text | Note], *, keeps_latest: bool) -> list[Text | Note]:
    """Past half of the window, the older ones move to a file, or no room would be left to work in."""
    room = session.window.gauge.bytes(session.window.limit / 2)
    kept: list[Text | Note] = []
    moved: list[str] = []
    for part in reversed(words):
        is_latest = keeps_latest and isinstance(part, Text)
        keeps_latest &= not is_latest
        if is_latest or size_of(part) <= room:
            kept.append(part)
            room -= size_of(part)
        else:
            moved.append(part.text)
    if moved:
        path = session.journal.new_spool_path()
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n\n---\n\n".join(reversed(moved)), encoding="utf-8")
        kept.append(Note(f"Earlier messages of the user do not fit here. They are in {path}.", lasts=True))
    return kept[::-1]


def _notes_by_topic(messages: Sequence[Utterance]) -> dict[str, str]:
    parts = (part for message in messages if isinstance(message, User) for part in message.parts)
    return {part.topic: part.text for part in parts if isinstance(part, Note) and part.topic}


def _todos(session: Session) -> str:
    lines = [f"- [{todo.status}] {todo.content}" for todo in session.journal.history.todos]
    return "\n".join(["Your todo list:", *lines]) if lines else ""


def _jobs(session: Session) -> str:
    lines = [f"- {job.name}: {job.command[:_MAX_COMMAND_CHARS]}" for job in session.background.running]
    return "\n".join(["Background jobs that are running:", *lines]) if lines else ""
