"""Opening files without hanging on, or disturbing, anything that is not a regular file."""

import contextlib
import hashlib
import os
import stat
from pathlib import Path
from typing import BinaryIO

from ..runtime import JobError

MAX_EDIT_BYTES = 16 * 2**20

_IN_CASE_OF_A_SWAP = os.O_NOFOLLOW | os.O_NONBLOCK
_KINDS = {
    stat.S_IFDIR: "a folder",
    stat.S_IFLNK: "a link",
    stat.S_IFIFO: "a named pipe (FIFO)",
    stat.S_IFSOCK: "a socket",
    stat.S_IFCHR: "a device",
    stat.S_IFBLK: "a device",
}


def require_regular(mode: int, name: str) -> None:
    if not stat.S_ISREG(mode):
        kind = _KINDS.get(stat.S_IFMT(mode), "a special file")
        raise JobError(f"{name} is {kind}. Name a regular file.")


def open_regular(path: str | Path) -> BinaryIO:
    """Open what was just seen to be a regular file. The flags cover its being swapped since."""
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | _IN_CASE_OF_A_SWAP))


def read_regular(path: bytes, max_bytes: int) -> bytes:
    """As with `open_regular`, at half the system calls: a first checkpoint reads every file."""
    descriptor = os.open(path, os.O_RDONLY | _IN_CASE_OF_A_SWAP)
    try:
        data = b""
        while len(data) < max_bytes and (more := os.read(descriptor, max_bytes - len(data))):
            data += more
        return data
    finally:
        os.close(descriptor)


def read_if_possible(path: str | Path, max_bytes: int) -> bytes | None:
    """The content of a regular file that is readable and small enough."""
    with contextlib.suppress(OSError):
        status = os.lstat(path)
        if stat.S_ISREG(status.st_mode) and status.st_size <= max_bytes:
            with open_regular(path) as file:
                return file.read()
    return None


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
