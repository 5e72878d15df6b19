"""What is too large to save can still be moved back, if a call has only moved it."""

import contextlib
import os
import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .formats import Change, is_same_inode


class Move(NamedTuple):
    gone: Change  # Where it vanished.
    new: Change  # Where it appeared, and still is.
    is_folder: bool  # If so, what has changed in it is not known.
    is_rewritten: bool  # It is a file, and was written to after the move.


def moves_in(changes: Sequence[Change]) -> Iterator[Move]:
    appeared = {one.after.inode: one for one in changes if one.after and not one.before}
    for gone in changes:
        if not (gone.before and not gone.after and (new := appeared.get(gone.before.inode)) and new.after):
            continue
        is_uncovered = (gone.before.gap or new.after.gap) and is_same_inode(gone.before, new.after)
        if (
            is_uncovered
            and (now := _status(new.path))
            and now.st_ino == gone.before.inode
            and not _status(gone.path)
        ):
            is_folder = stat.S_ISDIR(now.st_mode)
            yield Move(gone, new, is_folder, not is_folder and now.st_mtime_ns != gone.before.mtime)


def _status(path: bytes) -> os.stat_result | None:
    with contextlib.suppress(OSError):
        return os.lstat(path)
    return None
