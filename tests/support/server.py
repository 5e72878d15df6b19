"""The base of the tests' HTTP servers."""

import contextlib
import socket
import threading
from http.server import ThreadingHTTPServer


class LoopbackServer(ThreadingHTTPServer):
    """It sleeps between connections. `serve_forever` polls, which costs either CPU or a wait at the end."""

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.closed = threading.Event()

    def start(self):
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self):
        while not self.closed.is_set():
            self.handle_request()

    def handle_error(self, *_):
        pass  # Tests cut connections on purpose.

    def close(self):
        self.closed.set()
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)  # It wakes the thread.
        self._thread.join(1)
        self.server_close()

    def __exit__(self, *_):
        self.close()
