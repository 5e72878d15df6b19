"""The worker's end of a command's link to the brokers."""

import errno
import socket

from ...protocol import wire
from ...protocol.brokers import BrokerRequest


class Link:
    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)

    def send(self, request: BrokerRequest, *descriptors: int) -> None:
        socket.send_fds(self._socket, [wire.encode(request)], descriptors)

    def ask(self, request: BrokerRequest, *descriptors: int) -> int:
        """An errno, or 0. A broker that has gone allows nothing."""
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with ours:
            with theirs:
                self.send(request, theirs.fileno(), *descriptors)
            return int(ours.recv(16) or errno.ECONNABORTED)

    def hang_up(self) -> None:
        self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()
