"""The DevTools protocol on a pair of pipes: JSON messages that end with a NUL."""

import itertools
import json
import os
import select
import time
from collections import deque
from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]

_MAX_MESSAGE_BYTES = 64 * 2**20


class BrowserLostError(Exception):
    pass


class CommandError(Exception):
    pass


class DevTools:
    """Waiting raises `TimeoutError` at the deadline, which is on the monotonic clock."""

    def __init__(self, reader: int, writer: int) -> None:
        self._reader, self._writer = reader, writer
        self._ids, self._buffer, self._messages = itertools.count(1), bytearray(), deque[Fields]()
        self.on_event: Callable[[str, Fields, str | None], None] = lambda *_: None

    def send(self, method: str, session: str | None = None, **params: Any) -> int:
        message = {"id": (number := next(self._ids)), "method": method, "params": params}
        unsent = memoryview(
            json.dumps(message | ({"sessionId": session} if session else {})).encode() + b"\0"
        )
        try:
            while unsent:
                unsent = unsent[os.write(self._writer, unsent) :]
        except BrokenPipeError:
            raise BrowserLostError from None
        return number

    def call(self, method: str, session: str | None, deadline: float, **params: Any) -> Fields:
        number = self.send(method, session, **params)
        while (message := self._next(deadline)).get("id") != number:
            pass
        if "error" in message:
            raise CommandError(message["error"].get("message", "failed"))
        return message["result"]

    def listen(self, deadline: float, until: Callable[[], bool] = lambda: False) -> bool:
        """Whether the condition came true in time."""
        try:
            while not until():
                self._next(deadline)
        except TimeoutError:
            return False
        return True

    def close(self) -> None:
        os.close(self._reader)
        os.close(self._writer)

    def _next(self, deadline: float) -> Fields:
        while (left_s := deadline - time.monotonic()) > 0:
            if self._messages:
                if "method" in (message := self._messages.popleft()):
                    self.on_event(message["method"], message.get("params", {}), message.get("sessionId"))
                return message
            if select.select([self._reader], [], [], left_s)[0]:
                self._read()
        raise TimeoutError

    def _read(self) -> None:
        if not (data := os.read(self._reader, 2**20)) or len(self._buffer) > _MAX_MESSAGE_BYTES:
            raise BrowserLostError
        self._buffer += data
        if b"\0" in data:
            *whole, self._buffer = self._buffer.split(b"\0")
            self._messages += (json.loads(one.decode(errors="replace")) for one in whole)
