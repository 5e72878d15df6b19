"""Lines typed at the terminal, without blocking the event loop."""

import contextlib
import os
import select
import termios

import trio


class Keyboard:
    def __init__(self) -> None:
        self._pending = b""

    @staticmethod
    def is_there() -> bool:
        """A background job that read the terminal would be stopped."""
        with contextlib.suppress(OSError):
            return os.isatty(2) and os.tcgetpgrp(0) == os.getpgrp()
        return False

    def forget_typed(self) -> None:
        """What was typed before a question appeared is no answer to it."""
        if os.isatty(0):
            self._pending = b""
            termios.tcflush(0, termios.TCIFLUSH)

    async def read_line(self) -> str | None:
        """None at the end of the input."""
        while b"\n" not in self._pending:
            if not select.select([0], [], [], 0)[0]:
                await trio.lowlevel.wait_readable(0)
            try:
                data = os.read(0, 2**16)
            except OSError:
                data = b""
            if not data and not self._pending:
                return None
            self._pending += data or b"\n"
        line, _, self._pending = self._pending.partition(b"\n")
        return line.decode("utf-8-sig", "replace").removesuffix("\r")
