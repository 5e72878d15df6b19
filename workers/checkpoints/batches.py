"""Reading many small files, as the first copy of a tree does.

One at a time, each would wait for the disk. So the kernel is told of a batch before any of it is read.
"""

import contextlib
import os
import stat
from collections.abc import Iterable
from typing import NamedTuple

BATCH_FILES, MAX_FILE_BYTES = 128, 256 * 2**10
_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # It may have become a link or a pipe.
_CAN_READ_AHEAD = hasattr(os, "posix_fadvise")


class Batch(NamedTuple):
    names: list[bytes]
    statuses: list[os.stat_result]  # From before the reading.
    contents: list[bytes]


def read_batch(folder: bytes, names: Iterable[bytes]) -> Batch:
    """Of files that were just listed as regular, those that are small, readable and have a single link."""
    batch, prefix = Batch([], [], []), folder + b"/"
    opened: list[tuple[bytes, int]] = []
    wanted: list[tuple[bytes, int, os.stat_result]] = []
    try:
        for name in names:
            try:  # noqa: SIM105  `suppress` would cost a tenth of the time.
                opened.append((name, os.open(prefix + name, _FLAGS)))
            except OSError:
                pass
        with contextlib.suppress(OSError):
            for name, descriptor in opened:
                status = os.fstat(descriptor)
                if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES and status.st_nlink == 1:
                    wanted.append((name, descriptor, status))
                    if _CAN_READ_AHEAD:
                        os.posix_fadvise(descriptor, 0, MAX_FILE_BYTES, os.POSIX_FADV_WILLNEED)
            for name, descriptor, status in wanted:
                if len(content := os.read(descriptor, status.st_size + 1)) == status.st_size:
                    batch.names.append(name)
                    batch.statuses.append(status)
                    batch.contents.append(content)
    finally:
        for _, descriptor in opened:
            os.close(descriptor)
    return batch
