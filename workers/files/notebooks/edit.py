"""Editing a notebook by the text of its cells."""

import re
from collections.abc import Callable
from typing import Any

from ..edit.locate import AmbiguityError, MismatchError
from ..edit.replace import Edited
from ..text import split_lines
from .cells import HEADING, Notebook, heading, joined, parse
from .layout import Layout

_MASK = "\0"  # In a heading's place, so that renaming `code` or `cell` everywhere spares the headings.
_LIKE_A_HEADING = re.compile(r"^--- (?:new cell|cell \d).*|cell(?: \d+)?: \w+ ---\r?$", re.MULTILINE)
_FIRST_MINOR_WITH_IDS = 5


def edit_notebook(text: str, apply: Callable[[str], Edited]) -> tuple[Edited, list[str]]:
    """With remarks. What is in no cell, such as metadata, is looked for in the JSON."""
    if not (notebook := parse(text)):
        return apply(text), []
    try:
        edited = _edit_cells(notebook, apply)
    except AmbiguityError:
        raise
    except MismatchError as error:
        try:
            return apply(text), ["This matched the notebook's JSON, and not a cell's text."]
        except MismatchError:
            raise error from None
    result, remarks = _rebuilt(Layout(text), notebook, edited.text)
    return Edited(result, edited.loosely), remarks


def _edit_cells(notebook: Notebook, apply: Callable[[str], Edited]) -> Edited:
    headings = [heading(number, cell) for number, cell in enumerate(notebook.cells, 1)]
    sources = [joined(cell.source) for cell in notebook.cells]
    if any(_MASK in source or _LIKE_A_HEADING.search(source) for source in sources):
        raise MismatchError(
            'a cell has a line like a heading. Read and edit its JSON, with encoding="utf-8".'
        )
    try:
        edited = apply("".join(f"{_MASK}\n{source}\n" for source in sources))
    except AmbiguityError:
        raise
    except MismatchError:
        return apply("".join(f"{line}\n{source}\n" for line, source in zip(headings, sources, strict=True)))
    first, *parts = edited.text.split(_MASK)
    if len(parts) != len(headings):
        raise MismatchError("a cell cannot hold a NUL character.")
    text = first + "".join(line + part for line, part in zip(headings, parts, strict=True))
    return Edited(text, edited.loosely)


def _rebuilt(layout: Layout, notebook: Notebook, text: str) -> tuple[str, list[str]]:
    before, *parts = HEADING.split(text)
    numbers, kinds, sources = parts[::3], parts[1::3], [part.removesuffix("\n") for part in parts[2::3]]
    kept = [int(number) - 1 for number in numbers if number]
    is_sound = len(set(kept)) == len(kept) and all(0 <= index < len(notebook.cells) for index in kept)
    if before.strip() or not is_sound or any(map(_LIKE_A_HEADING.search, sources)):
        raise MismatchError(
            "each cell needs a heading on a line of its own: the one that it has, or for a new cell "
            "`--- new cell: code ---` (or markdown, or raw)."
        )
    cells: list[str] = []
    has_stale_output = False
    for number, kind, source in zip(numbers, kinds, sources, strict=True):
        index = int(number or 0) - 1
        if number and (old := notebook.cells[index]).cell_type == kind:
            cells.append(layout.with_source(index, source))
            has_stale_output |= bool(old.outputs) and joined(old.source) != source
        else:
            cells.append(
                layout.new_cell(_new_cell(kind, source, layout.cell(index) if number else {}, notebook))
            )
    remarks = ["Nothing was run, so the outputs are those of the old code."] * has_stale_output
    if numbers != [str(number + 1) for number in range(len(notebook.cells))]:
        remarks.append(f"The cells are numbered anew, from 1 to {len(cells)}.")
    return layout.with_cells(cells), remarks


def _new_cell(kind: str, source: str, replaced: dict[str, Any], notebook: Notebook) -> dict[str, Any]:
    from nbformat import v4  # Slow to import, and few edits add a cell.

    make = {"code": v4.new_code_cell, "markdown": v4.new_markdown_cell, "raw": v4.new_raw_cell}[kind]
    cell = {**make(), "source": split_lines(source)}
    if notebook.nbformat_minor < _FIRST_MINOR_WITH_IDS:
        del cell["id"]
    return cell | {key: replaced[key] for key in ("id", "metadata") if key in replaced}
