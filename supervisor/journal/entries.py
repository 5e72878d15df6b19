"""The journal's entry types. Users keep these for years: add fields and kinds, and change none."""

from typing import Literal

import msgspec

from ...protocol.conversation import ChatMessage, Timestamp, ToolSchema, Usage, User
from ...protocol.events import CallFinished, CallStarted, Shown
from ...protocol.interaction import Cleared, Mode
from ...protocol.wire import Message
from ..providers.base import Endpoint
from ..settings.hosts import without_password
from .team_entries import TeamEntry

FORMAT_VERSION = 1


class Header(Message, frozen=True):
    version: int
    id: str
    cwd: str
    at: Timestamp


TOOLS_ADDED = "tools added"  # The reason of a `Prefix` under which all that was sent stays as it was.


class Prefix(Message, frozen=True):
    """How every request begins from here on. Stored whole, so a resume or an upgrade keeps the cache."""

    reason: str
    origin: str
    system: str
    tools: tuple[ToolSchema, ...]
    # What the system prompt says on the topics of notes.
    told: dict[str, str] = msgspec.field(default_factory=dict)
    agent: str = "code"
    # Those of `tools` that join within the conversation, each before the first reply after this time.
    added: dict[str, float] = msgspec.field(default_factory=dict)


class LinesSeen(msgspec.Struct, frozen=True):
    """The bounds of a slice of a file's lines."""

    start: int
    end: int
    call_id: str | None = None  # Of the read that showed them; None if the model wrote them.


class FileSeen(Message, frozen=True):
    """The content that the model knows a file to have; None once it knows the file is gone."""

    path: str
    digest: str | None
    lines: tuple[LinesSeen, ...] = ()
    encoding: str | None = None


class ModelChosen(Message, frozen=True):
    provider: str
    model: str
    base_url: str

    @classmethod
    def of(cls, endpoint: Endpoint) -> "ModelChosen":
        return cls(endpoint.provider, endpoint.model, without_password(endpoint.base_url))

    def without_key(self) -> Endpoint:
        return Endpoint(self.provider, self.model, self.base_url, key_variable="")


class JobChanged(Message, frozen=True):
    """A background job has started, turned out to be a server, or ended."""

    name: str
    is_running: bool
    is_server: bool = False


class UserRan(Message, frozen=True):
    """A command that no call asked for, as it was shown: the user's own, or a check."""

    started: CallStarted
    finished: CallFinished


class OutputsCut(Message, frozen=True):
    """From here on, tool output is sent shortened, except in the last `kept` messages."""

    kept: int
    max_chars: int
    pictures: int = 0  # So many of the newest are spared.


class Summarised(Message, frozen=True):
    """From here on, `opening` is sent in place of all but the last `kept` messages."""

    kept: int
    opening: User
    by_model: bool = True


class Restored(Message, frozen=True):
    """Takes back a summary that no model wrote, since the request that it was made for failed too."""


class Spent(Message, frozen=True):
    """A request whose reply is no part of the conversation."""

    usage: Usage
    model: ModelChosen | None = None  # A subagent's. Otherwise it is the one in use.


class Rewound(Message, frozen=True):
    """The conversation goes on as it stood before the prompt, or the earlier `Rewound`, of the time `to`."""

    to: float
    at: float


class ModeChosen(Message, frozen=True):
    mode: Mode


class AgentChosen(Message, frozen=True):
    name: str


class Jotted(Message, frozen=True):
    """The whole scratchpad."""

    text: str


class Named(Message, frozen=True):
    name: str


class Moved(Message, frozen=True):
    """The folder that the session began in is gone, and it belongs to this one now."""

    cwd: str


class Noted(Message, frozen=True):
    """For the model, with the next message."""

    text: str


class Switched(Message, frozen=True):
    """A skill or a rule. One that was "read" is in a call's result; one that is "on" travels in a note."""

    name: str
    state: Literal["on", "read", "off"]


Compaction = OutputsCut | Summarised
Entry = (
    Prefix
    | ModelChosen
    | ChatMessage
    | FileSeen
    | JobChanged
    | Cleared
    | UserRan
    | Compaction
    | Restored
    | Spent
    | Rewound
    | ModeChosen
    | Named
    | Moved
    | Noted
    | Switched
    | AgentChosen
    | Jotted
    | TeamEntry
    | Shown
)
