"""Streaming Markdown, drawn so that a chunk costs the same however much came before it.

Blocks that have ended are drawn once. A long block that has not ended is drawn in parts, of which only the
last is drawn again. A part knows nothing of the others, so a table's columns can shift from one to the next
until the block ends and is drawn whole.
"""

import re
from collections.abc import Callable

from markdown_it.token import Token

from .markdown import outline
from .rows import Row

_PART_LINES = 30  # The last part has between one and two times this, so a seam is seldom on screen.
_OPENING_LINES = {"list_item_open": 1, "fence": 1, "table_open": 2}
_LINK_DEFINITION = re.compile(r"^[-\d \t>*+.)]*\[[^\]]{1,999}\]:", re.MULTILINE)


class MarkdownStream:
    def __init__(
        self, draw: Callable[[str], list[Row]], draw_ended: Callable[[str], list[Row]], gap: Row
    ) -> None:
        """`gap` stands between two blocks."""
        self._draw, self._draw_ended, self._gap = draw, draw_ended, gap
        self._rows: list[Row] = []  # Of all before the last part.
        self._block_start = self._block_row = self._part_start = 0
        self._lead = ""  # The lines that opened whatever the last part begins inside of.

    def rows(self, text: str) -> list[Row]:
        """Each text must begin with the one before."""
        end = text.rfind("\n") + 1  # What kind of line the last one is may not show yet.
        lines = (self._lead + text[self._part_start : end]).split("\n")[:-1]
        tokens = outline(_joined(lines))
        if _last_block_line(tokens):
            self._settle_blocks(text[self._block_start : end])
        elif len(lines) - self._lead.count("\n") > 2 * _PART_LINES:
            self._settle_part(lines, tokens)
        return self._rows + self._drawn_after_lead(self._lead + text[self._part_start :])

    def last_rows(self, text: str) -> list[Row]:
        """When no more will come. A link's definition bears on other blocks, so then all is drawn again."""
        if _LINK_DEFINITION.search(text):
            return self._draw_ended(text)
        settled, last = self._rows[: self._block_row], self._draw_ended(text[self._block_start :])
        return settled + last if last else settled[:-1]

    def _settle_blocks(self, source: str) -> None:
        ended = _joined(source.split("\n")[: _last_block_line(outline(source))])
        if ended:
            rows = self._draw_ended(ended)
            self._rows[self._block_row :] = [*rows, self._gap] if rows else []
            self._block_start = self._part_start = self._block_start + len(ended)
            self._block_row, self._lead = len(self._rows), ""

    def _settle_part(self, lines: list[str], tokens: list[Token]) -> None:
        cut = len(lines) - _PART_LINES
        part = _joined(lines[:cut])
        self._rows += self._drawn_after_lead(part)
        self._part_start += len(part) - len(self._lead)
        self._lead = _joined([lines[number] for number in _opening_lines(tokens, cut)])
        if not self._lead and not (lines[cut - 1].strip() and lines[cut].strip()):
            self._rows.append(self._gap)

    def _drawn_after_lead(self, source: str) -> list[Row]:
        return self._draw(source)[len(self._draw(self._lead)) if self._lead else 0 :]


def _last_block_line(tokens: list[Token]) -> int:
    starts = [token.map[0] for token in tokens if token.level == 0 and token.map]
    return starts[-1] if len(starts) > 1 else 0


def _opening_lines(tokens: list[Token], cut: int) -> list[int]:
    numbers: set[int] = set()
    for token in tokens:
        if token.map and token.map[0] < cut < token.map[1]:
            numbers.update(range(token.map[0], min(token.map[0] + _OPENING_LINES.get(token.type, 0), cut)))
    return sorted(numbers)


def _joined(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
