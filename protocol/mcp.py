"""Messages of the MCP worker, which holds the connection to one server.

Schemas and arguments travel as JSON text, since msgpack cannot hold every number.
"""

from typing import Literal

import msgspec

from .images import EncodedImage
from .wire import Message

MCP_ACTIONS = ("add", "remove", "login", "logout", "reload")

Method = Literal["call", "prompt", "read", "list"]


class Program(msgspec.Struct, frozen=True, tag=True):
    argv: tuple[str, ...]
    cwd: bytes
    env: dict[bytes, bytes]


class OAuth(msgspec.Struct, frozen=True):
    """For a client that was registered ahead of time."""

    client_id: str | None = None
    client_secret: str | None = None
    scopes: tuple[str, ...] | None = None
    callback_port: int | None = None
    callback_host: Literal["127.0.0.1", "localhost"] = "127.0.0.1"


class Address(msgspec.Struct, frozen=True, tag=True):
    url: str
    headers: dict[str, str]
    is_sse: bool
    oauth: OAuth
    token_file: bytes
    headers_helper: Program | None = None


class Connect(Message, frozen=True):
    """Answered by `Connecting`, then by `Offered` whenever the lists change, and in the end by `Lost`."""

    target: Program | Address
    root: bytes
    seconds: float
    hang_s: float  # After a cancelled call, a server that answers nothing at all for so long is given up.


class SignIn(Message, frozen=True):
    """Answered by `SignInAt`, then `Signed`."""

    target: Address


class SignOut(Message, frozen=True):
    """Answered by `Signed`."""

    target: Address


class AskServer(Message, frozen=True):
    """Any number may be open at once. Each is answered by a `ServerAnswered`, unless it is withdrawn."""

    id: int
    method: Method
    name: str
    arguments: str = "{}"


class Withdrawn(Message, frozen=True):
    """Of an `AskServer`, or from the worker, of an `Elicit`."""

    id: int


class Progressed(Message, frozen=True):
    id: int
    text: str


class Elicit(Message, frozen=True):
    """The server's question for the user: a form, or an address to visit. Answered by `Elicited`."""

    id: int
    request: int  # The `AskServer` that has led to it, or 0 where the transport does not say.
    message: str
    schema: str = "{}"
    url: str = ""


class Elicited(Message, frozen=True):
    id: int
    action: Literal["accept", "decline", "cancel"]
    content: str = "null"


class Connecting(Message, frozen=True):
    """The SDK has loaded, so the time from here on is the server's."""


class ServerTool(msgspec.Struct, frozen=True):
    name: str
    description: str
    schema: str
    claims_to_only_read: bool


class ServerPrompt(msgspec.Struct, frozen=True):
    name: str
    description: str
    arguments: dict[str, bool]  # Whether each is required.


class Offered(Message, frozen=True):
    tools: tuple[ServerTool, ...] = ()
    prompts: tuple[ServerPrompt, ...] = ()
    has_resources: bool = False
    instructions: str = ""


class ServerAnswered(Message, frozen=True):
    id: int
    text: str
    is_error: bool = False
    pictures: tuple[EncodedImage, ...] = ()


class TokenInUse(Message, frozen=True):
    """Sent before the server is given it, so that an echo can be redacted."""

    token: str


class Lost(Message, frozen=True):
    reason: str
    needs_login: bool = False
    not_taken: tuple[int, ...] = ()  # The open requests that are sure to have had no effect.
    unusable_path: bytes = b""  # The program or the folder for which it could not be started.


class SignInAt(Message, frozen=True):
    url: str


class Signed(Message, frozen=True):
    was_revoked: bool = False


McpJob = Connect | SignIn | SignOut | AskServer | Withdrawn | Elicited
McpReport = (
    Connecting
    | Offered
    | ServerAnswered
    | Progressed
    | Elicit
    | Withdrawn
    | TokenInUse
    | Lost
    | SignInAt
    | Signed
)
