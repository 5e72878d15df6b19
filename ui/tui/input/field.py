"""The text field: a draft laid out as rows, with its cursor."""

import bisect
import itertools
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from ....protocol.text import printable
from ..render.palette import Palette
from ..render.rows import TAB, Row, breaks, clipped, fitting, indented, restyled, sliced
from .draft import Draft

_CURSOR = Style(reverse=True)


class Panel(NamedTuple):
    rows: list[Row]
    cursor: tuple[int, int] | None = None  # Column and row, where an input method should appear.


class Field:
    """The layout of a draft at one width."""

    def __init__(self, draft: Draft, width: int) -> None:
        self._draft, self._width = draft, width
        self._pieces = [
            draft.label_of(one) or {"\n": "↵\n", "\t": TAB}.get(one) or printable(one) for one in draft.text
        ]
        self._offsets = [0, *itertools.accumulate(map(len, self._pieces))]
        self._text = "".join(self._pieces)
        self._rows: list[tuple[int, int]] = []
        start = 0
        for line in self._text.split("\n"):
            self._rows += [(start + first, start + last) for first, last in breaks(line, width - 3)]
            start += len(line) + 1
        self._at = self._offsets[draft.cursor]
        self._row = bisect.bisect_right(self._rows, (self._at, len(self._text))) - 1

    def move(self, rows: int) -> bool:
        """False at the top or the bottom."""
        if not 0 <= self._row + rows < len(self._rows):
            return False
        start, end = self._rows[self._row + rows]
        self._draft.cursor = (
            bisect.bisect_right(self._offsets, start + fitting(self._text[start:end], self._column)) - 1
        )
        return True

    def panel(self, mark: Segment, hint: str, height: int, palette: Palette) -> Panel:
        dimmed = [len(piece) > 1 and piece != TAB for piece in self._pieces]
        spans = [
            Segment("".join(piece for piece, _ in group), palette.dim if is_dim else None)
            for is_dim, group in itertools.groupby(
                zip(self._pieces, dimmed, strict=True), lambda pair: pair[1]
            )
        ]
        first = max(0, min(self._row - height // 2, len(self._rows) - height))
        lines = [sliced(spans, *row) for row in self._rows[first : first + height]]
        if not self._text:
            lines = [clipped([Segment(f" {hint}", palette.dim)], self._width - 2)]
        y, at = self._row - first, self._at - self._rows[self._row][0]
        lines[y] = restyled([*lines[y], Segment(" ")], at, at + 1, _CURSOR)
        return Panel(indented(map(Row, lines), mark), (mark.cell_length + self._column, y))

    @property
    def _column(self) -> int:
        return cell_len(self._text[self._rows[self._row][0] : self._at])


def stacked(above: list[Row], field: Panel) -> Panel:
    x, y = field.cursor or (0, 0)
    return Panel([*above, *field.rows], (x, y + len(above)))


def framed(above: list[Row], field: Panel, width: int, style: Style) -> Panel:
    rule = Row([Segment("─" * width, style)])
    return stacked([*above, rule], field._replace(rows=[*field.rows, rule]))
