"""Pagination: fitting rows of output into a number of bytes."""

from collections.abc import Iterable
from dataclasses import dataclass

from .text import clip

REMARK_BYTES = 250  # Kept free for saying how to go on.


@dataclass(frozen=True)
class RowPage:
    rows: list[str]
    next_row: str | None  # The first that was left out.


def fill_page(rows: Iterable[str], room_bytes: int, max_rows: int | None = None) -> RowPage:
    """Takes one row more than fits, and no more than that, so `rows` may be endless."""
    taken: list[str] = []
    for row in rows:
        room_bytes -= len(row.encode()) + 1
        if room_bytes < 0 or len(taken) == max_rows:
            return RowPage(taken, row)
        taken.append(row)
    return RowPage(taken, None)


def render(rows: list[str], remarks: list[str], max_bytes: int) -> str:
    return clip("\n".join([*rows, *(f"[{remark}]" for remark in remarks)]), max_bytes)
