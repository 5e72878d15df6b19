"""Aligned columns for the subcommands that list things. In a pipe, nothing is cut."""

import shutil
import sys
from collections.abc import Collection, Iterable, Sequence

from rich.cells import cell_len, set_cell_size

from ...protocol.text import one_line

_GAP = "  "
_MIN_COLUMN = 13  # Short facts, such as a state, stay whole.


def terminal_width() -> int | None:
    """None if stdout is no terminal."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def aligned(rows: Iterable[Sequence[str]], width: int | None, whole: Collection[int] = (0,)) -> list[str]:
    """Without empty columns. To fit the width, the widest gives way, unless its number is in `whole`."""
    columns = {
        number: [one_line(cell) for cell in cells]
        for number, cells in enumerate(zip(*rows, strict=True))
        if any(cells)
    }
    widths = {number: max(map(cell_len, cells)) for number, cells in columns.items()}
    while width and sum(widths.values()) + len(_GAP) * (len(widths) - 1) > width:
        yielding = [number for number in widths if number not in whole and widths[number] > _MIN_COLUMN]
        if not yielding:
            break
        widths[max(yielding, key=widths.__getitem__)] -= 1
    sized = ([padded(cell, widths[number]) for cell in cells] for number, cells in columns.items())
    return [_GAP.join(row).rstrip() for row in zip(*sized, strict=True)]


def clipped(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def padded(text: str, width: int) -> str:
    """Clipped, if it is wider."""
    return set_cell_size(clipped(text, width), width)
