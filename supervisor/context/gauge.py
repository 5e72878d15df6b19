"""Estimating tokens without a tokenizer: by bytes, corrected by what the server last counted."""

import msgspec

_FIRST_GUESS = 3.5
_FEWEST, _MOST = 1.0, 6.0  # Bytes in a token. Beyond these, the server's count is not believed.
_IN_NEW_TEXT = 3.0  # What is new is mostly tool output, which is denser than the prose before it.


def size_of(value: object) -> int:
    return len(msgspec.json.encode(value))


class Gauge:
    def __init__(self) -> None:
        self.bytes_per_token = _FIRST_GUESS
        self._size = self._tokens = 0

    @property
    def is_calibrated(self) -> bool:
        return self._size > 0

    def calibrate(self, size: int, tokens: int) -> None:
        self._size, self._tokens = size, max(tokens, round(size / _MOST))
        self.bytes_per_token = max(size / self._tokens, _FEWEST)

    def tokens(self, size: int) -> int:
        """Of a whole request."""
        if 0 < self._size <= size:
            return self._tokens + round((size - self._size) / min(self.bytes_per_token, _IN_NEW_TEXT))
        return round(size / self.bytes_per_token)

    def bytes(self, tokens: float) -> int:
        return int(tokens * min(self.bytes_per_token, _FIRST_GUESS))
