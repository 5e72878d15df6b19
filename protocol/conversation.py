"""Provider-neutral conversation messages: user, assistant, tool call and tool result.

These records are stored, so fields are added and never changed.
"""

from typing import Annotated, Any, Literal

import msgspec

from .images import StoredImage
from .wire import Message

MAX_REPLY_CHARS = 4 * 2**20  # Far more than any model writes, and it fits a frame in any script.

# Bounded, so that a damaged journal gives a damaged line and no time that a clock refuses.
Timestamp = Annotated[float, msgspec.Meta(ge=0, lt=2**35)]


class Text(Message, frozen=True):
    text: str


class Note(Message, frozen=True, omit_defaults=True):
    """bosun's own words to the model. Of the notes on one topic, the latest holds."""

    text: str
    topic: str | None = None
    lasts: bool = False  # It survives compaction word for word.
    pictures: tuple[StoredImage, ...] = ()
    letters: tuple[int, ...] = ()  # The numbers of the team mail in it.


class Thinking(Message, frozen=True, omit_defaults=True):
    text: str
    opaque: dict[str, Any] | None = None  # Means something only to the reply's origin.
    is_bound: bool = False  # Signed for all that came before it, so a new prefix must drop it.


class ToolCall(Message, frozen=True, omit_defaults=True):
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, which may be broken.
    opaque: dict[str, Any] | None = None
    is_cut: bool = False  # The output limit fell inside the arguments.


class Usage(msgspec.Struct, frozen=True, omit_defaults=True):
    input: int = 0  # The whole prompt, cached parts included.
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # The part of `cache_write` that is kept for an hour.
    cost: float | None = None  # What the server says that one request cost. A sum has none.

    def __add__(self, other: "Usage") -> "Usage":
        pairs = zip(msgspec.structs.astuple(self)[:-1], msgspec.structs.astuple(other)[:-1], strict=True)
        return Usage(*(mine + theirs for mine, theirs in pairs))


class User(Message, frozen=True):
    parts: tuple[Text | Note, ...]
    at: Timestamp = 0


class Assistant(Message, frozen=True):
    parts: tuple[Text | Thinking | ToolCall, ...]
    stop: Literal["end", "length", "refusal", "interrupted"] = "end"
    usage: Usage = Usage()
    origin: str = ""
    at: Timestamp = 0

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]


# "failed" ran and went wrong; "invalid" could not run at all; "denied" was refused.
CallStatus = Literal["ok", "failed", "invalid", "denied", "interrupted"]
SandboxSide = Literal["inside", "outside"]  # Of the sandbox, for a command, where there is one.


class ToolResult(Message, frozen=True):
    call_id: str
    content: str
    status: CallStatus = "ok"
    seconds: float = 0
    sandbox: SandboxSide | None = None
    lasts: bool = False  # It holds the user's words, so it survives compaction word for word.
    job: str | None = None  # The background job that the call runs on as.
    pictures: tuple[StoredImage, ...] = ()

    @property
    def is_error(self) -> bool:
        return self.status != "ok"


ChatMessage = User | Assistant | ToolResult


class ToolSchema(msgspec.Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]


def images_in(message: ChatMessage) -> tuple[StoredImage, ...]:
    if isinstance(message, User):
        return tuple(one for part in message.parts if isinstance(part, Note) for one in part.pictures)
    return message.pictures if isinstance(message, ToolResult) else ()
