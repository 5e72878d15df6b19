"""A chat completions server on loopback, which plays the demo's script."""

import contextlib
import json
import re
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .script import GIVING_UP, ScriptStep, next_step


class ScriptServer(ThreadingHTTPServer):
    pause_s = 0.0
    has_given_up = False

    @property
    def base_url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/v1"

    def handle_error(self, request: Any, client_address: Any) -> None:
        pass  # A stopped turn resets its connection.


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        assert isinstance(self.server, ScriptServer)
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        step = next_step(request["messages"])
        self.server.has_given_up |= step is GIVING_UP
        for choice in _choices(step):
            time.sleep(self.server.pause_s)
            self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _choices(step: ScriptStep) -> Iterator[dict[str, Any]]:
    for word in re.findall(r"\S+\s*", step.text):
        yield {"delta": {"content": word}}
    if step.tool:
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        yield {"delta": {"tool_calls": [{"index": 0, "function": function}]}}
    yield {"finish_reason": "stop"}


@contextlib.contextmanager
def serve_script(pause_s: float) -> Iterator[ScriptServer]:
    with ScriptServer(("127.0.0.1", 0), _Handler) as server:
        server.pause_s = pause_s
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
