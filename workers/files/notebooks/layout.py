"""Changing a notebook's JSON in place.

Jupyter, Colab and editors each lay it out in their own way, so writing it afresh would change every line.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..text import line_end_at, split_lines

_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Value(NamedTuple):
    value: Any
    start: int
    end: int


class Layout:
    def __init__(self, text: str) -> None:
        self._text = text
        self._array = _member(text, "cells")
        self._cells = list(_children(text, self._array.start))
        self._line_end = line_end_at(text, 0)
        indented = re.match(r"\s*\{\r?\n([ \t]*)", text)
        self._indent = indented[1] if indented else None
        self._escapes = text.isascii() and bool(re.search(r"(?<!\\)\\u(?!00[0-7])", text))

    def cell(self, index: int) -> dict[str, Any]:
        return self._cells[index].value

    def with_source(self, index: int, source: str) -> str:
        """A cell's JSON, with nothing else changed."""
        text = self._text[self._cells[index].start : self._cells[index].end]
        old = _member(text, "source")
        if "".join(old.value) == source:
            return text
        new = source if isinstance(old.value, str) else split_lines(source)
        return text[: old.start] + self._dumped(new, depth=3) + text[old.end :]

    def new_cell(self, cell: dict[str, Any]) -> str:
        return self._dumped(dict(sorted(cell.items())), depth=2)

    def with_cells(self, cells: list[str]) -> str:
        text, array, old = self._text, self._array, self._cells
        lead = text[array.start + 1 : old[0].start] if old else self._new_line(2)
        tail = text[old[-1].end : array.end - 1] if old else self._new_line(1)
        comma = text[old[0].end : old[1].start] if len(old) > 1 else f",{lead}"
        inside = lead + comma.join(cells) + tail if cells else ""
        return f"{text[: array.start]}[{inside}]{text[array.end :]}"

    def _new_line(self, depth: int) -> str:
        return "" if self._indent is None else self._line_end + self._indent * depth

    def _dumped(self, value: object, depth: int) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=self._escapes)
        return text.replace("\n", self._new_line(depth))


def _children(text: str, start: int) -> Iterator[_Value]:
    """Of the valid array or object at `start`. An object's keys and values take turns."""
    end = start + 1
    while (gap := _GAP.match(text, end)) and text[gap.end()] not in "]}":
        value, end = _DECODER.raw_decode(text, gap.end())
        yield _Value(value, gap.end(), end)


def _member(text: str, name: str) -> _Value:
    children = _children(text, text.index("{"))
    return {key.value: value for key, value in zip(children, children, strict=True)}[name]
