"""What `/diff` shows: the changes to several files, as they are read and as a front end gets them."""

from typing import Literal

import msgspec

from .text import counted
from .wire import Message

FileStatus = Literal["modified", "added", "deleted", "renamed"]
Lines = tuple[int, int]  # Added, and removed.

MAX_FILE_BYTES = 8 * 2**20
MAX_CHANGESET_BYTES = 16 * 2**20  # It has to fit in one frame.
BINARY = "a binary file"
TOO_LARGE = "too large to show"
LEFT_OUT = "left out of a diff this large; /diff with its path shows it"


class FilePatch(msgspec.Struct, frozen=True):
    """One file's changes, byte for byte."""

    path: bytes  # Absolute.
    status: FileStatus
    hunks: bytes = b""  # A unified diff from its first "@@".
    old_path: bytes = b""
    old_mode: int = 0  # As git has them, and zero where there is no file, or they do not matter.
    new_mode: int = 0
    note: str = ""  # Such as why it has no hunks.
    digest: str = ""  # Of the new side, where that is a saved copy of the file.


class Patches(Message, frozen=True):
    patches: tuple[FilePatch, ...]


class ChangedFile(msgspec.Struct, frozen=True):
    path: str
    status: FileStatus
    added: int
    removed: int
    hunks: str  # Its lines keep their carriage returns.
    old_path: str = ""
    note: str = ""  # What the hunks do not show, such as a change of mode.
    location: bytes = b""  # For an editor. Empty if no folder has this version.
    version: str = ""  # It changes whenever the patch does.

    @property
    def remarks(self) -> str:
        words = {"added": "new", "deleted": "deleted", "renamed": f"renamed from {self.old_path}"}
        return " · ".join(filter(None, [words.get(self.status), self.note]))


class Changeset(Message, frozen=True):
    """The answer to `/diff`."""

    subject: str  # The command's argument, by which requests name it.
    title: str
    files: tuple[ChangedFile, ...]
    can_revert: bool = False
    whereabouts: str = ""  # For the model, with comments on changes that are not in its own files.

    @property
    def totals(self) -> str:
        added, removed = sum(one.added for one in self.files), sum(one.removed for one in self.files)
        return f"{counted(len(self.files), 'file')}, +{added:,} -{removed:,}"


class DiffUpdated(Message, frozen=True):
    """The answer to a `DiffRequest`."""

    changeset: Changeset | None  # As it is now, unless it cannot be read.
    remark: str = ""
    has_failed: bool = False


class ReloadDiff(Message, frozen=True):
    subject: str


class RevertHunk(Message, frozen=True):
    """It is refused unless the file's patch still has this version."""

    subject: str
    version: str
    hunk: int  # From zero.


class UndoRevert(Message, frozen=True):
    """Brings back the hunk that was reverted last."""

    subject: str


DiffRequest = ReloadDiff | RevertHunk | UndoRevert
