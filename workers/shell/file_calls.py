"""Making a watched process's file system calls in its place.

If the kernel went on with a call that has been judged, it would look the path up again, and another process
may have swapped in a link by then. So each directory is opened once, and both judged and used as it is.
"""

import contextlib
import errno
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...protocol.system.seccomp import SystemCall

# Where a call has a path: the indexes of its directory, if it takes one, and of the name.
At = tuple[int | None, int]
_CURRENT_DIRECTORY = -100


class Entry(NamedTuple):
    directory: int
    name: str
    path: str  # With the links of its directory resolved.


def written_path(call: SystemCall, at: At) -> str:
    """As this process can reach it."""
    directory = _CURRENT_DIRECTORY if at[0] is None else call.integer(at[0])
    process = f"/proc/{call.thread}"
    start = f"{process}/cwd" if directory == _CURRENT_DIRECTORY else f"{process}/fd/{directory}"
    written = call.string(at[1])
    for own in ("/proc/self/", "/proc/thread-self/"):
        written = written.replace(own, f"{process}/")
    return os.path.join(start, written)


@contextlib.contextmanager
def entry_at(path: str) -> Iterator[Entry]:
    parent, name = os.path.split(path.rstrip("/"))
    directory = os.open(parent or "/", os.O_PATH)
    try:
        real = os.path.join(os.readlink(f"/proc/self/fd/{directory}"), name)
        yield Entry(directory, name, os.path.normpath(real))
    finally:
        os.close(directory)


def open_for(call: SystemCall, entry: Entry, flags: int, mode: int) -> None:
    """Answers the call with the descriptor. It follows no link, and does not wait for a pipe's reader."""
    status = Path(f"/proc/{call.thread}/status").read_bytes()
    if not (umask := re.search(rb"\nUmask:\s*(\d+)", status)):
        raise OSError(errno.ESRCH, "the process has ended")
    ours = os.umask(int(umask[1], 8))
    try:
        descriptor = os.open(entry.name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, mode, dir_fd=entry.directory)
    finally:
        os.umask(ours)
    try:
        os.set_blocking(descriptor, not flags & os.O_NONBLOCK)
        call.answer_with(descriptor, flags & os.O_CLOEXEC)
    finally:
        os.close(descriptor)
