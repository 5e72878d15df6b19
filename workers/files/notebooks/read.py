"""Reading a notebook. Headings and sources are numbered as the lines that an edit sees; outputs are not."""

import base64
import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ....protocol.images import EncodedImage
from ....protocol.jobs import Content, ReadPath
from ....protocol.text import counted
from ...runtime import JobError
from ..page import REMARK_BYTES, fill_page, render
from ..text import clip
from .cells import Cell, Notebook, Output, heading, joined

_MIN_OUTPUT_CHARS, _MAX_OUTPUT_CHARS = 200, 2000  # For a cell.
_MAX_PICTURES = 8
_PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_TEXT_TYPES = ("text/markdown", "text/plain", "text/latex", "text/html")
_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_HOW_TO_EDIT = (
    "Edit a cell's text with edit_file. A line `--- new cell: code ---` (or markdown) starts a cell; to "
    'delete one, remove it with its heading. For the JSON, with whole outputs, give encoding="utf-8".'
)


class _Row(NamedTuple):
    text: str
    cell: int
    pictures: tuple[str, ...] = ()  # In base64.


def read_notebook(notebook: Notebook, name: str, job: ReadPath) -> Content:
    room_bytes = job.max_bytes - REMARK_BYTES - len(_HOW_TO_EDIT)
    rows = list(_rows(notebook, _output_share(notebook, room_bytes)))
    if job.start_line > max(len(rows), 1):
        raise JobError(f"{name} has only {counted(len(rows), 'line')}. Give a lower start_line.")
    wanted = rows[job.start_line - 1 : job.end_line]
    page = fill_page((row.text for row in wanted), room_bytes)
    texts, remarks = page.rows, [_HOW_TO_EDIT]
    if page.next_row is not None:
        texts = texts or [clip(page.next_row, room_bytes) + " [cut]"]
        remarks.append(f"More follows. Go on with start_line={job.start_line + len(texts)}.")
    pictures, remark = _decoded(wanted[: len(texts)], job.start_line)
    return Content(render(texts, remarks + remark, job.max_bytes), pictures=pictures)


def _output_share(notebook: Notebook, room_bytes: int) -> int:
    """Outputs get what room the sources leave."""
    spare = room_bytes - sum(len(row.text) + 1 for row in _rows(notebook, 0))
    share = spare * 3 // 4 // max(sum(1 for cell in notebook.cells if cell.outputs), 1)
    return max(_MIN_OUTPUT_CHARS, min(share, _MAX_OUTPUT_CHARS))


def _rows(notebook: Notebook, output_chars: int) -> Iterator[_Row]:
    number = 0
    for position, cell in enumerate(notebook.cells, 1):
        *lines, last = heading(position, cell), *joined(cell.source).replace("\r\n", "\n").split("\n")
        for line in lines:
            yield _Row(f"{(number := number + 1)}\t{line}", position)
        outputs = _shortened("\n".join(map(_as_text, cell.outputs)), output_chars) if output_chars else ""
        quoted = "".join(f"\n> {line}" for line in outputs.split("\n") if outputs)
        yield _Row(f"{(number := number + 1)}\t{last}{quoted}", position, _pictures_of(cell))


def _as_text(output: Output) -> str:
    if _picture_in(output.data):
        return "[a picture]"
    if output.data:
        kind = next((kind for kind in _TEXT_TYPES if kind in output.data), None)
        text = joined(output.data[kind]) if kind else f"[{', '.join(output.data)}]"
    elif output.ename:
        text = "\n".join(output.traceback) or f"{output.ename}: {output.evalue}"
    else:
        text = joined(output.text)
    lines = _COLOUR.sub("", text).rstrip().split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)  # A progress bar's last frame.


def _shortened(text: str, max_chars: int) -> str:
    """An error is at the end."""
    if len(text) <= max_chars:
        return text
    head, tail = text[: max_chars // 2], text[-max_chars // 2 :]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters of output are left out]\n{tail}"


def _picture_in(bundle: dict[str, Any]) -> str | None:
    return next((joined(bundle[kind]) for kind in _PICTURE_TYPES if kind in bundle), None)


def _pictures_of(cell: Cell) -> tuple[str, ...]:
    bundles = [*(output.data for output in cell.outputs), *(cell.attachments or {}).values()]
    return tuple(filter(None, map(_picture_in, bundles)))


def _decoded(rows: list[_Row], first_line: int) -> tuple[tuple[EncodedImage, ...], list[str]]:
    """The pictures, and a remark on which is which."""
    found = [(line, row.cell, one) for line, row in enumerate(rows, first_line) for one in row.pictures]
    decoded = [(cell, _picture(encoded)) for _, cell, encoded in found[:_MAX_PICTURES]]
    sentences = [
        f"{words} {', '.join(cells)}."
        for words, is_shown in (("The pictures are from cells", True), ("Damaged pictures: cells", False))
        if (cells := [str(cell) for cell, picture in decoded if bool(picture) == is_shown])
    ]
    if rest := found[_MAX_PICTURES:]:
        sentences.append(f"{len(rest)} more are not shown, from start_line={rest[0][0]} on.")
    return tuple(picture for _, picture in decoded if picture), [" ".join(sentences)] * bool(sentences)


def _picture(encoded: str) -> EncodedImage | None:
    from ...media.images import read_image  # Slow to import.

    try:
        return read_image(io.BytesIO(base64.b64decode(encoded)), "")[1]
    except (ValueError, JobError):
        return None
