"""What is too large to save can still be moved back, if a call has only moved it."""

import contextlib
import os
from collections.abc import Sequence

from .formats import Change, is_same_inode


def moves_in(changes: Sequence[Change]) -> list[tuple[Change, Change]]:
    """Each as the change where it vanished, and the one where it appeared and still is."""
    appeared = {one.after.inode: one for one in changes if one.after and not one.before}
    return [
        (gone, new)
        for gone in changes
        if gone.before and not gone.after and (new := appeared.get(gone.before.inode)) and new.after
        if (gone.before.gap or new.after.gap) and is_same_inode(gone.before, new.after)
        if _inode_at(new.path) == gone.before.inode and _inode_at(gone.path) is None
    ]


def _inode_at(path: bytes) -> int | None:
    with contextlib.suppress(OSError):
        return os.lstat(path).st_ino
    return None
