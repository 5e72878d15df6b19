"""A menu with one row selected, for completions and pickers."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.segment import Segment

from ....protocol.text import one_line
from ...console.columns import padded
from ..render.palette import Palette
from ..render.rows import BOLD, Row, clipped, indented
from ..render.tables import column_widths, table_rows


def menu_rows(
    items: Sequence[tuple[str, str]], chosen: int | None, width: int, height: int, palette: Palette
) -> list[Row]:
    """Each item is a label and a detail. A long label is cut, so that the details stay in one column."""
    first = max(0, min((chosen or 0) - height // 2, len(items) - height))
    shown = [(one_line(label), detail) for label, detail in items[first : first + height]]
    longest_label, longest_detail = (max((cell_len(one[at]) for one in shown), default=0) for at in (0, 1))
    column = min(longest_label, max(width - longest_detail - 4, width // 2))
    rows: list[Row] = []
    for number, (label, detail) in enumerate(shown, first):
        is_chosen = number == chosen
        text = padded(label, column if detail else max(column, cell_len(label)))
        spans = [
            Segment(f"{'▸' if is_chosen else ' '} {text}", BOLD + palette.accent if is_chosen else None),
            Segment(f"  {detail}" if detail else "", palette.dim),
        ]
        rows.append(Row(clipped(spans, width)))
    return rows


def numbered_rows(
    items: Sequence[tuple[str, str]], chosen: int | None, width: int, palette: Palette
) -> list[Row]:
    """Every item in full: what is too wide wraps."""
    digits = len(str(len(items)))
    styles = [BOLD + palette.accent if number == chosen else None for number in range(len(items))]
    cells = [
        [[Segment(one_line(label), style)], [Segment(one_line(detail), palette.dim)]]
        for (label, detail), style in zip(items, styles, strict=True)
    ]
    widths, rows = column_widths(cells, width - digits - 4), list[Row]()
    for number, (line, style) in enumerate(zip(cells, styles, strict=True), 1):
        rows += indented(
            table_rows(line, widths), Segment(f"{'▸' if style else ' '} {number:>{digits}}  ", style)
        )
    return rows
