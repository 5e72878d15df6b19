"""What a provider's error means, and what to tell the person."""

import json
from typing import Any, Literal

from ...protocol.text import valid_text
from ..errors import UserError
from .base import Endpoint

Kind = Literal["unreachable", "silent", "cut", "malformed", "key", "not_found", "busy", "refused"]

_MAX_DETAIL_CHARS = 600
_ADVICE: dict[Kind, str] = {
    "unreachable": "Nothing is answering at {server}. Start the server, or check base_url.",
    "silent": "{server} stopped answering. Try again, or raise the limit named below in settings.json.",
    "cut": "The reply from {server} broke off. Try again.",
    "malformed": "{server} did not answer as a model server does. Check base_url; it usually ends in /v1.",
    "key": "{server} did not accept the key. Put a valid one in {key_variable}.",
    "not_found": "{server} does not know the model {model}, or base_url is wrong (it usually ends in /v1).",
    "busy": "{server} is busy or failing. Try again in a while.",
    "refused": "{server} refused the request.",
}


class ProviderError(Exception):
    def __init__(self, kind: Kind, detail: str = "") -> None:
        super().__init__(kind, detail)
        self.kind: Kind = kind
        self.detail = " ".join(valid_text(detail).split())[:_MAX_DETAIL_CHARS]

    def explained(self, endpoint: Endpoint) -> UserError:
        advice = _ADVICE[self.kind].format(
            server=endpoint.server, model=endpoint.model, key_variable=endpoint.key_variable
        )
        return UserError(f"{advice}\n  {self.detail}" if self.detail else advice)


def from_response(status: int, body: bytes) -> ProviderError:
    text = body.decode(errors="replace")
    try:
        detail = message_of(json.loads(text))
    except (ValueError, RecursionError):
        detail = text
    return ProviderError(_kind_of(status), f"HTTP {status}: {detail}")


def message_of(error: Any) -> str:
    """Servers nest their words in many ways."""
    match error:
        case [inner, *_] | {"error": inner} | {"message": inner} | {"detail": inner} if inner:
            return message_of(inner)
        case str():
            return error
        case _:
            return json.dumps(error)


def _kind_of(status: int) -> Kind:
    if status in (401, 403):
        return "key"
    if status == 404:
        return "not_found"
    if status in (408, 409, 429) or status >= 500:
        return "busy"
    return "refused" if status >= 400 else "malformed"
