"""OpenAI's chat completions, as OpenAI-compatible servers really speak it."""

import json
from typing import Any, assert_never

import msgspec

from ...protocol.conversation import Assistant, Text, Thinking, ToolCall, ToolResult, Usage, User, Utterance
from ...protocol.events import Delta, TextDelta, ThinkingDelta
from ...protocol.text import valid_text
from .base import Endpoint, ModelRequest, Wire, spoken
from .failures import ProviderError, message_of


def _headers(key: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def _body(endpoint: Endpoint, request: ModelRequest) -> dict[str, Any]:
    return {
        "model": endpoint.model,
        "stream": True,
        "stream_options": {"include_usage": True},
        "tools": [{"type": "function", "function": tool} for tool in request.tools],
        "messages": [{"role": "system", "content": request.system}, *map(_message, request.messages)],
    }


def _message(message: Utterance) -> dict[str, Any]:
    match message:
        case User(parts=parts):
            return {"role": "user", "content": "\n\n".join(map(spoken, parts))}
        case ToolResult(call_id=call_id, content=content):
            return {"role": "tool", "tool_call_id": call_id, "content": content}
        case Assistant():
            encoded: dict[str, Any] = {"role": "assistant", "content": message.text}
            for part in message.parts:
                if isinstance(part, ToolCall):
                    function = {"name": part.name, "arguments": part.arguments}
                    call = {"id": part.id, "type": "function", "function": function, **(part.opaque or {})}
                    encoded.setdefault("tool_calls", []).append(call)
                elif isinstance(part, Thinking) and part.opaque:
                    encoded |= {name: value or part.text for name, value in part.opaque.items()}
            return encoded
        case _:
            assert_never(message)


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
    finish_reason: str | None = None


class _CacheUsage(msgspec.Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _CacheUsage | None = None

    def neutral(self) -> Usage:
        prompt, cache = self.prompt_tokens or 0, self.prompt_tokens_details or _CacheUsage()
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
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._replay: dict[str, Any] = {}  # Fields to send back; None stands for the thinking text.
        self._calls: list[_Call] = []
        self._call_at: dict[int | None, _Call] = {}
        self._usage = Usage()
        self._finish_reason: str | None = None
        self._refused = self.is_done = False

    def feed(self, payload: str) -> list[Delta]:
        self.is_done |= payload.strip() == "[DONE]"
        if self.is_done or not payload.strip():
            return []
        try:
            # The standard parser, because it lets through half a surrogate pair for the next chunk to finish.
            chunk = msgspec.convert(json.loads(payload), _Chunk)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise ProviderError("malformed", f"{error}: {payload}") from None
        if chunk.error:
            raise ProviderError("cut", message_of(chunk.error))
        if usage := chunk.usage or (chunk.x_groq and chunk.x_groq.usage):
            self._usage = usage.neutral()  # It can come several times; the last is the total.
        choice = chunk.choices[0] if chunk.choices else _Choice()
        self._finish_reason = choice.finish_reason or self._finish_reason
        return self._take(choice.delta) if choice.delta else []

    def finish(self) -> Assistant:
        if self._finish_reason == "error" or not (self._finish_reason or self.is_done):
            raise ProviderError("cut", "The stream ended before the reply did.")
        is_cut = self._finish_reason == "length"
        parts: list[Text | Thinking | ToolCall] = []
        if self._thinking or self._replay:
            parts.append(Thinking(valid_text("".join(self._thinking)), self._replay or None))
        if self._text:
            parts.append(Text(valid_text("".join(self._text))))
        for call in self._calls:
            name, arguments = valid_text(call.name), valid_text("".join(call.arguments))
            parts.append(ToolCall(call.id, name, arguments, call.opaque, is_cut and call is self._calls[-1]))
        refused = self._refused or self._finish_reason == "content_filter"
        return Assistant(tuple(parts), "length" if is_cut else "refusal" if refused else "end", self._usage)

    def _take(self, delta: _Delta) -> list[Delta]:
        shown: list[Delta] = []
        if delta.reasoning_content:
            self._replay["reasoning_content"] = None
        for detail in delta.reasoning_details or ():
            self._merge_detail(detail)
        if thinking := delta.reasoning_content or delta.reasoning:
            self._thinking.append(thinking)
            shown.append(ThinkingDelta(valid_text(thinking)))
        if text := delta.content or delta.refusal:
            self._refused |= bool(delta.refusal)
            self._text.append(text)
            shown.append(TextDelta(valid_text(text)))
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
        if piece.extra_content:
            call.opaque = {"extra_content": piece.extra_content}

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


CHAT = Wire("/chat/completions", _headers, _body, ChatDecoder)
