"""Anthropic's Messages API: the request body and the stream decoder."""

import json
from collections.abc import Sequence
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
from ..settings.presets import PRESETS
from .base import Endpoint, ModelRequest, Quirks, Wire, bearer, cache_mark, user_text, without_empty
from .decoding import ENDED_EARLY, CacheWrites, Count, for_an_hour, parse, stop_for
from .errors import ProviderError, from_stream
from .quirks import ResolvedParams, resolve_params

_DEFAULT_OUTPUT = 64_000  # The field is required.
_BUDGETS = {"low": 2048, "medium": 8192, "high": 16_384, "xhigh": 24_576, "max": 32_000}
_MIN_BUDGET = 1024
_INLINE_TOOLS = "inline-tools-2026-09-15"
_EVENTS = {"message", "message_start", "message_delta", "message_stop", "error"}
_EVENTS |= {"content_block_start", "content_block_delta"}


def _headers(endpoint: Endpoint) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01", **_credentials(endpoint)}


def _credentials(endpoint: Endpoint) -> dict[str, str]:
    as_key, as_token = without_empty(**{"x-api-key": endpoint.key}), bearer(endpoint)
    if endpoint.provider == "bedrock":
        from .clouds import is_at_bedrock_runtime

        return as_key if is_at_bedrock_runtime(endpoint) else as_token
    if endpoint.provider == "anthropic" and endpoint.key_command:
        if not PRESETS["anthropic"].is_own_address(endpoint.base_url):
            return as_key | as_token  # A gateway may read either, and Anthropic refuses both at once.
        return as_key if (endpoint.key or "").startswith("sk-ant-api") else as_token
    return as_token if endpoint.is_token or endpoint.key_command or endpoint.provider == "vertex" else as_key


def _body(endpoint: Endpoint, request: ModelRequest, quirks: Quirks) -> dict[str, Any]:
    params = resolve_params(request.tuning, quirks)
    max_tokens = params.max_tokens or min(quirks.max_output or _DEFAULT_OUTPUT, _DEFAULT_OUTPUT)
    system = [{"type": "text", "text": request.system}] if request.system.strip() else []
    tools = [_tool(tool, quirks) for tool in request.opening_tools]
    messages = _messages(request, quirks)
    # The server looks only 20 blocks back from a mark, so the end of the previous request is marked too.
    ends = [message["content"][-1] for message in messages if message["role"] == "user"][-2:]
    for block in [*(system or tools)[-1:], *(ends if request.tuning.cache_key else ())]:
        block["cache_control"] = cache_mark(request.tuning)
    return without_empty(
        model=endpoint.model,
        stream=True,
        max_tokens=max_tokens,
        temperature=params.temperature and min(params.temperature, 1),  # Others go up to 2.
        thinking=_thinking(request, quirks, params, max_tokens),
        output_config=without_empty(effort=params.effort if params.thinks else None),
        tools=tools,
        system=system,
        messages=messages,
    )


