"""What a front end asks of the supervisor. `Open` comes first; the end of the stream closes the session."""

from typing import Any

import msgspec

from .wire import Message


class Open(Message, frozen=True):
    folder: bytes
    overrides: dict[str, Any] = msgspec.field(default_factory=dict)  # Settings given as flags.
    resume_latest: bool = False


class Prompt(Message, frozen=True):
    """Starts a turn, or joins the next model request of the one that is running."""

    text: str


class Interrupt(Message, frozen=True):
    """Stops the running turn and every process of its calls."""


Request = Open | Prompt | Interrupt
