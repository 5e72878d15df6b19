"""Building a request that any provider accepts from a history that may have been cut anywhere.

Stored history is never sent as it is, and never changed. What is made of a message depends only on the
messages before it and on its own results, so each request extends the last one byte for byte.
"""

from collections.abc import Iterator, Sequence

from ...protocol.conversation import Assistant, ChatMessage, Note, Text, Thinking, ToolCall, ToolResult, User
from ..journal.compaction import is_compaction_summary
from ..journal.entries import Prefix
from ..providers.base import ModelRequest
from ..providers.normalize import portable_arguments

_INTERRUPTED = (
    "Interrupted: bosun stopped during this call, so its effects are unknown. Check before repeating it."
)
_NO_REPLY = Assistant((Text("(no reply)"),))
_LOST_OPENING = User((Note("The start of this conversation was lost."),))
_FROM_HERE = Note("All of that is past. The conversation goes on:")
_GO_ON = User((Note("Go on."),))


def build_request(prefix: Prefix, messages: Sequence[ChatMessage]) -> ModelRequest:
    valid: list[ChatMessage] = []
    messages = [one for one in messages if not isinstance(one, User) or any(part.text for part in one.parts)]
    for message in _with_answered_calls(_with_joined_opening(messages), prefix):
        previous = valid[-1] if valid else None
        # Many chat templates insist that user and assistant take turns. Merging would change what was sent.
        if isinstance(message, User) and isinstance(previous, User):
            valid.append(_NO_REPLY)
        elif isinstance(message, Assistant) and not isinstance(previous, User | ToolResult):
            valid.append(_GO_ON if previous else _LOST_OPENING)
        valid.append(message)
    places = {at: _place_of(at, valid) for at in set(prefix.added.values())}
    added = {name: places[at] for name, at in prefix.added.items()}
    return ModelRequest(prefix.system, prefix.tools, valid, added=added)


def _place_of(at: float, messages: Sequence[ChatMessage]) -> int:
    """Where the request ended that first offered what was added at this time."""
    later = (index for index, one in enumerate(messages) if isinstance(one, Assistant) and one.at > at)
    return next(later, len(messages))


def _with_joined_opening(messages: Sequence[ChatMessage]) -> Sequence[ChatMessage]:
    """If the only reply in sight is the stand-in for none, a small model copies it."""
    match messages:
        case [User() as opening, User() as after, *rest] if is_compaction_summary(opening):
            return [User((*opening.parts, _FROM_HERE, *after.parts)), *rest]
        case _:
            return messages


def _with_answered_calls(messages: Sequence[ChatMessage], prefix: Prefix) -> Iterator[ChatMessage]:
    """Results are stored as they finish, and sent in the order of their calls."""
    results = {message.call_id: message for message in messages if isinstance(message, ToolResult)}
    for message in messages:
        if isinstance(message, User):
            yield message
        elif isinstance(message, Assistant) and (reply := _sendable(message, prefix)):
            yield reply
            for call in reply.calls:
                yield results.get(call.id) or ToolResult(call.id, _INTERRUPTED, "interrupted")


def _sendable(reply: Assistant, prefix: Prefix) -> Assistant | None:
    origin, at = prefix.origin, reply.at if prefix.added else 0  # Otherwise a time only adds to the size.
    parts: list[Text | Thinking | ToolCall] = []
    for part in reply.parts:
        if isinstance(part, ToolCall):
            parts.append(_sendable_call(part, is_native=reply.origin == origin))
        elif part.text.strip() if isinstance(part, Text) else part.opaque and reply.origin == origin:
            parts.append(part)
    return None if all(isinstance(part, Thinking) for part in parts) else Assistant(tuple(parts), at=at)


def _sendable_call(call: ToolCall, *, is_native: bool) -> ToolCall:
    return ToolCall(
        call.id, call.name, portable_arguments(call.arguments), call.opaque if is_native else None
    )
