"""The process table. Every child of the supervisor starts here: any other is an orphan, and is killed."""

import logging
import math
import os
import signal
import subprocess
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

import msgspec
import trio

from ...protocol.system import prctl
from ...protocol.system.descendants import children, kill_descendants
from ...protocol.system.linux import pidfd_open

_REAP_S = 2.0
_log = logging.getLogger(__name__)


class Label(msgspec.Struct):
    """What users are told of a child."""

    owner: str
    purpose: str
    is_sandboxed: bool
    is_loop: bool = False  # Its owner ends with it.
    is_released: bool = False  # It is left running, with all below it.


class ProcessTable:
    """One per process, because adopting orphans is a property of the process."""

    def __init__(self) -> None:
        prctl.adopt_orphans()
        # A shell may have handed us children of its own, as in `bosun run > >(tee log)`.
        self._known = set(children(os.getpid()))
        self.labels: dict[int, Label] = {}

    @asynccontextmanager
    async def open(
        self, argv: Sequence[str], label: Label | None = None, **options: Any
    ) -> AsyncIterator[subprocess.Popen[Any]]:
        """A child in a session of its own. When the block ends, so has the child's whole tree."""
        streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        # Not trio's open_process: that spawns from a pool thread, and a sandbox dies with its parent thread.
        process = subprocess.Popen(argv, start_new_session=True, **(streams | options))  # noqa: ASYNC220
        self._known.add(process.pid)
        _log.debug("%d started: %s", process.pid, argv)
        if label:
            self.labels[process.pid] = label
        try:
            yield process
        finally:
            if not (label and label.is_released):
                await self._end(process)

    async def _end(self, process: subprocess.Popen[Any]) -> None:
        process.kill()
        with trio.move_on_after(_REAP_S, shield=True):
            await wait_for_exit(process)
        _log.debug("%d ended with %s", process.pid, process.returncode)
        self._known.remove(process.pid)
        self.labels.pop(process.pid, None)
        kill_descendants(spare=self._known)

    async def read_output(self, argv: Sequence[str], max_bytes: int, **options: Any) -> bytes | None:
        """What a short-lived program prints, cut at the limit; None if it fails."""
        code, output = await self._read(argv, max_bytes, options)
        if code in (-signal.SIGKILL, -signal.SIGTERM):  # Callers would take that for its answer of no.
            code, output = await self._read(argv, max_bytes, options)
        return None if code else output

    async def _read(self, argv: Sequence[str], max_bytes: int, options: dict[str, Any]) -> tuple[int, bytes]:
        reader, writer = os.pipe()
        async with trio.lowlevel.FdStream(reader) as stream:
            with open(writer, "wb", buffering=0) as sink:  # noqa: ASYNC230
                async with self.open(argv, stdout=sink, **options) as process:
                    sink.close()
                    output = bytearray()
                    async for data in stream:
                        output += data
                        if len(output) >= max_bytes:
                            return 0, bytes(output[:max_bytes])
                    return await wait_for_exit(process), bytes(output)


async def wait_for_exit(process: subprocess.Popen[Any]) -> int:
    if process.poll() is not None:
        return process.wait()
    try:
        descriptor = pidfd_open(process.pid)
    except OSError:  # macOS, or an old kernel.
        unlimited = trio.CapacityLimiter(math.inf)
        return await trio.to_thread.run_sync(process.wait, abandon_on_cancel=True, limiter=unlimited)
    try:
        await trio.lowlevel.wait_readable(descriptor)
    finally:
        os.close(descriptor)
    return process.wait()
