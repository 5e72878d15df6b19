"""The supervisor's process. It ends with everything it started as soon as its socket closes."""

import asyncio
import contextlib
import socket
import subprocess
from collections.abc import AsyncIterator, Mapping

from ..protocol import wire
from ..protocol.events import Event
from ..protocol.requests import Request
from ..protocol.system.python import python_module

_GOODBYE_S = 5


class SupervisorProcess:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*python_module("bosun.supervisor"), str(theirs.fileno())],
                env=env,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def close(self) -> None:
        """Returns when it is gone, so the shell's prompt means that nothing is running."""
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()
        try:
            self._process.wait(_GOODBYE_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


# MERGED Requests to the supervisor and events from it, on an asyncio loop.


class Connection:
    def __init__(self, process: SupervisorProcess) -> None:
        self.process = process
        self._writer: asyncio.StreamWriter | None = None
        self._early: list[bytes] = []

    def send(self, request: Request) -> None:
        if self._writer is None:
            self._early.append(wire.encode(request))
        elif not self._writer.is_closing():
            self._writer.write(wire.encode(request))

    async def events(self) -> AsyncIterator[Event]:
        """They end when the supervisor has gone."""
        reader, writer = await asyncio.open_unix_connection(sock=self.process.socket.dup())
        self._writer, decoder = writer, wire.Decoder[Event](Event)
        writer.writelines(self._early or [b""])
        with contextlib.closing(writer), contextlib.suppress(OSError, wire.FrameError):
            while data := await reader.read(2**15):
                decoder.feed(data)
                while (event := decoder.take()) is not None:
                    yield event
                await asyncio.sleep(0)  # A flood of events must leave room for keys and frames.
