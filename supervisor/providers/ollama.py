"""Ollama's native chat API. Unlike its /v1, it can be told the context window, and not to truncate."""

import json
from collections.abc import Iterator, Sequence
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
from .decoding import ENDED_EARLY, Count, parse, stop_for
from .errors import ProviderError, from_stream
from .images import with_images_after_results
from .inline_thinking import ThinkTagSplitter
from .quirks import resolve_params

_DEFAULT_WINDOW = 32_768  # Ollama's own is 4,096 on most machines. It lowers this to what the model has.


def _body(endpoint: Endpoint, request: ModelRequest, quirks: Quirks) -> dict[str, Any]:
    params = resolve_params(request.tuning, quirks)
    system = [{"role": "system", "content": request.system}] if request.system else []
    return without_empty(
        model=endpoint.model,
        stream=True,
        truncate=False,
        shift=False,
        think=params.thinks if params.effort and quirks.thinking == "switch" else params.effort,
        options=without_empty(
            num_ctx=request.tuning.window or _DEFAULT_WINDOW,
            num_predict=params.max_tokens,
            temperature=params.temperature,
        ),
        tools=[{"type": "function", "function": tool} for tool in request.tools],
        messages=[*system, *_messages(request.messages)],
    )


def _messages(messages: Sequence[ChatMessage]) -> Iterator[dict[str, Any]]:
    names: dict[str, str] = {}  # Templates know a result by its tool's name.
    for message in with_images_after_results(messages):
        match message:
            case User(parts=parts):
                images = without_empty(images=[one.base64 for one in images_in(message)])
                yield {"role": "user", "content": "\n\n".join(map(user_text, parts)), **images}
            case ToolResult(call_id=call_id, content=content):
                yield without_empty(
                    role="tool", content=content, tool_name=names.get(call_id), tool_call_id=call_id
                )
            case Assistant(parts=parts, calls=calls):
                names = {call.id: call.name for call in calls}
                thinking = "".join(part.text for part in parts if isinstance(part, Thinking))
                rest = without_empty(thinking=thinking, tool_calls=list(map(_call, calls)))
                yield {"role": "assistant", "content": message.text, **rest}
            case _:
                assert_never(message)


def _call(call: ToolCall) -> dict[str, Any]:
    return {"id": call.id, "function": {"name": call.name, "arguments": msgspec.Raw(call.arguments)}}


class _Function(msgspec.Struct):
    name: str = ""
    arguments: dict[str, Any] | str | None = None


class _Call(msgspec.Struct):
    function: _Function
    id: str | None = None


class _Message(msgspec.Struct):
    content: str | None = None
    thinking: str | None = None
    tool_calls: list[_Call] | None = None


class _Line(msgspec.Struct):
    message: _Message | None = None
    done: bool = False
    done_reason: str | None = None
    prompt_eval_count: Count | None = None
    eval_count: Count | None = None
    error: Any = None


class OllamaDecoder:
    """A call comes whole or not at all, so none is ever cut."""

    def __init__(self) -> None:
        self._splitter = ThinkTagSplitter()
        self._calls: list[ToolCall] = []
        self._last = _Line()
        self.usage, self.call_chars = Usage(), 0
        self._thinks_apart = self.is_done = False

    def feed(self, payload: str) -> list[Delta]:
        if self.is_done or not payload.strip():
            return []
        self._last = line = parse(payload, _Line)
        self.usage = Usage(line.prompt_eval_count or 0, line.eval_count or 0)
        if line.error:
            raise from_stream(line.error)
        message, self.is_done = line.message or _Message(), line.done
        self._thinks_apart |= bool(message.thinking)
        for call in message.tool_calls or ():
            given = call.function.arguments or {}
            arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
            call_id, name, arguments = map(valid_text, (call.id or "", call.function.name, arguments))
            self._calls.append(ToolCall(call_id, name, arguments))
            self.call_chars += len(arguments)
        return self._splitter.take(message.thinking, message.content)

    def finish(self) -> Assistant:
        if not self.is_done:
            raise ProviderError("cut", ENDED_EARLY)
        thinking, text = self._splitter.finish()
        # It goes back only to a template that has a place for it.
        thought = [Thinking(thinking, {"thinking": None} if self._thinks_apart else None)] if thinking else []
        parts = (*thought, *([Text(text)] if text else []), *self._calls)
        return Assistant(parts, stop_for(self._last.done_reason or "stop"), self.usage)


WIRE = Wire(lambda endpoint: endpoint.root_url("/api/chat"), _body, OllamaDecoder, framing="lines")
