"""Applying a compaction entry to the messages. The journal keeps the originals."""

import itertools
from collections.abc import Sequence

from msgspec.structs import replace

from ...protocol.conversation import Assistant, ChatMessage, Note, Text, Thinking, ToolResult, User, images_in
from ..providers.images import map_images
from .entries import Compaction, Summarised

SUMMARY_TOPIC = "compacted"  # The topic of the note that an opening begins with.
_GONE = "The picture was dropped to make room."
_MARK = "\n[... dropped to make room; ask for it again if you need it ...]\n"


def apply_compaction(messages: Sequence[ChatMessage], compaction: Compaction) -> list[ChatMessage]:
    split = max(len(messages) - compaction.kept, 0)
    if isinstance(compaction, Summarised):
        older = [compaction.opening]
    else:
        dropped = sum(len(images_in(message)) for message in messages) - compaction.pictures
        numbers = itertools.count()
        older = [
            map_images(
                _cut(message, compaction.max_chars), lambda one: _GONE if next(numbers) < dropped else one
            )
            for message in messages[:split]
        ]
    return without_bound_thinking([*older, *messages[split:]])


def is_compaction_summary(message: ChatMessage) -> bool:
    return isinstance(message, User) and any(
        isinstance(p, Note) and p.topic == SUMMARY_TOPIC for p in message.parts
    )


def without_bound_thinking(messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    """Its signature covers all that came before it, and is refused once any of that has changed."""
    return [
        replace(one, parts=tuple(p for p in one.parts if not (isinstance(p, Thinking) and p.is_bound)))
        if isinstance(one, Assistant)
        else one
        for one in messages
    ]


def truncate_middle(text: str, max_chars: int, mark: str = _MARK) -> str:
    """Both ends: a listing says most at its start, and a command at its end."""
    if len(text) <= max_chars + len(mark):
        return text
    return text[: max_chars // 2] + mark + text[len(text) - max_chars // 2 :]


def _cut(message: ChatMessage, max_chars: int) -> ChatMessage:
    if isinstance(message, ToolResult) and not message.lasts:
        return replace(message, content=truncate_middle(message.content, max_chars))
    if isinstance(message, User):
        return replace(message, parts=tuple(_cut_note(part, max_chars) for part in message.parts))
    return message


def _cut_note(part: Text | Note, max_chars: int) -> Text | Note:
    """Attachments and the output of `!` commands travel in notes."""
    is_output = isinstance(part, Note) and not (part.lasts or part.topic)
    return replace(part, text=truncate_middle(part.text, max_chars)) if is_output else part
