"""The viewport: the part of the transcript that is on screen.

A place is a block and a row within it, never a count from the top. So only the blocks in view are drawn, and
neither a resize nor a frame costs more in a long session.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from ..render.rows import Row
from .blocks import Block, RenderOptions


class RowPosition(NamedTuple):
    block: int
    row: int  # -1 is the blank row above the block.


class Viewport:
    def __init__(self, blocks: list[Block], options: RenderOptions) -> None:
        self.blocks, self.options = blocks, options
        self.top: RowPosition | None = None  # None follows the end.
        self.shown: list[tuple[RowPosition, Row]] = []
        self._height = 1
        self._stop: RowPosition | None = None

    def lay_out(self, height: int) -> list[tuple[RowPosition, Row]]:
        self._height = height
        self.top = self.top or self._stop
        if self.top:
            self.shown = list(itertools.islice(self.downward(self.top), height + 1))
            self.top = self.top if len(self.shown) > height else None
        if self.top:
            del self.shown[height:]
        else:
            self.shown = list(itertools.islice(self._upward(RowPosition(len(self.blocks), -1)), height))[::-1]
        return self.shown

    def scroll(self, rows: int) -> None:
        self._stop = None
        if self.shown:
            first = self.shown[0][0]
            passed = self._upward(first) if rows < 0 else itertools.islice(self.downward(first), 1, None)
            self.top = [first, *(place for place, _ in itertools.islice(passed, abs(rows)))][-1]
            self.lay_out(self._height)

    def page(self, direction: int) -> None:
        self.scroll(direction * max(self._height - 2, 1))

    def jump(self, *, to_start: bool) -> None:
        self.top, self._stop = RowPosition(0, -1) if to_start else None, None

    def stop_at(self, index: int | None) -> None:
        """Follow the end only until this block is at the top. None follows on."""
        if self.top and self.top == self._stop:
            self.top = None
        self._stop = None if index is None else RowPosition(index, 0)

    def flip(self, index: int) -> None:
        """The row that was clicked stays where it is."""
        self.top = min(self.shown[0][0], RowPosition(index, 0)) if self.shown else None
        self.blocks[index].flip()

    def downward(self, start: RowPosition) -> Iterator[tuple[RowPosition, Row]]:
        for index in range(start.block, len(self.blocks)):
            rows = self.blocks[index].rows(self.options)
            first = self._first_row(index)
            if index == start.block:
                first = max(first, min(start.row, len(rows) - 1))  # A wider window leaves fewer rows.
            for number in range(first, len(rows)) if rows else ():
                yield RowPosition(index, number), rows[number] if number >= 0 else Row()

    def _upward(self, before: RowPosition) -> Iterator[tuple[RowPosition, Row]]:
        for index in range(min(before.block, len(self.blocks) - 1), -1, -1):
            rows = self.blocks[index].rows(self.options)
            end = min(before.row, len(rows)) if index == before.block else len(rows)
            for number in range(end - 1, self._first_row(index) - 1, -1) if rows else ():
                yield RowPosition(index, number), rows[number] if number >= 0 else Row()

    def _first_row(self, index: int) -> int:
        above = self.blocks[max(index - 1, 0)]
        return (
            0
            if self.blocks[index].is_compact and above.is_compact and len(above.rows(self.options)) == 1
            else -1
        )
