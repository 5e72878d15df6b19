"""Noticing that a repository has changed, without saving any of it."""

import contextlib
import os

from ..files.disk import read_if_possible
from .formats import Node

# The log grows with every commit, checkout and reset. Not the index, which `git status` rewrites.
_TELLING = (b"logs/HEAD", b"refs/heads", b"refs/tags", b"packed-refs")


def repository_at(path: bytes) -> Node:
    pointer = (read_if_possible(os.fsdecode(path), 4096) or b"").removeprefix(b"gitdir:").strip()
    size = mtime = 0
    for name in _TELLING:
        with contextlib.suppress(OSError, ValueError):
            status = os.stat(os.path.join(os.path.dirname(path), pointer or b".git", name))
            size, mtime = size + status.st_size, max(mtime, status.st_mtime_ns)
    return Node("unsaved", b"repository", size=size, mtime=mtime % 2**63)


def repository_above(folder: bytes) -> bytes | None:
    """So that a commit is noticed when the work is in a part of a repository."""
    top = folder
    while not os.path.lexists(path := os.path.join(top, b".git")):
        if top == (top := os.path.dirname(top)):
            return None
    return path if top != folder else None
