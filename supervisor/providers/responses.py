"""OpenAI's Responses API, with nothing stored at the server: reasoning is sent back encrypted.

The server checks that a reasoning item and the items after it come together, and knows them by their ids.
So a reply is sent back with all its ids or with none. A `Text` has no room for an id or a phase, and these
travel in an empty `Thinking` just before it.
"""

from collections.abc import Iterator
from typing import Any, assert_never

import msgspec

from ...protocol.conversation import (
    Assistant,
    ChatMessage,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
    ToolSchema,
    Usage,
    User,
    images_in,
)
from ...protocol.events import Delta, TextDelta, ThinkingDelta
from ...protocol.text import valid_text
from .base import Endpoint, ModelRequest, Quirks, Wire, user_text, without_empty
from .decoding import ENDED_EARLY, CacheUsage, Count, encodable, is_object, parse, stop_for
from .errors import ProviderError, from_stream
from .quirks import resolve_params

_MIN_OUTPUT = 16  # The server refuses a lower limit.
_BETWEEN_THOUGHTS = "\n\n"
_DELTAS = {
    "response.output_text.delta": TextDelta,
    "response.refusal.delta": TextDelta,
    "response.reasoning_summary_text.delta": ThinkingDelta,
    "response.reasoning_text.delta": ThinkingDelta,
}
_NEXT_THOUGHT = "response.reasoning_summary_part.added"
_ARGUMENTS = "response.function_call_arguments.delta"
_ENDINGS = ("response.completed", "response.incomplete", "response.failed", "error")
_EVENTS = {*_DELTAS, _NEXT_THOUGHT, _ARGUMENTS, "response.output_item.done", *_ENDINGS}


def _body(endpoint: Endpoint, request: ModelRequest, quirks: Quirks) -> dict[str, Any]:
    params = resolve_params(request.tuning, quirks)
    return without_empty(
        model=endpoint.model,
        stream=True,
        store=False,
        include=["reasoning.encrypted_content"] if quirks.efforts else None,
        reasoning=without_empty(effort=params.effort, summary="auto" if params.thinks else None),
        temperature=params.temperature,
        max_output_tokens=params.max_tokens and max(params.max_tokens, _MIN_OUTPUT),
        prompt_cache_key=request.tuning.cache_key,
        tools=list(map(_tool, request.opening_tools)),
        instructions=request.system,
        input=[item for one in request.transcript() for item in _items(one)],
    )


def _tool(tool: ToolSchema) -> dict[str, Any]:
    """Left to itself, the server makes a schema strict, and with that every optional argument required."""
    return {"type": "function", **msgspec.structs.asdict(tool), "strict": False}


def _items(message: ChatMessage | list[ToolSchema]) -> list[dict[str, Any]]:
    match message:
        case list():
            return [{"type": "additional_tools", "role": "developer", "tools": list(map(_tool, message))}]
        case User(parts=parts):
            return [
                {
                    "type": "message",
                    "role": "user",
                    "content": _content("\n\n".join(map(user_text, parts)), message),
                }
            ]
        case ToolResult(call_id=call_id, content=content):
            return [
                {"type": "function_call_output", "call_id": call_id, "output": _content(content, message)}
            ]
        case Assistant():
            return list(_output_items(message))
        case _:
            assert_never(message)


def _content(text: str, message: ChatMessage) -> str | list[dict[str, Any]]:
    images = [{"type": "input_image", "image_url": one.url, "detail": "auto"} for one in images_in(message)]
    return [{"type": "input_text", "text": text}, *images] if images else text


def _output_items(reply: Assistant) -> Iterator[dict[str, Any]]:
    label: dict[str, Any] = {}
    for part in reply.parts:
        match part:
            case Thinking(opaque={"message": dict(label)}):
                continue
            case Thinking(opaque={"reasoning": dict(item)}):
                yield {"type": "reasoning", **item}
            case Text(text=text) if "id" in label:
                content = [{"type": "output_text", "text": text, "annotations": []}]
                yield {
                    "type": "message",
                    "role": "assistant",
                    "status": "completed",
                    **label,
                    "content": content,
                }
            case Text(text=text):
                yield {"type": "message", "role": "assistant", **label, "content": text}
            case ToolCall():
                ids = without_empty(id=(part.opaque or {}).get("id"), call_id=part.id)
                yield {"type": "function_call", **ids, "name": part.name, "arguments": part.arguments}
        label = {}


class _Words(msgspec.Struct):
    text: str | None = None
    refusal: str | None = None


