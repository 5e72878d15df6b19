"""Matching a regular expression against each line of a text."""

import bisect
import itertools
import time
from collections.abc import Iterator
from typing import NamedTuple

import regex

from ...runtime import JobError

MAX_FILE_BYTES = 32 * 2**20
TIMEOUT_PER_FILE_S = 10.0

_MAX_LINE_CHARS = 300
# What may match in a line alone and yet not in the whole text: lookaround, flags, verbs, anchors to the
# text's ends and possessive repeats. Negated classes would run on past the line, in quadratic time.
_NEEDS_SINGLE_LINES = regex.compile(r"\(\?(?!:|i\))|\(\*|\\[ABGZzDW]|[*+?}]\+|\[\^")


class Hit(NamedTuple):
    lines: list[str]  # All of its file.
    at: int
    column: int


class LinePattern:
    def __init__(self, source: str, *, is_multiline: bool = False) -> None:
        self.source, self._is_multiline = source, is_multiline
        try:
            self._pattern = regex.compile(source, regex.MULTILINE | (regex.DOTALL if is_multiline else 0))
        except (regex.error, ValueError, OverflowError, RecursionError) as error:
            raise JobError(
                f"The pattern is not a valid regular expression: {error}. "
                "To match a character such as ( or [ itself, put a backslash before it."
            ) from error
        self._can_scan_whole_text = not _NEEDS_SINGLE_LINES.search(source)

    def matches(self, text: str) -> Iterator[Hit]:
        """The matching lines. Raises `TimeoutError` if matching takes too long."""
        deadline = time.monotonic() + TIMEOUT_PER_FILE_S
        # Most files have no match, and one search shows that many times faster than one for each line.
        if not text or (self._can_scan_whole_text and not self._search(text, deadline)):
            return
        lines = text.removesuffix("\n").split("\n")
        if self._is_multiline:
            yield from self._spanned(text, lines)
            return
        for index, line in enumerate(lines):
            if match := self._search(line, deadline):
                yield Hit(lines, index, match.start())

    def _spanned(self, text: str, lines: list[str]) -> Iterator[Hit]:
        starts = [0, *itertools.accumulate(len(line) + 1 for line in lines[:-1])]
        following = 0
        for match in self._pattern.finditer(text, timeout=TIMEOUT_PER_FILE_S):
            first = max(bisect.bisect(starts, match.start()) - 1, following)
            following = bisect.bisect(starts, max(match.start(), match.end() - 1))
            for index in range(first, following):
                yield Hit(lines, index, match.start() - starts[index])

    def _search(self, text: str, deadline: float) -> regex.Match[str] | None:
        remaining_s = deadline - time.monotonic()
        if remaining_s <= 0:
            raise TimeoutError
        return self._pattern.search(text, timeout=remaining_s)


def excerpt(line: str, offset: int = 0) -> str:
    start = max(0, min(offset - _MAX_LINE_CHARS // 3, len(line) - _MAX_LINE_CHARS))
    end = start + _MAX_LINE_CHARS
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
