"""The network worker's jobs. One worker serves either a command's connections or a session's namespace."""

import functools
import socket
from typing import assert_never

from ...protocol.brokers import Accepted, Carry, Flush, Forwarded, ForwardPorts, NetworkJob, ServeNamespace
from ..runtime import Pipe, in_background
from .forwarding import PortForwarder
from .namespace import Namespace
from .relay import Relays


class Dispatcher:
    def __init__(self) -> None:
        self._relays = Relays()
        self._forwarder: PortForwarder | None = None

    def handle(self, job: NetworkJob, pipe: Pipe) -> Accepted | Forwarded:
        match job:
            case Carry(request):
                from .outbound import carry  # Slow to import, and most sessions never connect.

                in_background(functools.partial(carry, request, pipe.take_descriptors(), self._relays))
            case Flush():
                self._relays.flush()
            case ServeNamespace(project):
                namespace = Namespace(pipe)
                self._forwarder = PortForwarder(namespace, self._relays, project)
                in_background(
                    functools.partial(_resolve, namespace.open_socket(socket.AF_INET, socket.SOCK_DGRAM))
                )
            case ForwardPorts():
                return Forwarded(self._forwarder.update() if self._forwarder else ())
            case _:
                assert_never(job)
        return Accepted()


def _resolve(server: socket.socket) -> None:
    server.recv(1, socket.MSG_PEEK)  # Most sessions look no name up.
    from .resolver import serve_names  # Slow to import. Queries wait in the socket meanwhile.

    serve_names(server)
