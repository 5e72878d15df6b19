"""What the decoders of all wires share."""

import json
from collections.abc import Container
from typing import Annotated, Any, TypeVar

import msgspec

from ...protocol.text import valid_text
from .failures import ProviderError

T = TypeVar("T")
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**40)]  # Sums of these still fit a message to a front end.

ENDED_EARLY = "The stream ended before the reply did."


class CacheUsage(msgspec.Struct):
    """As both of OpenAI's wires give it."""

    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None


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
