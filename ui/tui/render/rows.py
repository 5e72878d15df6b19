"""Rows of styled text.

All outside text passes `wrap` or `clipped`, where control characters become visible.
"""

import bisect
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from ....protocol.text import one_line, printable

Spans = Sequence[Segment]

_NEAR_CELLS = 118
PLAIN, BOLD = Style(), Style(bold=True)
TAB = "    "


class SixelPart(NamedTuple):
    data: str
    number: int
    total: int


class Row(NamedTuple):
    spans: Spans = ()
    gutter: int = 0  # Leading characters that are decoration, and are not copied.
    joiner: str = "\n"  # What stood between the row above and this one, before wrapping.
    fill: Style | None = None  # For the whole width.
    source: str | None = None  # What a copy of the whole row gives, if not what is shown.
    sixel: SixelPart | None = None  # The row is left blank, and an image is drawn over it.

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


def wrap(spans: Spans, width: int, *, by_word: bool = True) -> list[Row]:
    clean = [Segment(printable(span.text).replace("\t", TAB), span.style) for span in spans]
    rows: list[Row] = []
    for line in Segment.split_lines(clean):
        text, previous_end = "".join(span.text for span in line), None
        for start, end in breaks(text, width, by_word=by_word):
            joiner = "\n" if previous_end is None else text[previous_end:start]
            rows.append(Row(sliced(line, start, end), joiner=joiner))
            previous_end = end
    return rows


def wrap_text(text: str, style: Style | None, width: int) -> list[Row]:
    return wrap([Segment(text, style)], width)


def breaks(text: str, width: int, *, by_word: bool = True) -> Iterator[tuple[int, int]]:
    """Where each row of one line starts and ends. The space at which a row breaks belongs to neither.

    Without `by_word`, every character is kept, and a row ends early only after a space that is near its end.
    """
    start, width = 0, max(width, 2)
    while (end := start + max(fitting(text[start : start + 4 * width + 1], width), 1)) < len(text):
        space = text.rfind(" ", start + 1, end + 1) if by_word else -1
        if not by_word:
            end = text.rfind(" ", end - (end - start) // 4, end) + 1 or end
        yield start, space if space > 0 else end
        start = space + 1 if space > 0 else end
    yield start, len(text)


def fitting(text: str, cells: int) -> int:
    """How many characters fit."""
    if text.isascii() or cells < 1:
        return max(min(len(text), cells), 0)
    return bisect.bisect_right(range(1, len(text) + 1), cells, key=lambda count: cell_len(text[:count]))


def clipped(spans: Spans, width: int) -> list[Segment]:
    """On one row, with an ellipsis if it is too wide."""
    clean = [Segment(_on_one_row(span.text[: 4 * width + 4]), span.style) for span in spans]
    text = "".join(span.text for span in clean)
    if cell_len(text) <= width:
        return clean
    kept = sliced(clean, 0, fitting(text, width - 1))
    return [*kept, Segment("…", kept[-1].style if kept else None)]


def spread(left: Spans, right: Spans, width: int) -> list[Segment]:
    """The right part is kept whole, unless it would take more than two thirds."""
    right = clipped(right, width * 2 // 3)
    room = width - cells_of(right)
    left = clipped(left, room - 2 * bool(right))
    return [*left, Segment(" " * (room - cells_of(left))), *right]


def spread_near(left: Spans, right: Spans, width: int) -> list[Segment]:
    """In a wide window, the eye could not tell which row the right part belongs to."""
    return spread(left, right, min(width, max(cells_of([*left, *right]) + 2, _NEAR_CELLS)))


def cells_of(spans: Spans) -> int:
    return sum(span.cell_length for span in spans)


def sliced(spans: Spans, start: int, end: int) -> list[Segment]:
    kept: list[Segment] = []
    offset = 0
    for text, style, _ in spans:
        if offset >= end:
            break
        if piece := text[max(start - offset, 0) : end - offset]:
            kept.append(Segment(piece, style))
        offset += len(text)
    return kept


def restyled(spans: Spans, start: int, end: int, style: Style) -> list[Segment]:
    inside = Segment.apply_style(sliced(spans, start, end), post_style=style)
    return [*sliced(spans, 0, start), *inside, *sliced(spans, end, 2**31)]


def indented(rows: Iterable[Row], first: Segment, rest: Segment | None = None) -> list[Row]:
    """Behind a gutter. Without `rest`, the rows after the first get blanks."""
    rest = rest or Segment(" " * first.cell_length)
    marks = ((rest if number else first, row) for number, row in enumerate(rows))
    return [Row([mark, *row.spans], row.gutter + len(mark.text), *row[2:]) for mark, row in marks]


def _on_one_row(text: str) -> str:
    return text if text.isascii() and text.isprintable() else one_line(text)
