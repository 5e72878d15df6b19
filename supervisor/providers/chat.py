"""OpenAI's Chat Completions API, as OpenAI-compatible servers really speak it."""

import json
from typing import Any, assert_never

import msgspec

from ...protocol.conversation import (
    Assistant,
    ChatMessage,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
    Usage,
    User,
    images_in,
)
from ...protocol.events import Delta
from ...protocol.text import valid_text
from .base import Endpoint, ModelRequest, Quirks, Wire, user_text, without_empty
from .decoding import ENDED_EARLY, CacheUsage, Count, encodable, parse, stop_for
from .errors import ProviderError, from_stream
from .images import with_images_after_results
from .inline_thinking import ThinkTagSplitter
from .quirks import resolve_params

# Gemini's documented stand-in, for a call that another model made.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def _body(endpoint: Endpoint, request: ModelRequest, quirks: Quirks) -> dict[str, Any]:
    params, cache_key = resolve_params(request.tuning, quirks), request.tuning.cache_key
    messages = [{"role": "system", "content": request.system}] if request.system else []
    messages += [_message(message, quirks) for message in with_images_after_results(request.messages)]
    if quirks.caching == "marked":
        _mark_for_cache([*messages[:1], *messages[1:][-1:]] if cache_key else messages[:1])
    return without_empty(
        model=endpoint.model,
        stream=True,
        stream_options={"include_usage": True},
        temperature=params.temperature,
        **{quirks.limit_field: params.max_tokens},
        reasoning=without_empty(effort=params.effort) if quirks.nests_effort else None,
        reasoning_effort=None if quirks.nests_effort else params.effort,
        prompt_cache_key=cache_key if quirks.caching == "keyed" else None,
        tools=[{"type": "function", "function": tool} for tool in request.tools],
        messages=messages,
    )


def _mark_for_cache(messages: list[dict[str, Any]]) -> None:
    for message in messages:
        content = message["content"]
        first, *rest = [{"type": "text", "text": content}] if isinstance(content, str) else content
        message["content"] = [{**first, "cache_control": {"type": "ephemeral"}}, *rest]


def _message(message: ChatMessage, quirks: Quirks) -> dict[str, Any]:
    match message:
        case User(parts=parts):
            text = "\n\n".join(map(user_text, parts))
            images = [{"type": "image_url", "image_url": {"url": one.url}} for one in images_in(message)]
            return {"role": "user", "content": [{"type": "text", "text": text}, *images] if images else text}
        case ToolResult(call_id=call_id, content=content):
            return {"role": "tool", "tool_call_id": call_id, "content": content}
        case Assistant():
            return _reply(message, quirks)
        case _:
            assert_never(message)


def _reply(reply: Assistant, quirks: Quirks) -> dict[str, Any]:
    encoded: dict[str, Any] = {"role": "assistant", "content": reply.text}
    for part in reply.parts:
        if isinstance(part, ToolCall):
            function = {"name": part.name, "arguments": part.arguments}
            extra = without_empty(extra_content=part.opaque.get("extra_content")) if part.opaque else {}
            call = {"id": part.id, "type": "function", "function": function, **extra}
            encoded.setdefault("tool_calls", []).append(call)
        elif isinstance(part, Thinking) and part.opaque:
            fields = [name for name in ("reasoning_content", "reasoning_details") if name in part.opaque]
            encoded |= {name: part.opaque[name] or part.text for name in fields}
    if quirks.call_proof == "reasoning" and reply.calls:
        encoded.setdefault("reasoning_content", "")
    elif quirks.call_proof == "signature" and reply.calls:
        encoded["tool_calls"][0].setdefault("extra_content", _UNSIGNED)
    return encoded


