"""Syntax highlighting of a diff, a few lines at a time. The old side and the new are lexed apart."""

from rich.segment import Segment

from ..render.code import highlighted, language_of
from ..render.palette import Palette
from ..render.rows import Spans
from .lines import FileLines

_BLOCK_LINES = 40
_MAX_LEAD_LINES = 120
_MAX_LEXED_CHARS = 1000


def highlighted_block(lines: FileLines, index: int, palette: Palette) -> dict[int, Spans]:
    """The line of a hunk and those around it."""
    first = (lines.hunk_start(index) or 0) + 1
    start = index - (index - first) % _BLOCK_LINES
    end = min(start + _BLOCK_LINES, lines.hunk_end(index))
    lead, block = _lead_in(lines, first, start), dict[int, Spans]()
    for signs in (" -", " +") if "-" in lines.signs[start:end] else (" +",):
        texts = {one: lines.text(one) for one in range(lead, end) if lines.signs[one] in signs}
        # One very long line would leave all the others plain.
        code = "\n".join(text if len(text) <= _MAX_LEXED_CHARS else "" for text in texts.values())
        spans = Segment.split_lines(
            [*highlighted(code, language_of(lines.file.path), palette), Segment("\n")]
        )
        for (one, text), its in zip(texts.items(), spans, strict=False):
            block[one] = its or [Segment(text)]
    return {one: spans for one, spans in block.items() if one >= start}


def _lead_in(lines: FileLines, first: int, start: int) -> int:
    """Where lexing can begin. A line at the margin after a blank one is seldom inside a string or comment."""
    for index in range(start, max(start - _MAX_LEAD_LINES, first), -1):
        if lines.raw[index][1:2].strip() and not lines.raw[index - 1][1:].strip():
            return index
    return first if start - first <= _MAX_LEAD_LINES else start
