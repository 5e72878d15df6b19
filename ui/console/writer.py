"""A writer for stdout or stderr. It never blocks the event loop, which timeouts and Ctrl+C depend on."""

import os
import select

import trio


class Writer:
    """The descriptor is shared with other processes, so it cannot be made non-blocking."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._lock = trio.StrictFIFOLock()
        self.is_terminal = os.isatty(descriptor)
        self.failure: OSError | None = None

    async def write(self, text: str) -> None:
        unwritten = memoryview(text.encode(errors="replace"))
        async with self._lock:
            while unwritten and not self.failure:
                try:
                    if not select.select([], [self._descriptor], [], 0)[1]:
                        await trio.lowlevel.wait_writable(self._descriptor)
                    unwritten = unwritten[os.write(self._descriptor, unwritten[: select.PIPE_BUF]) :]
                except BlockingIOError:
                    continue
                except OSError as error:
                    self.failure = error
