"""Serving one front end on a socket, until that closes or a signal arrives."""

import contextlib
import os
import signal
import socket

import trio

from ...protocol.channel import FrameChannel
from ...protocol.requests import Request
from ...protocol.system.clock import AwakeClock
from ...protocol.system.keys import take_environment
from .serve import serve


def run(descriptor: int) -> None:
    trio.run(_serve, descriptor, clock=AwakeClock())


async def _serve(descriptor: int) -> None:
    os.set_inheritable(descriptor, False)
    env = take_environment()
    channel = FrameChannel[Request](socket.socket(fileno=descriptor), Request)
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        async with trio.open_nursery() as nursery:

            async def stop_on_signal() -> None:
                await anext(signals)
                nursery.cancel_scope.cancel()

            nursery.start_soon(stop_on_signal)
            with contextlib.suppress(trio.BrokenResourceError):
                await serve(channel, channel, env)
            nursery.cancel_scope.cancel()
