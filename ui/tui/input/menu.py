"""A menu with one row selected, for completions and pickers."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment

from ....protocol.text import one_line
from ..render.palette import Palette
from ..render.rows import BOLD, Row, clipped


def menu_rows(
    items: Sequence[tuple[str, str]], chosen: int | None, width: int, height: int, palette: Palette
) -> list[Row]:
    """Each item is a label and a detail."""
    first = max(0, min((chosen or 0) - height // 2, len(items) - height))
    shown = [(one_line(label), detail) for label, detail in items[first : first + height]]
    column = min(max((cell_len(label) for label, _ in shown), default=0), width // 2)
    rows: list[Row] = []
    for number, (label, detail) in enumerate(shown, first):
        is_chosen = number == chosen
        padded = set_cell_size(label, max(column, cell_len(label)))
        spans = [
            Segment(f"{'▸' if is_chosen else ' '} {padded}", BOLD + palette.accent if is_chosen else None),
            Segment(f"  {detail}" if detail else "", palette.dim),
        ]
        rows.append(Row(clipped(spans, width)))
    return rows
