"""A front end's link to a supervisor: one that it has started, or one that it has attached to."""

import contextlib
import socket
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from ...protocol.requests import Request

_PATIENCE_S = 5
_READ_BYTES = 2**16


class Link(Protocol):
    socket: socket.socket

    @property
    def is_guest(self) -> bool:
        """The session is not ours, and does not end when we go."""
        ...

    def close(self) -> None: ...

    def hang_up(self) -> None:
        """Go, and let the session decide whether it ends."""


def send_last(connection: socket.socket, request: "Request") -> None:
    """Once the event loop has ended. A supervisor that has gone needs no more."""
    from ...protocol import wire

    with contextlib.suppress(OSError):
        connection.settimeout(_PATIENCE_S)
        connection.sendall(wire.encode(request))


def drain(connection: socket.socket, timeout_s: float | None = _PATIENCE_S) -> None:
    """Until the other side closes it."""
    with contextlib.suppress(OSError):
        connection.settimeout(timeout_s)
        while connection.recv(_READ_BYTES):
            pass