class _Item(msgspec.Struct):
    type: str = ""
    id: str | None = None
    status: str | None = None
    phase: str | None = None
    content: list[_Words] | None = None
    summary: list[_Words] | None = None
    encrypted_content: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: str | None = None


class _Usage(msgspec.Struct):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    input_tokens_details: CacheUsage | None = None

    def neutral(self) -> Usage:
        cache = self.input_tokens_details or CacheUsage()
        counts = (self.input_tokens, self.output_tokens, cache.cached_tokens, cache.cache_write_tokens)
        return Usage(*(count or 0 for count in counts))


class _Incomplete(msgspec.Struct):
    reason: str | None = None


class _Response(msgspec.Struct):
    status: str | None = None
    output: list[_Item] | None = None
    usage: _Usage | None = None
    incomplete_details: _Incomplete | None = None
    error: Any = None

    @property
    def finish_reason(self) -> str:
        if self.incomplete_details and self.incomplete_details.reason:
            return self.incomplete_details.reason
        return "length" if self.status == "incomplete" else self.status or "completed"


class _Event(_Response):
    """A server that does not stream sends the response itself."""

    type: str = ""
    delta: str | None = None
    summary_index: int | None = None
    item: _Item | None = None
    response: _Response | None = None


class ResponsesDecoder:
    def __init__(self) -> None:
        self._items: list[_Item] = []
        self._response = _Response()
        self.usage, self.call_chars, self.is_done = Usage(), 0, False

    def feed(self, payload: str) -> list[Delta]:
        if self.is_done or payload.strip() in ("", "[DONE]"):
            return []
        event = parse(payload, _Event, _EVENTS)
        response = event.response or event
        if response.usage:
            self.usage = response.usage.neutral()
        if error := response.error:
            raise from_stream(error)
        if event.type == "error" or response.status == "failed":
            raise from_stream(parse(payload, dict[str, Any]))
        if response.status in ("completed", "incomplete") or event.type == "response.completed":
            self._response, self.is_done = response, True
        elif event.item:
            self._items.append(event.item)
        elif event.delta and (kind := _DELTAS.get(event.type)):
            return [kind(valid_text(event.delta))]
        elif event.delta and event.type == _ARGUMENTS:
            self.call_chars += len(event.delta)
        elif event.type == _NEXT_THOUGHT and event.summary_index:
            return [ThinkingDelta(_BETWEEN_THOUGHTS)]
        return []

    def finish(self) -> Assistant:
        if not self.is_done:
            raise ProviderError("cut", ENDED_EARLY)
        response = self._response
        items = [*self._items, *(response.output or [])[len(self._items) :]]
        keeps_ids = all(item.encrypted_content and item.id for item in items if item.type == "reasoning")
        parts = [part for item in items for part in _parts(item, keeps_ids=keeps_ids)]
        stop = stop_for(response.finish_reason)
        is_cut = stop != "end"
        # llama.cpp calls a reply complete that ends in the middle of a call.
        if (
            parts
            and isinstance(last := parts[-1], ToolCall)
            and (is_cut or not is_object(last.arguments or "{}"))
        ):
            parts[-1], is_cut = msgspec.structs.replace(last, is_cut=True), True
        refused = stop == "refusal" or any(words.refusal for item in items for words in item.content or ())
        return Assistant(tuple(parts), "refusal" if refused else "length" if is_cut else "end", self.usage)


def _parts(item: _Item, *, keeps_ids: bool) -> Iterator[Text | Thinking | ToolCall]:
    ids = encodable(without_empty(id=item.id)) if keeps_ids else {}
    if item.type == "reasoning":
        summary = [{"type": "summary_text", "text": words.text or ""} for words in item.summary or ()]
        sealed = {"reasoning": {**ids, "summary": summary, "encrypted_content": item.encrypted_content}}
        text = _BETWEEN_THOUGHTS.join(words.text or "" for words in item.summary or item.content or ())
        if text or ids:
            yield Thinking(valid_text(text), encodable(sealed) if ids else None)
    elif item.type == "message":
        if text := "".join(words.text or words.refusal or "" for words in item.content or ()):
            if label := ids | encodable(without_empty(phase=item.phase)):
                yield Thinking("", {"message": label})
            yield Text(valid_text(text))
    elif item.type == "function_call":
        call_id, name, arguments = (
            valid_text(field or "") for field in (item.call_id, item.name, item.arguments)
        )
        yield ToolCall(call_id, name, arguments, ids or None, is_cut=item.status == "incomplete")


WIRE = Wire(lambda endpoint: endpoint.url("/responses"), _body, ResponsesDecoder)
