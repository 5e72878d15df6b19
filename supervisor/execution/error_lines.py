"""The lines of long output that report errors, which are kept when the rest of its middle is cut."""

import re
from typing import NamedTuple

_HINTS = (b"rror", b"ERR", b"FA", b"fatal", b"xception", b"panic", b"not ok", b"undefined ref", b"fault")
_ERROR = (
    rb"(?m)(?:Error|Exception):|\b(?:[Ee]rror|fatal)(?:\[\w+\]| [A-Z]+\d+)?:|^not ok |ERR!"
    rb"|\b(?:ERROR|FATAL|FAIL(?:ED|URE)?)\b|panic(?::|ked at)|undefined reference|Segmentation fault"
)
_LINES_AFTER = 2  # Compilers put the place and the code there.
_MAX_LINE_BYTES = 400
_MAX_EXCERPTS = 200


class _Excerpt(NamedTuple):
    line: int
    text: bytes


class ErrorLines:
    def __init__(self) -> None:
        self._excerpts: dict[bytes, _Excerpt] = {}  # By the message without its numbers: a log repeats one.

    def scan(self, data: bytes, first_line: int) -> None:
        if len(self._excerpts) >= _MAX_EXCERPTS or not any(hint in data for hint in _HINTS):
            return
        lines = data.split(b"\n")
        for index, line in enumerate(lines):
            if len(self._excerpts) < _MAX_EXCERPTS and re.search(_ERROR, line[: 10 * _MAX_LINE_BYTES]):
                kept = [one[:_MAX_LINE_BYTES] for one in lines[index : index + 1 + _LINES_AFTER]]
                excerpt = _Excerpt(first_line + index, b"\n".join(kept).rstrip())
                self._excerpts.setdefault(re.sub(rb"\d+", b"", kept[0]), excerpt)

    def between(self, first: int, last: int, max_bytes: int) -> str:
        """The earliest that fit, with their line numbers."""
        shown: dict[int, bytes] = {}
        for start, text in (one for one in self._excerpts.values() if first <= one.line <= last):
            more = {n: b"%d: %s" % (n, line) for n, line in enumerate(text.split(b"\n"), start) if n <= last}
            if sum(len(line) + 1 for line in (shown | more).values()) > max_bytes:
                break
            shown |= more
        return b"\n".join(shown.values()).decode(errors="ignore")