def _thinking(
    request: ModelRequest, quirks: Quirks, params: ResolvedParams, max_tokens: int
) -> dict[str, Any]:
    if params.effort == "none":
        return {"type": "disabled"}
    if not params.thinks:
        return {}
    if quirks.thinking == "adaptive":
        return without_empty(type="adaptive", display="summarized" if quirks.hides_thinking else None)
    budget = min(_BUDGETS[request.tuning.effort or "low"], max_tokens // 2)  # The rest is for the answer.
    if budget < _MIN_BUDGET or _began_without_thinking(request.messages):
        return {}
    return {"type": "enabled", "budget_tokens": budget}


def _began_without_thinking(messages: Sequence[ChatMessage]) -> bool:
    """A model with a budget cannot start to think within a turn, as after a compaction or a switch."""
    first = None
    for message in reversed(messages):
        if isinstance(message, User):
            break
        first = message
    return isinstance(first, Assistant) and not isinstance(first.parts[0], Thinking)


def _tool(tool: ToolSchema, quirks: Quirks) -> dict[str, Any]:
    eager = {"eager_input_streaming": True} if quirks.buffers_arguments else {}
    return {"name": tool.name, "description": tool.description, "input_schema": tool.parameters, **eager}


def _messages(request: ModelRequest, quirks: Quirks) -> list[dict[str, Any]]:
    """All the results of a reply, and what the user said after them, must share one message."""
    messages: list[dict[str, Any]] = []
    for one in request.transcript():
        if isinstance(one, list):
            definitions = ({"type": "tool_definition", "definition": _tool(tool, quirks)} for tool in one)
            role, blocks = "system", [{"type": "tool_addition", "tool": tool} for tool in definitions]
        else:
            role, blocks = "assistant" if isinstance(one, Assistant) else "user", _blocks(one)
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"] += blocks
    return messages


def _betas(body: dict[str, Any]) -> list[str]:
    return [_INLINE_TOOLS] if any(message["role"] == "system" for message in body["messages"]) else []


def _blocks(message: ChatMessage) -> list[dict[str, Any]]:
    match message:
        case User(parts=parts):
            return [*_images(message), *({"type": "text", "text": user_text(part)} for part in parts)]
        case ToolResult(call_id=call_id, content=text, is_error=is_error):
            content = [{"type": "text", "text": text}, *_images(message)] if message.pictures else text
            return [{"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": is_error}]
        case Assistant(parts=parts):
            return list(map(_block, parts))
        case _:
            assert_never(message)


def _images(message: ChatMessage) -> list[dict[str, Any]]:
    return [
        {"type": "image", "source": {"type": "base64", "media_type": one.media_type, "data": one.base64}}
        for one in images_in(message)
    ]


def _block(part: Text | Thinking | ToolCall) -> dict[str, Any]:
    match part:
        case Text(text=text):
            return {"type": "text", "text": text}
        case Thinking(opaque={"data": data}):
            return {"type": "redacted_thinking", "data": data}
        case Thinking(text=text, opaque=opaque):
            return {"type": "thinking", "thinking": text, "signature": (opaque or {}).get("signature", "")}
        case ToolCall():
            return {
                "type": "tool_use",
                "id": part.id,
                "name": part.name,
                "input": msgspec.Raw(part.arguments),
            }
        case _:
            assert_never(part)


class _Usage(msgspec.Struct):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_creation: CacheWrites | None = None


class _Piece(msgspec.Struct):
    """The start of a block, or more of it."""

    type: str = ""
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    data: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    partial_json: str | None = None


class _StopDetails(msgspec.Struct):
    explanation: str | None = None


class _Delta(_Piece):
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None


class _Message(msgspec.Struct):
    usage: _Usage | None = None


class _Event(msgspec.Struct):
    type: str = ""
    index: int = 0
    message: _Message | str | None = None
    content_block: _Piece | None = None
    delta: _Delta | None = None
    usage: _Usage | None = None
    error: Any = None
    content: list[_Piece] | None = None  # These two come from a server that does not stream.
    stop_reason: str | None = None


class AnthropicDecoder:
    def __init__(self) -> None:
        self._blocks: dict[int, list[_Piece]] = {}
        self._counts: dict[str, Any] = {}
        self._stop_reason: str | None = None
        self._explanation = ""
        self.usage, self.call_chars, self.is_done = Usage(), 0, False

    def feed(self, payload: str) -> list[Delta]:
        if self.is_done or payload.strip() in ("", "[DONE]"):
            return []
        event = parse(payload, _Event, _EVENTS)
        if event.error:
            raise from_stream(event.error)
        if usage := event.message.usage if isinstance(event.message, _Message) else event.usage:
            self._count(usage, is_first=event.type == "message_start")
        match event:
            case _Event(type="content_block_start", content_block=_Piece() as start):
                self._blocks[event.index] = [start]
                return _shown(start)
            case _Event(type="content_block_delta", delta=_Piece() as more) if event.index in self._blocks:
                self._blocks[event.index].append(more)
                self.call_chars += len(more.partial_json or "")
                return _shown(more)
            case _Event(type="message_delta", delta=_Delta(stop_reason=str(reason), stop_details=details)):
                self._stop_reason = reason
                if reason == "refusal" and details and details.explanation:
                    self._explanation = valid_text(details.explanation)
                    return [TextDelta(self._explanation)]
            case _Event(type="message_stop"):
                self.is_done = True
            case _Event(type="message", content=list(blocks)):
                self._blocks = {index: [block] for index, block in enumerate(blocks)}
                self._stop_reason, self.is_done = event.stop_reason, True
                return [delta for block in blocks for delta in _shown(block)]
        return []

    def finish(self) -> Assistant:
        if not self._stop_reason:
            raise ProviderError("cut", ENDED_EARLY)
        parts = [part for pieces in self._blocks.values() if (part := _part(pieces))]
        if self._stop_reason == "schema_enforcement_failed":
            return Assistant((), usage=self.usage)
        if (stop := stop_for(self._stop_reason)) == "refusal":
            words = [
                part for part in [*parts, Text(self._explanation)] if isinstance(part, Text) and part.text
            ]
            return Assistant(tuple(words), "refusal", self.usage)
        if stop == "length" and parts and isinstance(parts[-1], ToolCall):
            parts[-1] = msgspec.structs.replace(parts[-1], is_cut=True)
        return Assistant(tuple(parts), stop, self.usage)

    def _count(self, usage: _Usage, *, is_first: bool) -> None:
        # Each is a running total, and one that is left out still holds.
        self._counts |= without_empty(**msgspec.structs.asdict(usage))
        fresh, output, read, written, by_ttl = (
            self._counts.get(name, 0) for name in _Usage.__struct_fields__
        )
        # The first count of the output is made before there is any.
        self.usage = Usage(
            fresh + read + written, 0 if is_first else output, read, written, for_an_hour(by_ttl)
        )


def _shown(piece: _Piece) -> list[Delta]:
    if piece.thinking:
        return [ThinkingDelta(valid_text(piece.thinking))]
    return [TextDelta(valid_text(piece.text))] if piece.text else []


def _part(pieces: list[_Piece]) -> Text | Thinking | ToolCall | None:
    def joined(field: str) -> str:
        return valid_text("".join(getattr(piece, field) or "" for piece in pieces))

    match pieces[0]:
        case _Piece(type="text") if text := joined("text"):
            return Text(text)
        case _Piece(type="thinking"):
            signature = joined("signature")
            return Thinking(
                joined("thinking"), without_empty(signature=signature) or None, is_bound=bool(signature)
            )
        case _Piece(type="redacted_thinking"):
            return Thinking("", {"data": joined("data")}, is_bound=True)
        case _Piece(type="tool_use", input=whole):  # In a stream, `input` is an empty placeholder.
            arguments = joined("partial_json") or (json.dumps(whole) if whole else "")
            return ToolCall(joined("id"), joined("name"), arguments)
        case _:
            return None


WIRE = Wire(lambda endpoint: endpoint.root_url("/v1/messages"), _body, AnthropicDecoder, _headers, _betas)
