"""The supervisor as a process of its own, speaking frames on the socket whose descriptor is its argument."""

import contextlib
import gc
import os
import signal
import socket
import sys

import trio

from ..protocol.channel import FrameChannel
from ..protocol.requests import Request
from ..protocol.system.clock import AwakeClock
from ..protocol.system.keys import take_environment
from .server.serve import serve


async def main(descriptor: int) -> None:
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


gc.freeze()  # What imports have made is never garbage.
trio.run(main, int(sys.argv[1]), clock=AwakeClock())
