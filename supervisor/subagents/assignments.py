"""What a helper was given to do, stored beside its journal so that it can go on later."""

import contextlib
from pathlib import Path

import msgspec

from ...protocol.system.atomic import replace_file

_FILE = "task.json"


class Assignment(msgspec.Struct, frozen=True):
    """Stored, so fields are added and never changed."""

    role: str
    is_read_only: bool
    is_isolated: bool
    worktree: str | None = None
    is_owed: bool = True  # The main agent has not had its result.


def load_assignment(folder: Path) -> Assignment | None:
    with contextlib.suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode((folder / _FILE).read_bytes(), type=Assignment)
    return None


def save_assignment(folder: Path, assignment: Assignment) -> None:
    with contextlib.suppress(OSError):  # The turn that next needs the disk reports that it is full.
        replace_file(folder / _FILE, msgspec.json.encode(assignment), syncs=False)
