"""Syntax highlighting of a diff, a few lines at a time. The old side and the new are lexed apart."""

import itertools
import re
from collections.abc import Sequence

from rich.segment import Segment

from ..render.code import highlighted, language_of
from ..render.palette import Palette
from ..render.rows import Spans
from .lines import FileLines

_BLOCK_LINES = 40
_MAX_LEAD_LINES = 120
_MAX_LEXED_CHARS = 1000
_QUOTES = '"""'
_BEFORE_A_STRING = re.compile(r"(?:[:=(\[,]|\breturn|\b[rfb]{1,2}) ?$")


def highlighted_block(lines: FileLines, index: int, palette: Palette) -> dict[int, Spans]:
    """The line of a hunk and those around it."""
    first = (lines.hunk_start(index) or 0) + 1
    start = index - (index - first) % _BLOCK_LINES
    end = min(start + _BLOCK_LINES, lines.hunk_end(index))
    lead, block = _lead_in(lines, first, start), dict[int, Spans]()
    language = language_of(lines.file.path)
    for signs in (" -", " +") if "-" in lines.signs[start:end] else (" +",):
        texts = {one: lines.text(one) for one in range(lead, end) if lines.signs[one] in signs}
        # One very long line would leave all the others plain.
        code = [text if len(text) <= _MAX_LEXED_CHARS else "" for text in texts.values()]
        is_inside = language == "python" and min(lines.position(lead)) > 1 and _closes_a_docstring(code)
        lexed = highlighted(f"{_QUOTES * is_inside}\n" + "\n".join(code), language, palette)
        _, *spans = Segment.split_lines([*lexed, Segment("\n")])
        for (one, text), its in zip(texts.items(), spans, strict=False):
            block[one] = its or [Segment(text)]
    return {one: spans for one, spans in block.items() if one >= start}


def _lead_in(lines: FileLines, first: int, start: int) -> int:
    """Where lexing can begin. A line at the margin after a blank one is seldom inside a string or comment."""
    for index in range(start, max(start - _MAX_LEAD_LINES, first), -1):
        if lines.raw[index][1:2].strip() and not lines.raw[index - 1][1:].strip():
            return index
    return first if start - first <= _MAX_LEAD_LINES else start


def _closes_a_docstring(code: Sequence[str]) -> bool:
    """Whether the first quotes do. A hunk often begins in one, and all its code would pass for a string."""
    for before, line in itertools.pairwise(["", *filter(str.strip, code)]):
        if _QUOTES in line:
            text, _, after = line.strip().partition(_QUOTES)
            return not after and not _BEFORE_A_STRING.search(text or before.rstrip())
    return False
