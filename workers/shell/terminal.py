"""A pseudo-terminal for a program that is typed at, or that prints nothing to a pipe until it ends."""

import contextlib
import fcntl
import os
import termios
from collections.abc import Iterator

from ...protocol import wire

_SIZE = (50, 200)  # Wide, since a wrapped line is harder for a model to read than a long one.
_MAX_READS = 64


class Terminal:
    def __init__(self, descriptor: int, program_end: int) -> None:
        self.descriptor, self.program_end = descriptor, program_end
        self.untyped = bytearray()

    def take_control(self) -> None:
        """In the program's new session. Ctrl+C acts only through a controlling terminal."""
        fcntl.ioctl(self.program_end, termios.TIOCSCTTY, 0)

    def read(self) -> bytes:
        """Only so much: a writer could keep it full for ever."""
        data = bytearray()
        with contextlib.suppress(OSError):
            for _ in range(_MAX_READS):
                data += os.read(self.descriptor, wire.READ_BYTES // _MAX_READS)
        return bytes(data)

    def type_on(self) -> None:
        with contextlib.suppress(BlockingIOError):
            del self.untyped[: os.write(self.descriptor, self.untyped)]


@contextlib.contextmanager
def open_terminal() -> Iterator[Terminal]:
    ours, theirs = os.openpty()
    try:
        os.set_blocking(ours, False)
        termios.tcsetwinsize(theirs, _SIZE)
        modes = termios.tcgetattr(theirs)
        modes[1] &= ~termios.ONLCR
        termios.tcsetattr(theirs, termios.TCSANOW, modes)
        yield Terminal(ours, theirs)
    finally:
        os.close(ours)
        os.close(theirs)
