"""Events for interactive front ends: status, completions, queued messages and slash command output."""

from typing import Literal

import msgspec

from .conversation import Usage
from .images import EncodedImage
from .teams import TeamShown
from .wire import Message

Mode = Literal["build", "plan", "brainstorm"]
Effort = Literal["off", "low", "medium", "high", "xhigh", "max"]
Theme = Literal["auto", "dark", "light", "ansi"]
Notify = Literal["auto", "always", "off"]
Images = Literal["auto", "kitty", "sixel", "blocks", "off"]

PERMISSION_MODES = {
    "readonly": "changes are refused",
    "ask": "edits and commands ask first",
    "accept-edits": "edits run; deletions and commands ask",
    "sandboxed": "what stays in the sandbox runs; new hosts and leaving it ask",
    "auto": "only what is sensitive or dangerous asks",
}


class Status(Message, frozen=True, kw_only=True):
    """Sent whenever any of it changes."""

    model: str = ""
    mode: str = ""
    permission: str = ""
    sandbox: str = ""  # The back end's name, "off", or nothing while that is not known.
    sandbox_mode: str = ""
    added_folders: tuple[bytes, ...] = ()
    jobs: int = 0
    context_used: int = 0
    context_window: int | None = None
    theme: Theme = "auto"
    notify: Notify = "auto"
    workflows: int = 0  # Those that are running, or waiting to.
    images: Images = "auto"
    agent: str = "code"
    goal: str = ""  # Its condition.
    is_goal_paused: bool = False
    effort: Effort | None = None
    branch: str = ""  # Or the start of the commit's id, if HEAD is detached.


class CommandInfo(msgspec.Struct, frozen=True):
    name: str
    usage: str
    summary: str
    words: tuple[str, ...] = ()  # What its first argument can be.


class Commands(Message, frozen=True):
    commands: tuple[CommandInfo, ...]


class Recalled(Message, frozen=True):
    """What was typed in this folder before, oldest first."""

    lines: tuple[str, ...]


class Completion(msgspec.Struct, frozen=True):
    text: str
    detail: str = ""


class Completions(Message, frozen=True):
    """For a `Complete`. While the index is being built, better ones may follow."""

    query: str
    items: tuple[Completion, ...]


class Pictured(Message, frozen=True):
    """What the model has just been shown, or would be if it could see."""

    picture: EncodedImage


class Previewed(Message, frozen=True):
    """For a `Preview`: the images that the draft would attach."""

    mentions: str
    pictures: tuple[EncodedImage, ...]


class Queued(Message, frozen=True):
    """The messages that wait for the running turn's next request."""

    texts: tuple[str, ...]


class Held(Message, frozen=True):
    """The messages and commands that wait for a running command to end."""

    texts: tuple[str, ...]


class Returned(Message, frozen=True):
    """A message that was not sent after all, and belongs in the composer again."""

    text: str


class CommandStarted(Message, frozen=True):
    line: str  # A slash command or a `!` command, as typed.


class CommandEnded(Message, frozen=True):
    outcome: Literal["success", "failed", "misused", "interrupted", "approval_blocked", "check_work_failed"]
    starts_turn: bool = False
    reopens: bool = False  # Another session is about to start.
    requests: int = 0  # Its own, apart from any turn's.
    usage: Usage = Usage()
    cost_usd: float | None = None


class Info(Message, frozen=True):
    text: str


class Table(Message, frozen=True):
    title: str
    rows: tuple[tuple[str, ...], ...]


class Copy(Message, frozen=True):
    text: str


class Cleared(Message, frozen=True):
    """The conversation starts over, or another follows as `Past`."""


class Quit(Message, frozen=True):
    """The user has asked to leave. The front end closes the session."""

    words: str = ""  # What has become of its worktree, in place of the session's parting words.


class Received(Message, frozen=True):
    """For a `Prompt` that wants a receipt, and only to its sender."""

    was_busy: bool  # So the next turn or command to end may be another's.


class ModelsListed(Message, frozen=True):
    """For a `ListModels`."""

    names: tuple[str, ...]


class OptionSet(Message, frozen=True):
    """For a `SetOption`, after the status that shows it."""

    fault: str = ""  # Why it stays as it was.


class BufferWanted(Message, frozen=True):
    """To a front end that has an editor's buffers. Answered by `Buffer`."""

    id: int
    path: str
    saves: bool = False  # The editor is to save it too.


class Disconnected(Message, frozen=True):
    """The last that a front end gets. Unless the reason is "ended", the session goes on without it."""

    reason: Literal["detached", "ended", "refused"]
    message: str


# These can come at any moment, and say nothing about the work, so they do not end an `Activity`.
Incidental = Status | Completions | Queued | Held | Previewed | TeamShown | ModelsListed | OptionSet

Interaction = (
    Status
    | Commands
    | Recalled
    | Completions
    | Pictured
    | Previewed
    | Queued
    | Held
    | Returned
    | CommandStarted
    | CommandEnded
    | Info
    | Table
    | Copy
    | Cleared
    | Quit
    | Received
    | ModelsListed
    | OptionSet
    | BufferWanted
    | Disconnected
    | TeamShown
)
