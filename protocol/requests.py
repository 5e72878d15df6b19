"""Requests that a front end sends to the supervisor.

`Open` comes first, from the front end that starts the session. The end of that one's stream closes the
session, unless it is detached.
"""

from typing import Any, Literal

import msgspec

from .diffs import DiffRequest
from .interaction import Mode, Status
from .wire import Message

# With "approvals", a user can answer those but is not part of a conversation: a headless run on a terminal.
Attendance = Literal["nobody", "approvals", "present"]

DETACH = "/detach"  # It concerns one connection, so it waits behind no other command.
CANNOT_DETACH = "This session cannot run without its terminal"

_MAX_GOAL_CHARS = 4000


class Open(Message, frozen=True):
    folder: bytes
    overrides: dict[str, Any] = msgspec.field(default_factory=dict)  # Settings given as flags.
    resume_latest: bool = False
    resume_id: str | None = None
    attendance: Attendance = "nobody"
    added_folders: tuple[bytes, ...] = ()
    trust_digest: str | None = None  # Trust the project's settings for this session, if this is their digest.
    trust_keys: tuple[str, ...] = ()  # The settings that a digest covers only when they are named.
    last_status: Status | None = None  # Of a supervisor that died, whose modes and folders are to be kept.
    budget_from: int | None = None  # The first request that counts against a budget, if not the next one.
    picks_session: bool = False  # Ask which saved session to open.
    mode: Mode | None = None  # Without one, a saved session goes on in its own.
    approves_plans: bool = False
    worktree: str | None = None  # Work in the worktree of this name, which is made if need be.
    agent: str | None = None  # Without one, a saved session goes on with its own.
    asks_at_start: bool = True  # Otherwise nothing is asked before `SessionStarted`.
    shows_own_turns: bool = True  # Whether a turn that no message has started can be seen and stopped.
    debug: bool = False
    can_detach: bool = False  # The front end is a terminal's, and the supervisor a process of its own.
    outlives_owner: bool = False  # If the front end goes, even while the session opens, it is detached.
    buffers: Literal["none", "read", "save"] = "none"  # What the front end can do with an editor's.
    is_on_screen: bool = False  # The front end shows this session's conversation already.

    @property
    def replays(self) -> bool:
        return self.attendance == "present" and not self.is_on_screen

    def resuming(self, session_id: str | None, status: Status | None) -> "Open":
        """After a crash. The session knows its mode and its agent better than the command line does."""
        if session_id is None:
            return msgspec.structs.replace(self, last_status=status)
        return msgspec.structs.replace(self, resume_id=session_id, last_status=status, mode=None, agent=None)


class Prompt(Message, frozen=True):
    """A slash command, a `!` command, or a message, which starts a turn or joins the running one."""

    text: str
    context: str = ""  # Goes with a message, for the model alone.
    output_schema: str = ""  # A JSON Schema that the answer of the turn that it starts must fit.
    is_literal: bool = False  # It is a message, whatever it begins with.
    piped: str = ""  # It follows the text, or stands for it. Nobody has vetted it, so its @ attaches nothing.
    goal: str = ""  # With a message: it becomes the session's goal.
    wants_receipt: bool = False  # It is answered by `Received`, even if it is empty.
    is_unattended: bool = False  # It is a background session's task, so an exit code answers for it.

    @classmethod
    def for_goal(cls, condition: str) -> "Prompt":
        return cls(condition, is_literal=True, goal=condition)


def goal_fault(condition: str) -> str | None:
    """Why this cannot be a goal."""
    if not condition.strip():
        return "The goal is empty. Say what has to be true, as in: all tests pass."
    if len(condition) > _MAX_GOAL_CHARS:
        return f"A goal has at most {_MAX_GOAL_CHARS:,} characters. Put the details in a file, and name that."
    return None


class Interrupt(Message, frozen=True):
    """Stops the running turn and every process of its calls."""


class Answer(Message, frozen=True):
    """To a `Question`. With neither a key nor text, it dismisses the question."""

    id: int
    key: str | None = None
    text: str = ""


class Withdraw(Message, frozen=True):
    """Takes back the messages that still wait. Answered by `Returned`, if there were any."""


class Detach(Message, frozen=True):
    """Turns the running command into a background job."""


class Leave(Message, frozen=True):
    """Closes the session, once its team has had some time to end what it is doing."""

    keeps_background: bool = False  # Background jobs outside the sandbox are left running.


class Stop(Message, frozen=True):
    """Ends the session at once, with all that it started."""


class NextMode(Message, frozen=True):
    """From build to plan to brainstorm, and round again."""

    to: Mode | None = None  # Or straight to this one.


class SetPermission(Message, frozen=True):
    """For this session. Unlike /permissions, it says nothing and does not count as a prompt."""

    to: str  # One of PERMISSION_MODES.


class SetOption(Message, frozen=True):
    """For this session. Answered by `OptionSet`."""

    name: Literal["model", "effort"]
    to: str


class ListModels(Message, frozen=True):
    """Those of the server in use. Answered by `ModelsListed`."""


class Buffer(Message, frozen=True):
    """For a `BufferWanted`."""

    id: int
    text: str | None = None  # None if the editor does not give it.


class Complete(Message, frozen=True):
    """Asks for what could follow an `@`."""

    query: str


class Preview(Message, frozen=True):
    """Asks for the images that these `@` mentions name."""

    mentions: str


Request = (
    Open
    | Prompt
    | Interrupt
    | Answer
    | Withdraw
    | Detach
    | NextMode
    | SetPermission
    | SetOption
    | ListModels
    | Buffer
    | Complete
    | Preview
    | DiffRequest
    | Leave
    | Stop
)
