"""The handshake on a live session's socket, and the status that the session gives there.

A front end sends `Hello`, and gets a `LiveStatus` or a `Disconnected`. A session can outlive an update, so
`Hello` and `Disconnected` must stay readable by every version.
"""

from typing import Literal, NamedTuple

from .events import Question, TurnEnded, Verify
from .wire import Message

PROTOCOL_VERSION = 1  # Raise it with any change to a request or an event that an older bosun cannot read.

# "events": the replay, and then each event. "status": a `LiveStatus` after each change. "overview": the same,
# with changed lines, for which it runs git. With each, requests can be sent.
# "stop" ends the session, and is granted whatever the version.
Purpose = Literal["events", "status", "overview", "stop"]
State = Literal["working", "needs_input", "idle"]


class Address(NamedTuple):
    session_id: str
    pid: int
    socket: str
    key: str


class Hello(Message, frozen=True):
    version: int
    key: str  # From a file that no sandbox shows. Under an older Landlock, the socket itself is within reach.
    purpose: Purpose = "status"


class LiveStatus(Message, frozen=True, kw_only=True):
    """A session at a glance. Making one starts no process."""

    session_id: str
    name: str  # The one that the user gave it, or its first prompt.
    cwd: str
    project: str  # The main checkout, if it works in a worktree.
    branch: str | None
    pid: int
    started_at: float  # When its process began.
    state: State
    since: float  # When the latest turn or question began or ended.
    activity: str
    is_busy: bool  # A turn or a command is running, or is about to. Helpers can work without either.
    is_detached: bool
    cost_usd: float | None
    ports: tuple[tuple[int, int], ...]  # A command's port, and the machine's that leads to it.
    question: Question | None  # Without its diffs.
    check: Verify | None  # The latest.
    result: TurnEnded | None  # Of the latest turn, or of a command if there has been no turn.
    error: str  # What went wrong in that.
    last_turn: TurnEnded | None = None  # Also from before the session was reopened.
    command_error: str = ""  # Why the latest command failed, unless a turn has begun since.
    worktree: str | None = None  # Its name, if it works in one of bosun's.
    changed_lines: tuple[int, int] | None = None  # Added and removed, as they were last counted.
