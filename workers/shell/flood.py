"""Reading output that comes faster than anyone could use it. Only the end of each burst is passed on."""

import contextlib
import fcntl
import os
import select
import time

from ...protocol.jobs import BURST_TAIL_BYTES, Output

_BURST_S, _MAX_BURST_BYTES = 0.05, 16 * 2**20
_PIPE_BYTES = 2**20  # The most that Linux gives by default.
_FILLING_S = 0.0002  # A reader that is woken by each small write slows the writer down.


def read_burst(output: int) -> Output:
    """Some of it must be waiting."""
    with contextlib.suppress(OSError, AttributeError):
        fcntl.fcntl(output, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    buffer, tail, size = memoryview(bytearray(_PIPE_BYTES)), b"", 0
    deadline = time.monotonic() + _BURST_S
    while True:
        count = os.readv(output, [buffer])
        size += count
        tail = (tail + buffer[:count][-BURST_TAIL_BYTES:])[-BURST_TAIL_BYTES:]
        time.sleep(_FILLING_S)
        left_s = deadline - time.monotonic()
        if size >= _MAX_BURST_BYTES or left_s <= 0 or not select.select([output], [], [], left_s)[0]:
            return Output(tail, skipped=size - len(tail))
