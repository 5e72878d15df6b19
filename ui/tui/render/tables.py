"""Tables as rows. Cells wrap on a narrow screen."""

import itertools
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.segment import Segment

from .rows import TAB, Row, Spans, cells_of, wrap

GAP = 2

_MIN_COLUMN = 4


def column_widths(table: Sequence[Sequence[Spans]], width: int) -> list[int]:
    """The widest give way first. Where there is room, sentences wrap so that a path or a name need not."""
    columns = [
        ["".join(span.text for span in cell).replace("\t", TAB) for cell in column]
        for column in itertools.zip_longest(*table, fillvalue=())
    ]
    room = width - GAP * (len(columns) - 1)
    widths = [_widest("\n".join(column).split("\n")) for column in columns]
    if sum(widths) <= room:
        return widths
    words = [min(_widest(" ".join(column).split()), room * 2 // 3) for column in columns]
    least = words if sum(words) <= room else [0] * len(words)
    cap = min(max(widths), max(width, _MIN_COLUMN + 1))
    while cap > _MIN_COLUMN and sum(widths) > room:
        cap -= 1
        widths = [min(one, max(cap, word)) for one, word in zip(widths, least, strict=True)]
    return widths


def _widest(texts: Iterable[str]) -> int:
    return max(map(cell_len, texts), default=0)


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
