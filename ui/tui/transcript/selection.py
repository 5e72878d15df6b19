"""Text selection. A copy has no gutters, and no line breaks that wrapping added."""

import itertools
import re
from typing import NamedTuple

from rich.style import Style

from ..render.rows import Row, fitting, restyled
from .viewport import RowPosition, Viewport

_WORD = re.compile(r"[\w./~@+-]*\w|\S")
_LINE_END = 2**31


class Point(NamedTuple):
    place: RowPosition
    offset: int  # In characters.


class Selection(NamedTuple):
    start: Point
    end: Point

    def painted(self, place: RowPosition, row: Row, style: Style) -> Row:
        if not self.start.place <= place <= self.end.place:
            return row
        return row._replace(spans=restyled(row.spans, *self._range(place, row), style))

    def text(self, viewport: Viewport) -> str:
        pieces: list[str] = []
        for place, row in itertools.takewhile(
            lambda one: one[0] <= self.end.place, viewport.downward(self.start.place)
        ):
            start, end = self._range(place, row)
            is_whole = start == row.gutter and end >= len(row.text)
            pieces += [row.joiner, row.source if row.source and is_whole else row.text[start:end]]
        return "".join(pieces[1:])

    def _range(self, place: RowPosition, row: Row) -> tuple[int, int]:
        start = max(self.start.offset if place == self.start.place else 0, row.gutter)
        return start, max(self.end.offset if place == self.end.place else _LINE_END, start)


def point_at(viewport: Viewport, x: int, y: int) -> Point | None:
    if not viewport.shown:
        return None
    place, row = viewport.shown[max(0, min(y, len(viewport.shown) - 1))]
    return Point(place, fitting(row.text, x) if y < len(viewport.shown) else _LINE_END)


def between(one: Point, other: Point) -> Selection:
    first, last = sorted((one, other))
    return Selection(first, last._replace(offset=last.offset + 1))


def word_at(viewport: Viewport, point: Point) -> Selection | None:
    _, row = next(viewport.downward(point.place))
    word = next(
        (match for match in _WORD.finditer(row.text) if match.start() <= point.offset < match.end()), None
    )
    return Selection(Point(point.place, word.start()), Point(point.place, word.end())) if word else None


def line_at(viewport: Viewport, point: Point) -> Selection:
    """With all the rows that it was wrapped into."""
    rows = viewport.blocks[point.place.block].rows(viewport.options)
    first = last = point.place.row
    while first > 0 and rows[first].joiner != "\n":
        first -= 1
    while last + 1 < len(rows) and rows[last + 1].joiner != "\n":
        last += 1
    return Selection(
        Point(point.place._replace(row=first), 0), Point(point.place._replace(row=last), _LINE_END)
    )
