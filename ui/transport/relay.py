"""A link to a supervisor as trio channels, for a front end that can also have one in its own process."""

import contextlib
import socket

import trio

from ...protocol.channel import FrameChannel
from ...protocol.events import Error, Event
from ...protocol.requests import Request
from ...protocol.wire import FrameError
from .link import Link


async def relay(
    link: Link, requests: trio.abc.ReceiveChannel[Request], events: trio.abc.SendChannel[Event]
) -> None:
    """Until the supervisor closes the connection. The end of the requests is a hangup to it."""

    async def forward() -> None:
        with contextlib.suppress(trio.BrokenResourceError, OSError):
            async for request in requests:
                try:
                    await channel.send(request)
                except FrameError as error:
                    await events.send(Error(f"That is too large to send: {error}."))
            link.socket.shutdown(socket.SHUT_WR)

    async with (
        events,
        FrameChannel[Event](link.socket.dup(), Event) as channel,
        trio.open_nursery() as nursery,
    ):
        nursery.start_soon(forward)
        with contextlib.suppress(FrameError):
            async for event in channel:
                await events.send(event)
        nursery.cancel_scope.cancel()
