"""Reading output that comes faster than anyone could use it. Only the end of each burst is passed on."""

import contextlib
import fcntl
import os
import select
import time

from ...protocol.jobs import BURST_TAIL_BYTES, Output

_BURST_S = 0.05
_PIPE_BYTES = 2**20  # The most that Linux gives by default.
_FILLING_S = 0.0002  # A reader that is woken by each small write slows the writer down.


def read_burst(output: int) -> Output:
    """Some of it must be waiting."""
    with contextlib.suppress(OSError, AttributeError):
        fcntl.fcntl(output, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    # One read goes round the ring several times, so nothing is copied twice and it stays in the CPU's cache.
    ring, size = memoryview(bytearray(BURST_TAIL_BYTES)), 0
    laps = [ring] * (_PIPE_BYTES // len(ring))
    deadline = time.monotonic() + _BURST_S
    while True:
        size += os.readv(output, [ring[size % len(ring) :], *laps])
        time.sleep(_FILLING_S)
        left_s = deadline - time.monotonic()
        if left_s <= 0 or not select.select([output], [], [], left_s)[0]:
            end = size % len(ring)
            tail = b"".join([ring[end:], ring[:end]])[-size:]
            return Output(tail, skipped=size - len(tail))
