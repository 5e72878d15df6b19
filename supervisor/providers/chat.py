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
from .base import Endpoint, ModelParams, ModelRequest, Quirks, Wire, cache_mark, user_text, without_empty
from .decoding import ENDED_EARLY, CacheUsage, Count, encodable, for_an_hour, parse, stop_for
from .errors import ProviderError, from_stream
from .images import with_images_after_results
from .inline_thinking import ThinkTagSplitter
from .quirks import resolve_params

# Gemini's documented stand-in, for a call that another model made.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_REPLAYED = ("reasoning_content", "reasoning_details", "thinking_blocks")


def _body(endpoint: Endpoint, request: ModelRequest, quirks: Quirks) -> dict[str, Any]:
    params, cache_key = resolve_params(request.tuning, quirks), request.tuning.cache_key
    messages = [{"role": "system", "content": request.system}] if request.system else []
    messages += [_message(message, quirks) for message in with_images_after_results(request.messages)]
    if quirks.caching == "marked":
        _mark_for_cache(messages, request.tuning)
    is_switched_off = quirks.thinking == "switch" and params.effort == "none"
    return without_empty(
        model=endpoint.model,
        stream=True,
        stream_options={"include_usage": True},
        temperature=params.temperature,
        **{quirks.limit_field: params.max_tokens},
        reasoning=without_empty(effort=params.effort) if quirks.nests_effort else None,
        reasoning_effort=None if quirks.nests_effort or is_switched_off else params.effort,
        thinking={"type": "disabled"} if is_switched_off else None,
        prompt_cache_key=cache_key if quirks.caching == "keyed" else None,
        tools=[{"type": "function", "function": tool} for tool in request.tools],
        messages=messages,
    )


def _mark_for_cache(messages: list[dict[str, Any]], tuning: ModelParams) -> None:
    """The system prompt, and the ends of this request and the last, since a server looks only so far back."""
    ends: list[dict[str, Any]] = []
    for message, following in zip(messages, [*messages[1:], {"role": "assistant"}], strict=True):
        if message["role"] != "assistant":
            if isinstance(message["content"], str):  # All of them, or each would change when its mark goes.
                message["content"] = [{"type": "text", "text": message["content"]}]
            if following["role"] == "assistant":
                ends.append(message)
    for message in [messages[0], *(ends[-2:] if tuning.cache_key else ())]:
        message["content"][0]["cache_control"] = cache_mark(tuning)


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
            fields = [name for name in _REPLAYED if name in part.opaque]
            encoded |= {name: part.opaque[name] or part.text for name in fields}
    if quirks.call_proof == "reasoning":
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


class _Piece(msgspec.Struct):
    """Mistral's reasoning models send content as a list of these."""

    text: str | None = None
    thinking: "list[_Piece] | str | None" = None


def _text_of(content: list[_Piece] | str | None) -> str:
    return "".join(piece.text or "" for piece in content) if isinstance(content, list) else content or ""


class _Delta(msgspec.Struct):
    content: str | list[_Piece] | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    thinking_blocks: list[dict[str, Any]] | None = None  # Claude's, through LiteLLM.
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
    cost: Any = None  # These three are OpenRouter's. Others use the names in other ways.
    is_byok: Any = None
    cost_details: Any = None

    def neutral(self) -> Usage:
        prompt, cache = self.prompt_tokens or 0, self.prompt_tokens_details or CacheUsage()
        # Gemini counts thinking in the total alone.
        output = max(self.completion_tokens or 0, (self.total_tokens or 0) - prompt)
        written = cache.cache_write_tokens or cache.cache_creation_tokens or 0
        by_ttl = cache.cache_creation_token_details
        return Usage(prompt, output, cache.cached_tokens or 0, written, for_an_hour(by_ttl), self._charged())

    def _charged(self) -> float | None:
        """With the user's own key behind it, `cost` is only the router's fee."""
        details = self.cost_details if isinstance(self.cost_details, dict) else {}
        terms: list[Any] = [self.cost, *([details.get("upstream_inference_cost")] if self.is_byok else [])]
        return (
            float(sum(terms)) if all(type(one) in (int, float) and 0 <= one < 1e9 for one in terms) else None
        )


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
            parts.append(Thinking(thinking, encodable(self._replay) or None, self._is_signed_by_claude()))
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
        for block in delta.thinking_blocks or ():
            self._merge_block(block)
        pieces = delta.content if isinstance(delta.content, list) else ()
        thought = delta.reasoning_content or delta.reasoning or "".join(_text_of(p.thinking) for p in pieces)
        shown = self._splitter.take(thought, _text_of(delta.content) or delta.refusal)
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

    def _is_signed_by_claude(self) -> bool:
        formats = (str(detail.get("format")) for detail in self._replay.get("reasoning_details", ()))
        return "thinking_blocks" in self._replay or any(one.startswith("anthropic") for one in formats)

    def _merge_block(self, piece: dict[str, Any]) -> None:
        """A signature ends a block. Some versions repeat the whole text with it."""
        blocks: list[dict[str, Any]] = self._replay.setdefault("thinking_blocks", [])
        if piece.get("type") != "thinking":
            blocks.append({"type": piece.get("type"), "data": piece.get("data")})
            return
        if not blocks or blocks[-1].get("signature") != "":
            blocks.append({"type": "thinking", "thinking": "", "signature": ""})
        block, text = blocks[-1], str(piece.get("thinking") or "")
        block["signature"] = piece.get("signature") or ""
        if not (block["signature"] and text == block["thinking"]):
            block["thinking"] += text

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
