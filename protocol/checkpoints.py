"""Messages of the checkpoint worker: the supervisor's jobs, and the worker's reports."""

from typing import Literal

import msgspec

from .diffs import FileStatus, Lines, Patches
from .wire import Message

MOVED_FROM = "moved-from"  # A file in the store, with the project's earlier paths, each ended by a zero byte.

# Why something is beyond undo. "ignored" is what a build makes again, and only old records have "large".
Gap = Literal["large", "ignored", "quota", "disk", "unreadable", "special", "repository", "failed"]


class Origin(msgspec.Struct, frozen=True):
    """What made a set of changes. It is stored, so fields are added and never changed."""

    kind: Literal["edit", "command", "undo", "redo"]
    subject: str
    session: str
    at: float
    turn: float  # The time of the turn's first prompt, which is its name in every fork of the session.
    task: str = ""
    folders: tuple[bytes, ...] = ()
    reverses: tuple[int, ...] = ()
    is_revert: bool = False  # The user has reverted a hunk of a diff.


class Checkpoint(msgspec.Struct, frozen=True):
    """Stored too."""

    id: int
    origin: Origin
    count: int
    first_paths: tuple[bytes, ...]
    was_cut: bool = False  # By a kill, or for an undo by a fault that may pass.
    left_running: bool = False  # Before format 3, what its background job went on to change was not recorded.


class Uncovered(msgspec.Struct, frozen=True):
    path: bytes
    gap: Gap


class Unseen(msgspec.Struct, frozen=True):
    """The latest command that left no checkpoint, but may have changed folders that are not covered."""

    origin: Origin
    blind_spots: tuple[Uncovered, ...]


class GitDirs(msgspec.Struct, frozen=True):
    """Of a repository that a folder of the workspace lies in."""

    common: bytes
    own: bytes  # Differs in a linked worktree.
    is_guarded: bool  # Commands cannot destroy its objects, so no copy of them is needed.


class CheckpointJob(Message, frozen=True, kw_only=True):
    store: bytes
    folders: tuple[bytes, ...]  # Nothing outside them is changed.
    skipped: tuple[bytes, ...]  # Credentials, of which no copy is made.
    repositories: tuple[GitDirs, ...] = ()


class Fill(CheckpointJob, frozen=True):
    """Starts saving the folders, ahead of a command. Answered at once, by `Noted`."""


class Begin(CheckpointJob, frozen=True):
    """Before a call. Answered by `Noted`, with what could not be saved."""

    origin: Origin
    paths: tuple[bytes, ...]  # None of them means all that is in the folders.
    asked_at: float
    named: tuple[bytes, ...] = ()  # What the command's text shows that it changes.


class End(CheckpointJob, frozen=True):
    """After the call. Answered by `Noted`, with what the call changed beyond undo."""

    ended_at: float


class CatchUp(CheckpointJob, frozen=True):
    """Records what background jobs have changed since the last scan. Answered by `Noted`."""

    origin: Origin
    have_written: bool  # Otherwise they can only have removed, moved or emptied files.
    is_doubtful: bool  # No turn was running, so the user is as likely to have made it.
    have_run_git: bool  # Through the broker, so changes in git are theirs.


class Noted(Message, frozen=True):
    changes: int = 0
    uncovered: tuple[Uncovered, ...] = ()
    id: int | None = None  # Of the checkpoint that was recorded.


class Saving(Message, frozen=True):
    """Sent now and then before the answer to a `Begin` that has many files to read."""

    files: int  # So far.


class Browse(CheckpointJob, frozen=True):
    """Answered by `CheckpointList`."""


class CheckpointList(Message, frozen=True):
    checkpoints: tuple[Checkpoint, ...]  # Oldest first.
    pruned_until: float
    unseen: Unseen | None = None


class Compare(CheckpointJob, frozen=True):
    """What these checkpoints changed, taken together. Answered by `Changed`."""

    ids: tuple[int, ...]


class Count(CheckpointJob, frozen=True):
    """As `Compare`, but only names and numbers. Answered by `Counted`."""

    ids: tuple[int, ...]


class CountedFile(msgspec.Struct, frozen=True):
    path: bytes
    status: FileStatus
    lines: Lines | None
    old_path: bytes = b""


class Counted(Message, frozen=True):
    files: int
    lines: Lines | None  # None if there was too much to compare.
    first: tuple[CountedFile, ...]


class ReadPatches(CheckpointJob, frozen=True):
    """As `Compare`, but whole and byte for byte. Answered by `Patches`."""

    ids: tuple[int, ...]
    later_ids: tuple[int, ...]  # These count only for files that the others changed.
    below: bytes  # A file or a folder. Empty for all.


class Reverse(CheckpointJob, frozen=True):
    """Takes back what `origin.reverses` changed. Answered by `Reversal`."""

    origin: Origin
    dry_run: bool
    keeps: tuple[bytes, ...] = ()
    overwrites: tuple[bytes, ...] = ()  # Of the files that have changed since, only these are touched.


class Step(msgspec.Struct, frozen=True):
    path: bytes
    action: Literal["restore", "recreate", "remove", "move back"]
    has_changed_since: bool
    by_command: bool
    is_folder: bool
    is_kept: bool = False
    fault: str = ""
    held: str = ""  # Why it is left alone whatever the user would answer.
    is_later: bool = False  # No call is known to have changed it.


class Reversal(Message, frozen=True):
    steps: tuple[Step, ...]  # Those that need the user's attention come first.
    unlisted: int
    uncovered: tuple[Uncovered, ...]
    gone: tuple[Uncovered, ...]  # Those of them that a call deleted.
    blind_spots: tuple[Uncovered, ...] = ()  # Folders in which a change would not have been seen.


CheckpointsJob = Fill | Begin | End | CatchUp | Browse | Compare | Count | ReadPatches | Reverse
CheckpointsReport = Saving | Noted | CheckpointList | Counted | Patches | Reversal
