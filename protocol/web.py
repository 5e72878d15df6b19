"""Messages of the web and browser workers. Both answer with `Content`, unless stated otherwise."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from .wire import Message


class Fetch(Message, frozen=True):
    """One request. A redirect is not followed, but reported as `Redirected`."""

    url: str
    seconds: float
    is_search: bool = False
    port: int | None = None  # The one to dial in place of the URL's.
    headers: dict[str, str] = msgspec.field(default_factory=dict)


class Redirected(Message, frozen=True):
    url: Annotated[str, Meta(max_length=16_384)]


class AwaitUrl(Message, frozen=True):
    url: str
    seconds: float
    port: int | None = None


class Action(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    action: Literal["click", "type", "press", "scroll", "wait"]
    selector: str | None = None
    text: str | None = None
    key: str | None = None
    pixels: Annotated[int, Meta(ge=-(10**6), le=10**6)] | None = None
    seconds: Annotated[float, Meta(gt=0, le=600)] | None = None


class Visit(Message, frozen=True):
    """Any number of `MayReach` come first, and each waits for its `Reach`."""

    url: str
    seconds: float
    program: bytes
    folder: bytes  # For its throwaway profile.
    is_confined: bool
    wants: Literal["text", "view", "page"]
    width: int
    height: int
    actions: tuple[Action, ...]


class MayReach(Message, frozen=True):
    name: Annotated[str, Meta(max_length=255)]
    port: int
    alias: str = ""  # The name that has resolved to this address.


class Reach(Message, frozen=True):
    is_allowed: bool
    port: int | None = None  # The one to dial in its place.


WebJob = Fetch | AwaitUrl | Visit | Reach
WebReport = Redirected | MayReach
