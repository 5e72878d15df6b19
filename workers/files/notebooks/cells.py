"""A notebook's cells, and the headings that part them when they are shown or edited as one text."""

import re
from typing import Any

import msgspec

HEADING = re.compile(r"^--- (?:cell (\d{1,9})|new cell): (code|markdown|raw) ---\r?\n", re.MULTILINE)

Text = str | list[str]  # The format allows a list of lines wherever it has text.


class Output(msgspec.Struct):
    text: Text = ""
    data: dict[str, Any] = {}
    ename: str = ""
    evalue: str = ""
    traceback: list[str] = []


class Cell(msgspec.Struct):
    cell_type: str
    source: Text
    outputs: list[Output] = []
    attachments: dict[str, dict[str, Any]] | None = None


class Notebook(msgspec.Struct):
    cells: list[Cell]
    nbformat_minor: int = 0


def parse(data: bytes | str) -> Notebook | None:
    """None for what is no notebook of format 4, such as one with a merge conflict. That is plain text."""
    try:
        return msgspec.json.decode(data, type=Notebook)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None


def joined(text: Text) -> str:
    return "".join(map(str, text)) if isinstance(text, list) else str(text)


def heading(number: int, cell: Cell) -> str:
    return f"--- cell {number}: {cell.cell_type} ---"
