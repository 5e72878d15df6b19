"""Retries and backoff: whether to send a failed request again, and after how long."""

import math
import random
import re
import time
from email.utils import parsedate_to_datetime

from ...protocol.system.network import is_loopback
from .errors import ProviderError

FEW_RETRIES = 3
_MANY_RETRIES = 20  # About eight minutes.
_BACKOFF_S = (0.5, 2.0, 8.0, 30.0)
_MAX_WAIT_S = 120.0  # A longer wait is the user's to choose.
_LOADING_S, _LOADING_STEP_S = 120.0, 5.0
_JITTER = 0.25  # So that agents that failed together do not come back together.
_IN_WORDS = re.compile(
    r"(?:retry|try again) in (?:(\d+)h)?(?:(\d+)m(?!s))?(\d+(?:\.\d+)?)(m?s)", re.IGNORECASE
)


class Retries:
    """The allowance of one request. Without a limit, it depends on the fault."""

    def __init__(self, limit: int | None, base_url: str) -> None:
        self._limit, self._base_url = limit, base_url
        self._used = self._used_on_outage = 0
        self._loading_s = 0.0

    def wait_s(self, error: ProviderError) -> float | None:
        """None is to give up."""
        if not error.may_retry or self._limit == 0:
            return None
        if error.kind == "loading":
            wait_s = min(max(self._loading_s, _BACKOFF_S[0]), _LOADING_STEP_S)
            self._loading_s += wait_s
            return wait_s if self._loading_s <= _LOADING_S else None
        asked_s = asked_wait_s(error)
        if self._is_spent(error) or (asked_s or 0) > _MAX_WAIT_S:
            return None
        backoff_s = _BACKOFF_S[min(self._used, len(_BACKOFF_S) - 1)]
        self._used += 1
        self._used_on_outage += self._is_outage(error)
        jitter = random.uniform(0, _JITTER)
        return backoff_s * (1 - jitter) if asked_s is None else asked_s + min(asked_s, 4) * jitter

    def _is_spent(self, error: ProviderError) -> bool:
        if self._limit is not None:
            return self._used >= self._limit
        if self._is_outage(error):
            return self._used_on_outage >= _MANY_RETRIES
        return self._used - self._used_on_outage >= FEW_RETRIES

    def _is_outage(self, error: ProviderError) -> bool:
        """It passes, and is not billed. But a local server that crashes on a request does so again."""
        if error.kind == "busy" and error.status != 500:
            return True
        return error.kind in ("busy", "unreachable", "proxy") and not is_loopback(self._base_url)


def asked_wait_s(error: ProviderError) -> float | None:
    header = error.headers.get("retry-after", "")
    if (milliseconds := _number(error.headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    if (seconds := _number(header)) is not None:
        return seconds
    try:
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except (ValueError, OverflowError):
        pass
    if found := _IN_WORDS.search(error.detail):  # Gemini sends no header, and an error in a stream has none.
        hours, minutes, rest = (float(number or 0) for number in found.groups()[:3])
        return hours * 3600 + minutes * 60 + (rest / 1000 if found[4] == "ms" else rest)
    return None


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None
