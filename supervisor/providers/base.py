"""Provider types: endpoint, request, quirks, and the interface of a wire protocol. Wires do no I/O."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, Protocol
from urllib.parse import urlsplit

import msgspec

from ...protocol.conversation import Assistant, ChatMessage, Note, Text, ToolSchema, Usage
from ...protocol.events import Delta
from ..settings.schema import CacheTtl, Effort


class KeySource(Protocol):
    """A command that prints a key."""

    name: str

    async def key(self) -> str:
        """Raises `ModelError`."""
        ...

    def expire(self, key: str | None) -> None: ...


class Endpoint(msgspec.Struct, frozen=True):
    provider: str
    model: str
    base_url: str
    key_variable: str
    key: str | None = None
    is_token: bool = False  # The key is sent as a Bearer token, also on a wire that has a header for keys.
    key_command: KeySource | None = None  # In place of a key.
    headers: tuple[tuple[str, str], ...] = ()  # With their names in lower case.

    def __repr__(self) -> str:
        return f"<Endpoint {self.origin}>"  # Without the key.

    def as_settings(self) -> dict[str, str]:
        return {"provider": self.provider, "model": self.model, "base_url": self.base_url}

    @property
    def has_key(self) -> bool:
        return bool(self.key or self.key_command)

    def url(self, path: str) -> str:
        """Gateways such as Azure's have a query in their address."""
        parts = urlsplit(self.base_url)
        return parts._replace(path=parts.path.rstrip("/") + path).geturl()

    def root_url(self, path: str) -> str:
        """For a path that starts above /v1, whether or not the address was given with it."""
        parts = urlsplit(self.base_url)
        return parts._replace(path=parts.path.rstrip("/").removesuffix("/v1") + path).geturl()

    @property
    def server(self) -> str:
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    @property
    def origin(self) -> str:
        """Opaque data from one origin is never sent to another."""
        return f"{self.provider}:{self.server}:{self.model}"


class ModelInfo(msgspec.Struct, frozen=True):
    """What a server says of one of its models. None is what it did not say."""

    name: str
    window: int | None = None
    takes_images: bool | None = None
    slots: int | None = None  # How many requests it answers at once.
    configured_window: int = 0  # Ollama's: what its owner has it allocate.
    is_self_hosted: bool = False  # Its server is one that runs models itself, and no gateway.


class ModelParams(msgspec.Struct, frozen=True, kw_only=True):
    """Requested parameters. A wire sends each in its own form, and only to a model that accepts it."""

    effort: Effort | None = None  # None leaves the model's own default.
    temperature: float | None = None
    max_tokens: int | None = None
    window: int | None = None  # For a server that has to be told.
    cache_key: str = ""  # The same for all requests of a conversation; empty for one that stands alone.
    cache_ttl: CacheTtl = "5m"


class ModelRequest(msgspec.Struct, frozen=True, omit_defaults=True):
    """Always valid: it begins with the user, and each call is followed by its result."""

    system: str
    tools: Sequence[ToolSchema]
    messages: Sequence[ChatMessage]
    tuning: ModelParams = ModelParams()
    # Those of `tools` that join within the conversation, with the number of messages that come before each.
    added: Mapping[str, int] = msgspec.field(default_factory=dict)

    @property
    def opening_tools(self) -> list[ToolSchema]:
        return [tool for tool in self.tools if tool.name not in self.added]

    def transcript(self) -> Iterator[ChatMessage | list[ToolSchema]]:
        """The messages, with added tools in their places: each group is before a reply, or last."""
        groups: dict[int, list[ToolSchema]] = {}
        for tool in self.tools:
            if tool.name in self.added:
                groups.setdefault(self.added[tool.name], []).append(tool)
        for index, message in enumerate(self.messages, 1):
            yield message
            if index in groups:
                yield groups[index]


class Quirks(msgspec.Struct, frozen=True, kw_only=True):
    """What one model accepts: first as a table has it, then as its server has corrected that."""

    efforts: tuple[str, ...] = ()  # The levels that it has, where "none" turns thinking off.
    thinking: Literal["level", "switch", "budget", "adaptive"] = "level"  # How it is asked to think.
    thinks_by_default: bool = False
    hides_thinking: bool = False  # Unless asked for a summary.
    temperature: Literal["always", "unless_thinking", "never"] = "always"
    max_output: int | None = None
    default_output: int | None = None  # For a server whose own default is too low.
    limit_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    nests_effort: bool = False  # As reasoning.effort, not reasoning_effort.
    caching: Literal["automatic", "keyed", "marked"] = "automatic"
    call_proof: Literal["none", "reasoning", "signature"] = "none"  # What each earlier call must come with.
    adds_tools: bool = False  # Within a conversation, so that the cache holds.
    buffers_arguments: bool = False  # Unless asked not to, it is silent until a call is whole.
    refused: frozenset[str] = frozenset()  # Dotted paths into a request's body.


class StreamDecoder(Protocol):
    is_done: bool  # The server has said that the reply is whole.
    usage: Usage  # What the server has reported so far.
    call_chars: int  # Of tool calls' arguments so far, which no delta shows.

    def feed(self, payload: str) -> list[Delta]:
        """Take the data of one event."""
        ...

    def finish(self) -> Assistant:
        """The whole reply. Raises `ProviderError` if the stream stopped short of one."""
        ...


def bearer(endpoint: Endpoint) -> dict[str, str]:
    return {"authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}


class Wire(msgspec.Struct, frozen=True):
    url: Callable[[Endpoint], str]
    body: Callable[[Endpoint, ModelRequest, Quirks], dict[str, Any]]
    decoder: Callable[[], StreamDecoder]
    headers: Callable[[Endpoint], dict[str, str]] = bearer
    betas: Callable[[dict[str, Any]], list[str]] = lambda body: []  # Those that a body needs.
    framing: Literal["events", "lines"] = "events"


def user_text(part: Text | Note) -> str:
    """Notes travel in user messages, since many templates refuse a second system message."""
    if not isinstance(part, Note):
        return part.text
    return f"<bosun>{part.text.replace('</bosun>', '&lt;/bosun>')}</bosun>"  # It may quote anyone.


def cache_mark(tuning: ModelParams) -> dict[str, str]:
    return without_empty(type="ephemeral", ttl=None if tuning.cache_ttl == "5m" else tuning.cache_ttl)


def without_empty(**fields: Any) -> dict[str, Any]:
    """Servers differ on null, and agree on a field that is left out."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
