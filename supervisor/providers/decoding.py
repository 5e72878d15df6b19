"""What the decoders of all wires share."""

import json
from typing import Any, TypeVar

import msgspec

from .failures import ProviderError

T = TypeVar("T")

ENDED_EARLY = "The stream ended before the reply did."


def parse(payload: str, shape: type[T]) -> T:
    try:
        # The standard parser, because it lets through half a surrogate pair for the next event to finish.
        return msgspec.convert(json.loads(payload), shape)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise ProviderError("malformed", f"{error}: {payload}") from None


def is_object(text: str) -> bool:
    try:
        msgspec.json.decode(text, type=dict[str, Any])
    except (ValueError, RecursionError, msgspec.DecodeError):
        return False
    return True
