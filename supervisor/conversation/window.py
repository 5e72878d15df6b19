"""The context window: its size by the best source so far, and estimates of what a request takes of it."""

import copy
from typing import Literal

import msgspec
import trio

from ..providers.base import Endpoint
from ..providers.endpoints import is_local
from ..settings.presets import PRESETS
from ..settings.schema import Settings

_FIRST_GUESS = 3.5
_FEWEST, _MOST = 1.0, 6.0  # Bytes in a token. Beyond these, the server's count is not believed.
_IN_NEW_TEXT = 3.0  # What is new is mostly tool output, which is denser than the prose before it.


def size_of(value: object) -> int:
    return len(msgspec.json.encode(value))


class TokenEstimator:
    """It needs no tokenizer: it goes by bytes, corrected by what the server last counted."""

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


WindowSource = Literal["assumed", "table", "server", "capped", "settings", "overflow"]

_ASSUMED_SMALL, _ASSUMED_LARGE = 8192, 128_000
_SMALLEST, _MOST_BYTES_PER_TOKEN = 2000, 8
_MAX_RESERVE = 64_000
_WORTH_COMPACTING = 0.8
_MAX_ORDERED = 32_768  # Ollama allocates all of it at once, and a full window can fill a graphics card.


class ContextWindow:
    def __init__(self, endpoint: Endpoint, settings: Settings) -> None:
        is_hosted = not is_local(endpoint)
        assumed = _ASSUMED_LARGE if is_hosted else _ASSUMED_SMALL
        self.tokens = settings.context_tokens or assumed
        self.source: WindowSource = "settings" if settings.context_tokens else "assumed"
        # For a server that is told its window. Another figure would make it load the model again.
        self.ordered = self.tokens if PRESETS[endpoint.provider].wire == "ollama" else None
        self._most_ordered = _MAX_ORDERED if self.ordered and not is_hosted else None
        self._price_step: int | None = None
        self._minds_price = not settings.context_tokens
        self.estimator = TokenEstimator()
        self.used: int | None = None
        self.has_answered = False
        self.has_looked_since = False
        self.takes_images: bool | None = None  # As its server says.
        self.has_asked_about_images = False
        self._before_overflow: tuple[int, WindowSource] | None = None
        self._has_doubted = False
        self.looking = trio.Lock()
        self._max_tokens = settings.max_tokens

    @property
    def is_known(self) -> bool:
        return self.source != "assumed"

    @property
    def is_settled(self) -> bool:
        """Until the model has answered, a server may be starting, or be waiting for its key."""
        return self.is_known or self.has_looked_since

    @property
    def limit(self) -> int:
        """The largest prompt that leaves room for a reply."""
        reserve = max(self._max_tokens or 0, min(self.tokens // 5, _MAX_RESERVE))
        return self.tokens - min(reserve, self.tokens // 2)

    @property
    def compact_at(self) -> int:
        """Below the limit, if a larger prompt costs more for each token."""
        return min(self.limit, self._price_step or self.limit) if self._minds_price else self.limit

    def set_price_step(self, tokens: int | None) -> None:
        self._price_step = tokens

    def compacted(self) -> None:
        """Compacting at every step would cost more than the higher price."""
        self._minds_price &= (self.used or 0) <= self.compact_at * _WORTH_COMPACTING

    def for_another_conversation(self) -> "ContextWindow":
        """With the same model, so all that has been learnt of it holds."""
        other = copy.copy(self)
        other.estimator, other.used = copy.copy(self.estimator), None
        return other

    def settle(
        self, tokens: int | None, source: WindowSource, *, is_final: bool = False, configured: int = 0
    ) -> None:
        """`configured` is what the owner of the server has it allocate."""
        self.has_looked_since = is_final
        if tokens and not self.is_known:
            self.tokens = min(tokens, max(self._most_ordered or tokens, configured))
            self.source = "capped" if configured < self.tokens < tokens else source
            self.ordered = self.ordered and self.tokens

    def set_used(self, tokens: int | None) -> None:
        """None if it is to be taken from the last reply."""
        self.used = tokens

    def set_vision(self, takes_images: bool | None) -> None:
        self.takes_images, self.has_asked_about_images = takes_images, True

    def accepted(self, size: int, tokens: int | None) -> None:
        """A request of this many bytes was answered."""
        self.has_answered = True
        if tokens:
            self.estimator.calibrate(size, tokens)
        if self.estimator.tokens(size) > self.tokens and not (self.is_known or self.ordered):
            self.tokens = max(_ASSUMED_LARGE, 2 * self.estimator.tokens(size))

    def take_doubt(self, size: int, tokens: int) -> str | None:
        """Once, if a server counts so few tokens that it seems to drop what does not fit."""
        if self._has_doubted or not _SMALLEST <= tokens < size / _MOST_BYTES_PER_TOKEN:
            return None
        self._has_doubted = True
        return (
            f"The server counted only {tokens:,} tokens in a request of {size:,} bytes, so it may be "
            "dropping part of the conversation. Set context_tokens to its real window, or enlarge that."
        )

    def overflowed(self, size: int, tokens: int | None, window: int | None) -> None:
        """A request was refused. Whatever figures came with that, it is over the limit from now on."""
        self._before_overflow = self._before_overflow or (self.tokens, self.source)
        self.tokens, self.source = window or self.tokens, "overflow"
        self.estimator.calibrate(size, tokens or max(self.estimator.tokens(size), window or 0))
        if not window or self.estimator.tokens(size) <= self.limit:
            self.tokens = min(self.tokens, self.estimator.tokens(size))

    def forget_overflow(self) -> None:
        """A server whose memory is shared may refuse once what it otherwise takes."""
        if self._before_overflow:
            (self.tokens, self.source), self._before_overflow = self._before_overflow, None
            self.estimator = TokenEstimator()

    def described(self) -> str:
        return f"{self.tokens:,} tokens ({_SOURCES[self.source]})"


_SOURCES: dict[WindowSource, str] = {
    "assumed": "assumed, as the server does not say; context_tokens sets it",
    "table": "from the built-in table",
    "server": "from the server",
    "capped": "less than the model has, to spare memory; context_tokens raises it",
    "settings": "context_tokens",
    "overflow": "the server's limit, from a rejected request",
}
