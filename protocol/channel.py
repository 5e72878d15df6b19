"""A trio channel of typed messages over a socket. Workers have no event loop, and do not import it."""

import array
import socket
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import trio

from . import wire

Incoming = TypeVar("Incoming")
First = TypeVar("First")


class FrameChannel(trio.abc.Channel[Any], Generic[Incoming]):
    """Raises `trio.EndOfChannel` when the peer has gone, and `wire.FrameError` when it talks nonsense."""

    def __init__(self, connection: socket.socket, expected: Any) -> None:
        self._socket = trio.socket.from_stdlib_socket(connection)
        self._decoder = wire.Decoder[Incoming](expected)
        self._sending = trio.StrictFIFOLock()
        self._unsent = bytearray()

    async def send(self, value: wire.Message, descriptors: Sequence[int] = ()) -> None:
        """Safe to cancel: the rest of a frame that was begun goes out ahead of the next one."""
        frame = wire.encode(value)
        async with self._sending:
            self._unsent += frame
            try:
                while self._unsent:
                    sent = await self._socket.sendmsg([self._unsent[: wire.READ_BYTES]], passing(descriptors))
                    descriptors = ()
                    del self._unsent[:sent]
            except (OSError, trio.ClosedResourceError) as error:
                raise trio.BrokenResourceError from error

    async def receive(self) -> Incoming:
        while (message := self._decoder.take()) is None:
            await self._read()
        return message

    async def receive_first(self, expected: type[First], max_bytes: int) -> First:
        """For a handshake, whose type is its own."""
        while (message := self._decoder.take_as(expected, max_bytes)) is None:
            await self._read()
        return message

    async def _read(self) -> None:
        try:
            data = await self._socket.recv(wire.READ_BYTES)
        except (OSError, trio.ClosedResourceError):
            raise trio.EndOfChannel from None
        if not data:
            raise trio.EndOfChannel
        self._decoder.feed(data)

    async def aclose(self) -> None:
        self._socket.close()
        await trio.lowlevel.checkpoint()


def passing(descriptors: Sequence[int]) -> list[tuple[int, int, bytes]]:
    """The ancillary data with which `sendmsg` passes descriptors."""
    data = array.array("i", descriptors).tobytes()
    return [(socket.SOL_SOCKET, socket.SCM_RIGHTS, data)] if data else []