class _Function(msgspec.Struct):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _CallDelta(msgspec.Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None


class _Delta(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    tool_calls: list[_CallDelta] | None = None


class _Choice(msgspec.Struct):
    delta: _Delta | None = None
    message: _Delta | None = None  # From a server that does not stream.
    finish_reason: str | None = None
    error: Any = None


class _Usage(msgspec.Struct):
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    total_tokens: Count | None = None
    prompt_tokens_details: CacheUsage | None = None

    def neutral(self) -> Usage:
        prompt, cache = self.prompt_tokens or 0, self.prompt_tokens_details or CacheUsage()
        # Gemini counts thinking in the total alone.
        output = max(self.completion_tokens or 0, (self.total_tokens or 0) - prompt)
        return Usage(prompt, output, cache.cached_tokens or 0, cache.cache_write_tokens or 0)


class _Groq(msgspec.Struct):
    usage: _Usage | None = None


class _Chunk(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    x_groq: _Groq | None = None
    error: Any = None


class _Call(msgspec.Struct):
    id: str = ""
    name: str = ""
    arguments: list[str] = msgspec.field(default_factory=list)
    opaque: dict[str, Any] | None = None


class ChatDecoder:
    def __init__(self) -> None:
        self._splitter = ThinkTagSplitter()
        self._replay: dict[str, Any] = {}  # Fields to send back; None stands for the thinking text.
        self._calls: list[_Call] = []
        self._call_at: dict[int | None, _Call] = {}
        self.usage, self.call_chars = Usage(), 0
        self._finish_reason: str | None = None
        self._refused = self.is_done = False

    def feed(self, payload: str) -> list[Delta]:
        self.is_done |= payload.strip() == "[DONE]"
        if self.is_done or not payload.strip():
            return []
        chunk = parse(payload, _Chunk)
        choice = chunk.choices[0] if chunk.choices else _Choice()
        if usage := chunk.usage or (chunk.x_groq and chunk.x_groq.usage):
            self.usage = usage.neutral()  # It can come several times; the last is the total.
        if error := chunk.error or choice.error:
            raise from_stream(error)
        self._finish_reason = choice.finish_reason or self._finish_reason
        return self._take(choice.delta or choice.message or _Delta())

    def finish(self) -> Assistant:
        if not (self._finish_reason or self.is_done):
            raise ProviderError("cut", ENDED_EARLY)
        stop = stop_for(self._finish_reason or "stop")  # Some servers say only [DONE].
        is_cut = stop == "length"
        parts: list[Text | Thinking | ToolCall] = []
        thinking, text = self._splitter.finish()
        if thinking or self._replay:
            parts.append(Thinking(thinking, encodable(self._replay) or None))
        if text:
            parts.append(Text(text))
        for call in self._calls:
            call_id, name, arguments = map(valid_text, (call.id, call.name, "".join(call.arguments)))
            parts.append(ToolCall(call_id, name, arguments, call.opaque, is_cut and call is self._calls[-1]))
        return Assistant(tuple(parts), "refusal" if self._refused and not is_cut else stop, self.usage)

    def _take(self, delta: _Delta) -> list[Delta]:
        if delta.reasoning_content:
            self._replay["reasoning_content"] = None
        for detail in delta.reasoning_details or ():
            self._merge_detail(detail)
        self._refused |= bool(delta.refusal)
        shown = self._splitter.take(
            delta.reasoning_content or delta.reasoning, delta.content or delta.refusal
        )
        for piece in delta.tool_calls or ():
            self._extend_call(piece)
        return shown

    def _extend_call(self, piece: _CallDelta) -> None:
        function = piece.function or _Function()
        call = self._call_at.get(piece.index)
        # Some servers give no index, or the same one to every call.
        if call is None or (piece.id != call.id if piece.id else piece.index is None and function.name):
            call = self._call_at[piece.index] = _Call(piece.id or "")
            self._calls.append(call)
        call.name = call.name or function.name or ""
        if function.arguments:
            whole = function.arguments
            call.arguments.append(whole if isinstance(whole, str) else json.dumps(whole))
            self.call_chars += len(call.arguments[-1])
        if piece.extra_content:
            call.opaque = encodable({"extra_content": piece.extra_content})

    def _merge_detail(self, detail: dict[str, Any]) -> None:
        details: list[dict[str, Any]] = self._replay.setdefault("reasoning_details", [])
        if not details or any(details[-1].get(key) != detail.get(key) for key in ("index", "type")):
            details.append({})
        merged = details[-1]
        for key, value in detail.items():
            if key in ("text", "summary") and isinstance(value, str):
                merged[key] = f"{merged.get(key) or ''}{valid_text(value)}"
            elif value or key not in merged:
                merged[key] = value


WIRE = Wire(lambda endpoint: endpoint.url("/chat/completions"), _body, ChatDecoder)
