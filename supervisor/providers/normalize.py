"""Normalising a history that any provider produced, so that any other accepts it.

What is made of a message depends only on it and the messages before it, so a cached prefix stays the same.
"""

import functools
import re
from collections.abc import Iterator, Sequence, Set

import msgspec
from msgspec.structs import replace

from ...protocol.conversation import Assistant, ChatMessage, Text, Thinking, ToolCall, ToolResult, User
from .decoding import is_object

PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
_NOTHING = Text("(empty)")  # Anthropic refuses a blank text, and an absent message would break the turns.


def normalize_messages(
    messages: Sequence[ChatMessage], origin: str, stale: Set[int] = frozenset()
) -> Iterator[ChatMessage]:
    """A reply with no origin counts as native. `stale` has the fingerprints that this origin refused."""
    used: set[str] = set()
    renamed: dict[str, list[str]] = {}
    for message in messages:
        if isinstance(message, User):
            yield User(tuple(part for part in message.parts if part.text.strip()) or (_NOTHING,))
        elif isinstance(message, ToolResult):
            call_id = (renamed.get(message.call_id) or [message.call_id]).pop(0)
            content = message.content if message.content.strip() else _NOTHING.text
            yield ToolResult(call_id, content, message.status, pictures=message.pictures)
        else:
            is_native = message.origin in ("", origin) and not (
                stale and stale & opaque_fingerprints([message])
            )
            parts: list[Text | Thinking | ToolCall] = []
            renamed = {}
            for part in message.parts:
                if isinstance(part, ToolCall):
                    call = _call(part, used)
                    renamed.setdefault(part.id, []).append(call.id)
                    parts.append(call if is_native else replace(call, opaque=None))
                elif part.text.strip() if isinstance(part, Text) else is_native and part.opaque:
                    parts.append(part)
            while parts and isinstance(parts[-1], Thinking):  # Thinking that led to nothing is refused.
                parts.pop()
            yield Assistant(tuple(parts) or (_NOTHING,))


def opaque_fingerprints(messages: Sequence[ChatMessage]) -> set[int]:
    """A fingerprint of each piece of opaque data."""
    parts = (part for message in messages if isinstance(message, Assistant) for part in message.parts)
    return {
        hash(msgspec.json.encode(part.opaque)) for part in parts if not isinstance(part, Text) and part.opaque
    }


def _call(call: ToolCall, used: set[str]) -> ToolCall:
    call_id, number = call.id, len(used)
    while call_id in used or not PORTABLE_ID.fullmatch(call_id):
        call_id, number = f"call_{number}", number + 1
    used.add(call_id)
    return ToolCall(call_id, portable_name(call.name), portable_arguments(call.arguments), call.opaque)


@functools.lru_cache(256)
def portable_name(name: str) -> str:
    return _NOT_IN_A_NAME.sub("_", name)[:64] or "unnamed"


def portable_arguments(arguments: str) -> str:
    """llama.cpp answers 500 for ever to a history with broken arguments."""
    check = _is_object_remembered if len(arguments) <= 512 else is_object
    return arguments if check(arguments) else "{}"


# Every request brings all the earlier calls again. Long ones would hold too much memory.
_is_object_remembered = functools.lru_cache(2**14)(is_object)
