"""A blocking connection to a live session's socket."""

import contextlib
import socket
from collections.abc import Iterator
from typing import Any

from ...protocol import wire
from ...protocol.events import Event
from ...protocol.interaction import Disconnected
from ...protocol.live import PROTOCOL_VERSION, Address, Hello, LiveStatus, Purpose
from ...protocol.requests import Request
from ...protocol.system.unix_socket import short_path

ANSWER_S = 10.0


class AttachError(Exception):
    """Its message is for the user."""


class SessionGoneError(AttachError):
    pass


class NoAnswerError(AttachError):
    pass


class Attachment:
    is_guest = True

    def __init__(self, address: Address, purpose: Purpose) -> None:
        """It does not wait for the answer, so that many sessions can be asked at once."""
        self.address, self.socket = address, socket.socket(socket.AF_UNIX)
        self.socket.settimeout(ANSWER_S)
        try:
            with self._explaining_faults(), short_path(address.socket) as path:
                self.socket.connect(path)
                self.socket.sendall(wire.encode(Hello(PROTOCOL_VERSION, address.key, purpose)))
        except AttachError:
            self.close()
            raise

    def greeting(self, timeout_s: float = ANSWER_S) -> LiveStatus:
        """The session's first answer. It reads no further, so the socket can then be handed on."""
        try:
            match answer := self.receive(timeout_s):
                case LiveStatus():
                    return answer
                case Disconnected(reason="refused", message=message):
                    raise AttachError(f"Session {self.address.session_id} refuses the connection. {message}")
                case _:
                    raise SessionGoneError(f"Session {self.address.session_id} has ended.")
        except AttachError:
            self.close()
            raise

    def send(self, request: Request) -> None:
        with self._explaining_faults():
            self.socket.settimeout(ANSWER_S)
            self.socket.sendall(wire.encode(request))

    def receive(self, timeout_s: float | None = ANSWER_S) -> LiveStatus | Event:
        with self._explaining_faults():
            self.socket.settimeout(timeout_s)
            return read_one(self.socket, LiveStatus | Event)

    def close(self) -> None:
        self.socket.close()

    def hang_up(self) -> None:
        self.close()

    @contextlib.contextmanager
    def _explaining_faults(self) -> Iterator[None]:
        name = f"Session {self.address.session_id} (pid {self.address.pid})"
        try:
            yield
        except (TimeoutError, BlockingIOError):
            raise NoAnswerError(
                f"{name} does not answer. It may be suspended; `bosun stop` ends it."
            ) from None
        except (EOFError, BrokenPipeError, ConnectionResetError, FileNotFoundError):
            raise SessionGoneError(
                f"{name} has ended, or was killed. `bosun resume` goes on with it."
            ) from None
        except ConnectionRefusedError:
            raise SessionGoneError(f"{name} has just ended, or runs on another machine.") from None
        except OSError as error:
            raise AttachError(f"{name} cannot be reached: {error.strerror}.") from None
        except wire.FrameError as error:
            raise AttachError(f"{name}: {error}.") from None


def read_one(connection: socket.socket, expected: Any) -> Any:
    """One message, and not a byte more. Raises `EOFError` if the other side has closed."""
    decoder = wire.Decoder[Any](expected)
    while (message := decoder.take()) is None:
        if not (data := connection.recv(decoder.missing_bytes)):
            raise EOFError
        decoder.feed(data)
    return message
