"""The connection to the supervisor on an asyncio loop: requests go out, and events come in."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator

from ...protocol import wire
from ...protocol.events import Event
from ...protocol.requests import Request
from .link import Link


class Connection:
    def __init__(self, link: Link) -> None:
        self.link = link
        self._writer: asyncio.StreamWriter | None = None
        self._early: list[bytes] = []

    def send(self, request: Request) -> None:
        if self._writer is None:
            self._early.append(wire.encode(request))
        elif not self._writer.is_closing():
            self._writer.write(wire.encode(request))

    async def events(self) -> AsyncGenerator[Event, None]:
        """They end when the supervisor has gone."""
        reader, writer = await asyncio.open_unix_connection(sock=self.link.socket.dup())
        self._writer, decoder = writer, wire.Decoder[Event](Event)
        writer.writelines(self._early or [b""])
        with contextlib.closing(writer), contextlib.suppress(OSError, wire.FrameError):
            while data := await reader.read(2**15):
                decoder.feed(data)
                while (event := decoder.take()) is not None:
                    yield event
                await asyncio.sleep(0)  # A flood of events must leave room for keys and frames.
