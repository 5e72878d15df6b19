"""One connection on the session's socket: the handshake, and then events or statuses."""

import contextlib
import hmac
import itertools
import math
import os
import socket

import trio

from ...protocol import __version__
from ...protocol.channel import FrameChannel
from ...protocol.events import Event, Happening
from ...protocol.interaction import Disconnected
from ...protocol.live import PROTOCOL_VERSION, Hello, LiveStatus
from ...protocol.requests import Request
from ...protocol.system.unix_socket import peer_of
from ...protocol.wire import FrameError
from ..agent.status import status_of
from .control import SessionControl
from .hub import Peer
from .live_status import live_status

_HELLO_S = 10
_HELLO_BYTES = 4096  # All the memory that a stranger can make us spend.
_STATUS_GAP_S = 0.1


async def serve_guest(connection: socket.socket, key: str, control: SessionControl) -> None:
    uid = peer_of(connection).uid
    async with FrameChannel[Request](connection, Request) as channel:
        with contextlib.suppress(trio.EndOfChannel, trio.BrokenResourceError):
            if uid != os.geteuid():
                await channel.send(Disconnected("refused", "This session belongs to another user."))
            elif isinstance(hello := await _hello(channel, key), Hello):
                await _converse(channel, hello, control)
            else:
                await channel.send(Disconnected("refused", hello))


async def _hello(channel: FrameChannel[Request], key: str) -> Hello | str:
    """Or why it is refused."""
    try:
        with trio.fail_after(_HELLO_S):
            hello = await channel.receive_first(Hello, _HELLO_BYTES)
    except trio.TooSlowError:
        return "No greeting came in time."
    except FrameError as error:
        return f"That is not how a bosun front end begins: {error}."
    if not hmac.compare_digest(hello.key.encode(), key.encode()):
        return "That is not this session's key."
    if hello.version != PROTOCOL_VERSION and hello.purpose != "stop":
        return (
            f"The session runs bosun {__version__}, which speaks protocol {PROTOCOL_VERSION} and not "
            f"{hello.version}. End it with `bosun stop`, and `bosun resume` goes on with this version."
        )
    return hello


async def _converse(channel: FrameChannel[Request], hello: Hello, control: SessionControl) -> None:
    hub, peer = control.hub, Peer(channel)
    if hello.purpose == "stop":
        await control.stop()
        await hub.until(lambda: control.has_ended and control.is_unlisted)
        await channel.send(Disconnected("ended", control.last_words))
        return
    # Nothing yields from here to `join`, so the replay ends where the live events begin.
    status, replay = live_status(control), []
    if hello.purpose == "events":
        replay = _replay(control)
        hub.join(peer)
    try:
        await channel.send(status)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_read, channel, peer, control)
            nursery.start_soon(_report, channel, peer, control, None if hello.purpose == "events" else status)
            if hello.purpose == "overview":
                from .changed_lines import keep_counting

                nursery.start_soon(keep_counting, control)
            with contextlib.suppress(trio.BrokenResourceError):
                for event in replay:
                    await channel.send(control.frontend.redactor.value(event))  # It may know more by now.
                await peer.write()
            nursery.cancel_scope.cancel()
    finally:
        hub.leave(peer)


def _replay(control: SessionControl) -> list[Event]:
    from ..tools.replay import batched, replay  # `bosun ps` needs none of it.

    backlog, agent = control.hub.backlog, control.agent
    events: list[Event] = [*filter(None, [backlog.session])]
    if agent and not control.opening.replays:
        events += [*replay(control.unreplayed, agent.session.tools), status_of(agent)]
    for is_past, group in itertools.groupby(backlog.settled, lambda event: isinstance(event, Happening)):
        run = list(group)
        events += batched(one for one in run if isinstance(one, Happening)) if is_past else run
    return events + backlog.present


async def _read(channel: FrameChannel[Request], peer: Peer, control: SessionControl) -> None:
    try:
        async for request in channel:
            await control.take(request, peer)
    except FrameError as error:
        peer.put(Disconnected("refused", f"The session has dropped this connection, and goes on: {error}."))
    control.hub.leave(peer)


async def _report(
    channel: FrameChannel[Request], peer: Peer, control: SessionControl, sent: LiveStatus | None
) -> None:
    """Each change of the status, if one has been sent, and the session's end. A slow reader skips some."""
    with contextlib.suppress(trio.BrokenResourceError):
        while True:
            if sent and (status := live_status(control)) != sent:
                await channel.send(sent := status)
                continue
            if control.has_ended:
                break
            await control.hub.changed()
            with trio.move_on_after(_STATUS_GAP_S if sent else math.inf):  # Not for each delta of a reply.
                await control.hub.until(lambda: control.has_ended)
    peer.put(Disconnected("ended", control.last_words))
    peer.close()
