"""Matching a regular expression against each line of a text."""

import time
from collections.abc import Iterator

import regex

from ...runtime import JobError

MAX_FILE_BYTES = 32 * 2**20
TIMEOUT_PER_FILE_S = 10.0

_MAX_LINE_CHARS = 300
# What may match in a line alone and yet not in the whole text: lookaround, flags, verbs, anchors to the
# text's ends and possessive repeats. Negated classes would run on past the line, in quadratic time.
_NEEDS_SINGLE_LINES = regex.compile(r"\(\?(?!:|i\))|\(\*|\\[ABGZzDW]|[*+?}]\+|\[\^")


class LinePattern:
    def __init__(self, source: str) -> None:
        try:
            self._pattern = regex.compile(source, regex.MULTILINE)
        except (regex.error, ValueError, OverflowError, RecursionError) as error:
            raise JobError(
                f"The pattern is not a valid regular expression: {error}. "
                "To match a character such as ( or [ itself, put a backslash before it."
            ) from error
        self._can_scan_whole_text = not _NEEDS_SINGLE_LINES.search(source)

    def matches(self, data: bytes) -> Iterator[tuple[int, str]]:
        """The number and text of each matching line. Raises `TimeoutError` if matching takes too long."""
        deadline = time.monotonic() + TIMEOUT_PER_FILE_S
        text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        # Most files have no match, and one search shows that many times faster than one for each line.
        if not text or (self._can_scan_whole_text and not self._search(text, deadline)):
            return
        for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
            if match := self._search(line, deadline):
                yield number, _around(line, match.start())

    def _search(self, text: str, deadline: float) -> regex.Match[str] | None:
        remaining_s = deadline - time.monotonic()
        if remaining_s <= 0:
            raise TimeoutError
        return self._pattern.search(text, timeout=remaining_s)


def _around(line: str, offset: int) -> str:
    start = max(0, min(offset - _MAX_LINE_CHARS // 3, len(line) - _MAX_LINE_CHARS))
    end = start + _MAX_LINE_CHARS
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
