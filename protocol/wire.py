"""Message framing between processes: a four-byte length, then one msgpack value. No I/O."""

from typing import Any, Generic, TypeVar

import msgpack
import msgspec

HEADER_BYTES = 4
MAX_FRAME_BYTES = 32 * 2**20
READ_BYTES = 256 * 2**10

T = TypeVar("T")


class FrameError(Exception):
    """A frame is too large, or is no message of the expected type."""


def snake_case(name: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name).lstrip("_")


class Message(msgspec.Struct, frozen=True, tag=snake_case):
    """A record that carries its class's name as `type`. Renaming a subclass changes the format."""


def encode(message: Message) -> bytes:
    # "replace" turns the lone surrogates of undecodable file names into valid text.
    payload = msgpack.Packer(unicode_errors="replace", default=_clamped).pack(
        msgspec.to_builtins(message, builtin_types=[bytes])
    )
    _check_size(len(payload))
    return len(payload).to_bytes(HEADER_BYTES) + payload


class Decoder(Generic[T]):
    """Turns a peer's bytes into validated messages. After a `FrameError` the stream is unusable."""

    def __init__(self, expected: Any) -> None:
        self._expected = expected
        self._buffer = bytearray()

    def feed(self, data: bytes) -> None:
        self._buffer += data

    @property
    def missing_bytes(self) -> int:
        """Of the header, or else of the frame, that has not all arrived."""
        size = int.from_bytes(self._buffer[:HEADER_BYTES]) if len(self._buffer) >= HEADER_BYTES else 0
        return HEADER_BYTES + size - len(self._buffer)

    def take(self) -> T | None:
        """The next message, or None until all of it has arrived."""
        return self.take_as(self._expected, MAX_FRAME_BYTES)

    def take_as(self, expected: Any, max_bytes: int) -> Any:
        if len(self._buffer) < HEADER_BYTES:
            return None
        size = int.from_bytes(self._buffer[:HEADER_BYTES])
        _check_size(size, max_bytes)
        end = HEADER_BYTES + size
        if len(self._buffer) < end:
            return None
        payload = self._buffer[HEADER_BYTES:end]
        del self._buffer[:end]
        try:
            return msgspec.convert(msgpack.unpackb(payload), expected, builtin_types=[bytes])
        except (ValueError, msgpack.UnpackException, msgspec.ValidationError) as error:
            raise FrameError(f"invalid frame: {error}") from error


def _clamped(number: int) -> int:
    """JSON, from a model or a journal, has integers that msgpack has not."""
    return max(-(2**63), min(number, 2**63 - 1))


def _check_size(size: int, max_bytes: int = MAX_FRAME_BYTES) -> None:
    if size > max_bytes:
        raise FrameError(f"a frame of {size:,} bytes is over the limit of {max_bytes:,}")
