"""Forwarding the ports on which commands listen to the machine's loopback, for the user's browser."""

import contextlib
import errno
import functools
import socket

from ...protocol.system.listeners import Listener, forwarding_mark, listeners
from ..runtime import in_background
from .namespace import Namespace
from .relay import Relays

_MAX_PORTS = 64
_LOOPBACKS = {4: (socket.AF_INET, "127.0.0.1"), 6: (socket.AF_INET6, "::1")}


class PortForwarder:
    def __init__(self, namespace: Namespace, relays: Relays, project: str) -> None:
        self._namespace, self._relays, self._project = namespace, relays, project
        self._inside: dict[int, Listener] = {}
        self._servers: dict[int, list[socket.socket]] = {}
        self._marks: dict[int, socket.socket] = {}

    def update(self) -> tuple[tuple[int, int], ...]:
        self._inside = {one.port: one for one in listeners(self._namespace.pid) if one.is_on_localhost}
        for port in self._servers.keys() - self._inside:
            if mark := self._marks.pop(port, None):
                mark.close()
            for server in self._servers.pop(port):
                with server:
                    server.shutdown(socket.SHUT_RDWR)  # Closing alone would not wake its thread.
        for port in sorted(self._inside.keys() - self._servers)[: _MAX_PORTS - len(self._servers)]:
            self._servers[port] = _listen(port) or _listen(0)
            for server in self._servers[port][:1]:
                with contextlib.suppress(OSError):
                    self._marks[port] = forwarding_mark(self._project, server.getsockname()[1])
            for server in self._servers[port]:
                in_background(functools.partial(self._accept, server, port))
        return tuple(
            (port, servers[0].getsockname()[1]) for port, servers in self._servers.items() if servers
        )

    def _accept(self, server: socket.socket, port: int) -> None:
        while True:
            in_background(functools.partial(self._carry, server.accept()[0], port))

    def _carry(self, client: socket.socket, port: int) -> None:
        with client:
            if listener := self._inside.get(port):
                family, address = _LOOPBACKS[listener.address.version]
                with self._namespace.open_socket(family) as inside:
                    inside.connect((address, port))
                    self._relays.relay(inside, client)


def _listen(port: int) -> list[socket.socket]:
    """On both loopbacks, since `localhost` may mean either. Nothing, if the port is not free on one."""
    with contextlib.ExitStack() as undo:
        servers: list[socket.socket] = []
        for family, address in _LOOPBACKS.values():
            try:
                servers.append(undo.enter_context(socket.create_server((address, port), family=family)))
            except OSError as error:
                if not servers or error.errno == errno.EADDRINUSE:  # Otherwise IPv6 is off.
                    return []
            port = servers[0].getsockname()[1]
        undo.pop_all()
        return servers
