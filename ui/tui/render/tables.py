"""Tables as rows. Cells wrap on a narrow screen."""

import itertools
from collections.abc import Sequence

from rich.segment import Segment

from .rows import Row, Spans, cells_of, wrap

GAP = 2

_MIN_COLUMN = 4


def column_widths(table: Sequence[Sequence[Spans]], width: int) -> list[int]:
    widths = [max(map(cells_of, column)) for column in itertools.zip_longest(*table, fillvalue=())]
    room, cap = width - GAP * (len(widths) - 1), width
    while cap > _MIN_COLUMN and sum(min(one, cap) for one in widths) > room:
        cap -= 1
    return [min(one, cap) for one in widths]


def table_rows(cells: Sequence[Spans], widths: Sequence[int], aligns: Sequence[str] = ()) -> list[Row]:
    wrapped = [wrap(cell, width) for cell, width in zip(cells, widths, strict=False)]
    rows: list[Row] = []
    for pieces in itertools.zip_longest(*wrapped, fillvalue=Row()):
        spans: list[Segment] = []
        for piece, width, align in zip(
            pieces, widths, itertools.chain(aligns, itertools.repeat("")), strict=False
        ):
            spare = max(width - cells_of(piece.spans), 0)
            before = {"right": spare, "center": spare // 2}.get(align, 0)
            spans += [Segment(" " * before), *piece.spans, Segment(" " * (spare - before + GAP))]
        rows.append(Row(spans[:-1]))
    return rows
