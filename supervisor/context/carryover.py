"""The message that replaces a compacted part of the conversation. Only its summary is the model's."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...protocol.conversation import Assistant, ChatMessage, Note, Text, ToolResult, User
from ...protocol.system.atomic import replace_file
from ..conversation.state import Conversation
from ..conversation.window import size_of
from ..execution.background import BackgroundJobs
from ..journal.compaction import SUMMARY_TOPIC

SUMMARY = "summary"
_MOVED, _TODOS, _JOBS = "moved", "todos", "jobs"
# Shares of the limit. Beyond them, no room would be left to work in.
_ALL_WORDS, _THE_TASK, _NOTES = 0.5, 0.7, 0.1
_MAX_COMMAND_CHARS = 200


def carryover_message(conversation: Conversation, jobs: BackgroundJobs, kept: int, summary: str) -> User:
    messages = conversation.journal.history.messages
    older, tail = messages[: len(messages) - kept], messages[len(messages) - kept :]
    words = list(_users_words(older))
    has_newer = any(isinstance(part, Text) for part in _users_words(tail))
    fitting = _within_reason(conversation, words, keeps_latest=not has_newer)
    moved = f"Some messages of the user do not fit here. All of them are in {_words_path(conversation)}."
    notes = _notes_by_topic(older) | {
        **({_MOVED: moved} if len(fitting) < len(words) else {}),
        SUMMARY: summary and f"What has happened so far:\n{summary}",
        _TODOS: _todos(conversation),
        _JOBS: _jobs(jobs),
        "scratchpad": _scratchpad(conversation),
    }
    notes.pop(SUMMARY_TOPIC, None)
    parts = (
        Note(
            "This conversation was shortened. First come the user's messages, word for word.", SUMMARY_TOPIC
        ),
        *fitting,
        *(Note(text, topic) for topic, text in notes.items() if text),
    )
    return User(parts, at=time.time())


def earlier_summary(messages: Sequence[ChatMessage]) -> str:
    return _notes_by_topic(messages).get(SUMMARY, "").partition("\n")[2]


def _users_words(messages: Sequence[ChatMessage]) -> Iterator[Text | Note]:
    calls = {call.id: call for one in messages if isinstance(one, Assistant) for call in one.calls}
    for message in messages:
        if isinstance(message, User):
            yield from (part for part in message.parts if isinstance(part, Text) or part.lasts)
        elif isinstance(message, ToolResult) and message.lasts and (call := calls.get(message.call_id)):
            about = f"{call.name} {call.arguments[:_MAX_COMMAND_CHARS]}"
            yield Note(f"The answer to {about}\n{message.content}", lasts=True)


def _within_reason(
    conversation: Conversation, words: list[Text | Note], *, keeps_latest: bool
) -> list[Text | Note]:
    """The latest message always; then the first, which is likely the task; then from the newest back."""
    window, sizes = conversation.window, list(map(size_of, words))
    messages = [index for index, part in enumerate(words) if isinstance(part, Text)]
    kept = set(messages[-1:] if keeps_latest else ())
    used = sum(sizes[index] for index in kept)
    newest_first = ((index, _ALL_WORDS) for index in reversed(range(len(words))))
    for index, share in [*((first, _THE_TASK) for first in messages[:1]), *newest_first]:
        if index not in kept and used + sizes[index] <= window.estimator.bytes(window.limit * share):
            kept.add(index)
            used += sizes[index]
    return [words[index] for index in sorted(kept)]


def save_what_moved(conversation: Conversation, opening: User) -> None:
    if _MOVED in _notes_by_topic([opening]):
        words = _users_words(
            [one for one in conversation.journal.since_clearing() if isinstance(one, ChatMessage)]
        )
        (path := _words_path(conversation)).parent.mkdir(exist_ok=True)
        replace_file(path, "\n\n---\n\n".join(part.text for part in words).encode())


def _words_path(conversation: Conversation) -> Path:
    return conversation.journal.spool / "messages.txt"


def _notes_by_topic(messages: Sequence[ChatMessage]) -> dict[str, str]:
    parts = (part for message in messages if isinstance(message, User) for part in message.parts)
    return {part.topic: part.text for part in parts if isinstance(part, Note) and part.topic}


def _todos(conversation: Conversation) -> str:
    lines = [f"- [{todo.status}] {todo.content}" for todo in conversation.journal.history.todos]
    return "\n".join(["Your todo list:", *lines]) if lines else ""


def _scratchpad(conversation: Conversation) -> str:
    text = conversation.journal.history.scratchpad
    room = conversation.window.estimator.bytes(conversation.window.limit * _NOTES)
    return (
        text and f"Your scratchpad:\n{text if len(text) <= room else 'It is long. Read it with scratchpad.'}"
    )


def _jobs(jobs: BackgroundJobs) -> str:
    lines = [f"- {job.name}: {job.command[:_MAX_COMMAND_CHARS]}" for job in jobs.running]
    return "\n".join(["Background jobs that are running:", *lines]) if lines else ""
