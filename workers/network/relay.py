"""Relaying bytes between two sockets, without copying them into this process."""

import contextlib
import fcntl
import os
import socket
import threading

from ..runtime import in_background

_BULK_BYTES, _PIPE_BYTES = 2**15, 2**20
_FLUSH_S = 1.0


class Relays:
    def __init__(self) -> None:
        self._sending = 0
        self._changed = threading.Condition()

    def relay(self, inside: socket.socket, outside: socket.socket) -> None:
        """Until both directions have ended."""

        def send() -> None:
            try:
                _pump(inside, outside)
            finally:
                has_sent.set()
                self._count(-1)

        for end in (inside, outside):
            end.settimeout(None)
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        has_sent = threading.Event()
        self._count(1)
        in_background(send)
        _pump(outside, inside)
        has_sent.wait()

    def flush(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._sending, _FLUSH_S)

    def _count(self, change: int) -> None:
        with self._changed:
            self._sending += change
            self._changed.notify_all()


def _pump(source: socket.socket, sink: socket.socket) -> None:
    reader, writer = os.pipe()
    try:
        while waiting := os.splice(source.fileno(), writer, _PIPE_BYTES):
            if waiting >= _BULK_BYTES and fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ) < _PIPE_BYTES:
                with contextlib.suppress(OSError):  # Only for a bulk transfer: a user's pipes have a quota.
                    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            while waiting:
                waiting -= os.splice(reader, sink.fileno(), waiting)
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
    finally:
        os.close(reader)
        os.close(writer)
