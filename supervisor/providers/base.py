"""What a wire protocol must provide. Wires translate and do no I/O."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol
from urllib.parse import urlsplit

import msgspec

from ...protocol.conversation import Assistant, Note, Text, ToolSchema, Utterance
from ...protocol.events import Delta


class Endpoint(msgspec.Struct, frozen=True):
    provider: str
    model: str
    base_url: str
    key_variable: str
    key: str | None = None

    def __repr__(self) -> str:
        return f"<Endpoint {self.origin}>"  # Without the key.

    def url(self, path: str) -> str:
        """Gateways such as Azure's have a query in their address."""
        parts = urlsplit(self.base_url)
        return parts._replace(path=parts.path.rstrip("/") + path).geturl()

    @property
    def server(self) -> str:
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    @property
    def origin(self) -> str:
        """Opaque data from one origin is never sent to another."""
        return f"{self.provider}:{self.server}:{self.model}"


class ModelRequest(msgspec.Struct, frozen=True):
    """Always valid: it begins with the user, and each call is followed by its result."""

    system: str
    tools: Sequence[ToolSchema]
    messages: Sequence[Utterance]


class StreamDecoder(Protocol):
    is_done: bool  # The server has said that the reply is whole.

    def feed(self, payload: str) -> list[Delta]:
        """Take the data of one event."""
        ...

    def finish(self) -> Assistant:
        """The whole reply. Raises `ProviderError` if the stream stopped short of one."""
        ...


class Wire(msgspec.Struct, frozen=True):
    path: str
    headers: Callable[[str | None], dict[str, str]]
    body: Callable[[Endpoint, ModelRequest], dict[str, Any]]
    decoder: Callable[[], StreamDecoder]


def spoken(part: Text | Note) -> str:
    """Notes travel in user messages, since many templates refuse a second system message."""
    return f"<bosun>{part.text}</bosun>" if isinstance(part, Note) else part.text
