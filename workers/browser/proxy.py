"""A SOCKS5 proxy for one visit. All of a page's connections come here, and the supervisor judges them."""

import contextlib
import select
import socket
import threading
from collections.abc import Iterator

from ...protocol.web import MayReach, Reach
from ..runtime import Pipe, uninterrupted

_MAX_HOSTS = 200
_CONNECT_S = 10
_REFUSED = Reach(is_allowed=False)
_NO_LOGIN = b"\5\0"
_CONNECTED, _FAILED = (bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]) for code in (0, 5))


class Proxy:
    def __init__(self, pipe: Pipe) -> None:
        self._pipe, self._asking = pipe, threading.Lock()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._ended, self._ender = socket.socketpair()
        self._verdicts: dict[tuple[str, int], Reach] = {}
        self._is_open = True
        self.address = f"socks5://127.0.0.1:{self._listener.getsockname()[1]}"
        self.faults: dict[tuple[str, int], str] = {}  # Chromium would blame the proxy for each.

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        with uninterrupted():  # Threads inherit the mask, which leaves signals to the main one.
            threading.Thread(target=self._accept, daemon=True).start()
        try:
            yield
        finally:
            with self._asking:  # From here on, the pipe is the main thread's again.
                self._is_open = False
            self._ender.close()

    def _accept(self) -> None:
        threads: list[threading.Thread] = []
        with self._ended, self._listener:
            with contextlib.suppress(OSError):
                while self._ready(self._listener):
                    threads = [thread for thread in threads if thread.is_alive()]
                    threads.append(
                        threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True)
                    )
                    threads[-1].start()
            for thread in threads:
                thread.join()

    def _serve(self, client: socket.socket) -> None:
        with client, contextlib.suppress(OSError, EOFError, ValueError):
            name, port = _destination(client)
            verdict = self._verdict_on(name, port)
            if not (server := self._connect(name, port, verdict) if verdict.is_allowed else None):
                client.sendall(_FAILED)
                return
            with server:
                client.sendall(_CONNECTED)
                while source := self._ready(client, server):
                    if not (data := source.recv(2**16)):
                        return
                    (server if source is client else client).sendall(data)

    def _connect(self, name: str, port: int, verdict: Reach) -> socket.socket | None:
        try:
            # Browsers take any name below localhost for this machine, and not every resolver does.
            return socket.create_connection(
                ("localhost" if name.endswith(".localhost") else name, verdict.port or port), _CONNECT_S
            )
        except OSError as error:
            self.faults[name, port] = error.strerror or "no answer"
            return None

    def _verdict_on(self, name: str, port: int) -> Reach:
        with self._asking:
            if self._is_open and (name, port) not in self._verdicts and len(self._verdicts) < _MAX_HOSTS:
                self._pipe.send(MayReach(name, port))
                self._verdicts[name, port] = self._pipe.receive()
            return self._verdicts.get((name, port), _REFUSED) if self._is_open else _REFUSED

    def _ready(self, *sockets: socket.socket) -> socket.socket | None:
        """None once the visit has ended."""
        ready = select.select([self._ended, *sockets], [], [])[0]
        return None if self._ended in ready else ready[0]


def _destination(client: socket.socket) -> tuple[str, int]:
    """Chromium always gives it as a name, even if it is an address."""

    def read(count: int) -> bytes:
        if len(data := client.recv(count, socket.MSG_WAITALL)) < count:
            raise EOFError
        return data

    read(read(2)[1])
    client.sendall(_NO_LOGIN)
    if read(4) != b"\5\1\0\3":
        raise ValueError("not a connection to a name")
    return read(read(1)[0]).decode("ascii").strip("[]"), int.from_bytes(read(2))
