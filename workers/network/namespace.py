"""Making sockets inside a network namespace from outside it. A child process lives there for that."""

import os
import socket
import threading
from typing import NoReturn

from ...protocol.brokers import RESOLVER
from ...protocol.system.linux import setns
from ..runtime import Pipe


class Namespace:
    def __init__(self, pipe: Pipe) -> None:
        self._maker, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._asking = threading.Lock()
        self.pid = os.fork()
        if not self.pid:
            pipe.close()  # Both must close with the worker.
            self._maker.close()
            _make_sockets(pipe.take_descriptors(), theirs)
        theirs.close()

    def open_socket(self, family: int, kind: int = socket.SOCK_STREAM) -> socket.socket:
        with self._asking:
            self._maker.send(bytes([family, kind]))
            _, descriptors, _, _ = socket.recv_fds(self._maker, 1, 1)
        if not descriptors:
            raise OSError("The sandbox's network cannot be entered")
        return socket.socket(fileno=descriptors[0])


def _make_sockets(namespaces: list[int], requests: socket.socket) -> NoReturn:
    """The only datagram socket is the resolver's, whose port takes the rights that joining gives."""
    try:
        for descriptor in namespaces:
            setns(descriptor)
        while request := requests.recv(2):
            with socket.socket(*request) as made:
                if made.type == socket.SOCK_DGRAM:
                    made.bind((RESOLVER, 53))
                socket.send_fds(requests, [b"."], [made.fileno()])
    finally:
        os._exit(0)
