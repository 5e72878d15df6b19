"""Helpers for every stream decoder: JSON parsing, token counts and stop reasons."""

import json
from collections.abc import Container
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from ...protocol.text import valid_text
from .errors import ProviderError

T = TypeVar("T")
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**40)]  # Sums of these still fit a message to a front end.
ENDED_EARLY = "The stream ended before the reply did."
Stop = Literal["end", "length", "refusal"]
# One table for all wires, since gateways pass on the reasons of the servers behind them.
_STOPS: dict[str, Stop] = {
    **dict.fromkeys(("stop", "end", "end_turn", "complete", "completed", "finished"), "end"),
    **dict.fromkeys(("eos", "eos_token", "stop_sequence"), "end"),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), "end"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "pause_turn"), "length"),
    **dict.fromkeys(("model_length", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("refusal", "content_filter", "content_filtered", "guardrail_intervened"), "refusal"),
    **dict.fromkeys(("safety", "recitation", "prohibited_content", "blocklist", "spii"), "refusal"),
}


class CacheWrites(msgspec.Struct):
    ephemeral_1h_input_tokens: Count | None = None


def for_an_hour(writes: CacheWrites | None) -> int:
    return (writes and writes.ephemeral_1h_input_tokens) or 0


class CacheUsage(msgspec.Struct):
    """As both of OpenAI's wires give it."""

    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    cache_creation_tokens: Count | None = None  # These two are LiteLLM's.
    cache_creation_token_details: CacheWrites | None = None


def stop_for(finish_reason: str) -> Stop:
    """A reason that is not known means that the server has cut the reply short."""
    name = finish_reason.partition(":")[0].lower()  # Gemini adds details, as in "content_filter: SAFETY".
    if name not in _STOPS:
        raise ProviderError("cut", f"The server ended the reply early, with the reason: {finish_reason}")
    return _STOPS[name]


def parse(payload: str, shape: type[T], known_types: Container[str] | None = None) -> T:
    """An event of a type that is not known may use any field in any way, so it is read as an empty one."""
    try:
        # The standard parser, because it lets through half a surrogate pair for the next event to finish.
        match json.loads(payload):
            case {"type": str(kind)} if known_types and kind not in known_types:
                return shape()
            case value:
                return msgspec.convert(value, shape)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise ProviderError("malformed", f"{error}: {payload}") from None


def encodable(fields: dict[str, Any]) -> dict[str, Any]:
    """Without the lone surrogates that `parse` lets through, which would stop the journal."""
    return json.loads(valid_text(json.dumps(fields, ensure_ascii=False)))


def is_object(text: str) -> bool:
    try:
        msgspec.json.decode(text, type=dict[str, Any])
    except (ValueError, RecursionError, msgspec.DecodeError):
        return False
    return True
