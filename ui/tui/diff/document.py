"""All files of a diff as one run of rows. A line is drawn when it is first needed, and then kept."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from ....protocol.diffs import ChangedFile
from ..render.diffs import emphasised, is_coloured, line_rows
from ..render.palette import Palette
from ..render.rows import BOLD, Row, Spans, clipped, fitting, indented, restyled, spread, wrap_text
from .comments import Comments
from .lines import GAP, HEADING, HUNK_START, REMARK, FileLines
from .syntax import highlighted_block

_FOUND = Style(reverse=True)
_MAX_MARKED = 200  # Matches in one line.
_MAX_KEPT_LINES = 5000


class Place(NamedTuple):
    file: int = 0
    line: int = 0
    row: int = 0  # A line may wrap, and have a comment.


class Look(NamedTuple):
    width: int
    palette: Palette
    search: re.Pattern[str] | None = None


class Document:
    def __init__(self, files: Sequence[ChangedFile], comments: Comments, look: Look) -> None:
        self.files, self._comments, self._look = [FileLines(file) for file in files], comments, look
        self._rows: dict[tuple[int, int], list[Row]] = {}
        self._spans: dict[tuple[int, int], Spans] = {}

    @property
    def look(self) -> Look:
        return self._look

    @look.setter
    def look(self, look: Look) -> None:
        if look != self._look or len(self._rows) > _MAX_KEPT_LINES:
            self._look, self._rows, self._spans = look, {}, {}

    @property
    def end(self) -> Place:
        """The last row, but for the gap."""
        last = Place(len(self.files) - 1, len(self.files[-1].raw) - 2)
        return last._replace(row=len(self.rows(last)) - 1)

    def rows(self, place: Place) -> list[Row]:
        if (key := place[:2]) not in self._rows:
            self._rows[key] = self._draw(place) + self._comment_rows(place)
        return self._rows[key]

    def redraw(self) -> None:
        self._rows.clear()

    def walk(self, start: Place, step: int) -> Iterator[Place]:
        """Row by row, from the start itself, up or down."""
        count = len(self.rows(start))
        yield from (start._replace(row=row) for row in range(count)[min(start.row, count - 1) :: step])
        for place in self.lines_from(start, step):
            yield from (place._replace(row=row) for row in range(len(self.rows(place)))[::step])

    def lines_from(self, start: Place, step: int) -> Iterator[Place]:
        """Those after it, or before it."""
        for file in range(len(self.files))[start.file :: step]:
            lines = range(len(self.files[file].raw) - (file == len(self.files) - 1))
            yield from (
                Place(file, line)
                for line in (lines[start.line :: step][1:] if file == start.file else lines[::step])
            )

    def sign(self, place: Place) -> str:
        return self.files[place.file].signs[place.line]

    def hunk_from(self, start: Place, step: int) -> Place | None:
        return next((one for one in self.lines_from(start, step) if self.sign(one) == HUNK_START), None)

    def find(self, pattern: re.Pattern[str], start: Place, step: int) -> Place | None:
        """The next line that matches, going round at the end."""
        count = len(self.files)
        for turn in range(count + 1):
            lines = self.files[file := (start.file + turn * step) % count]
            if pattern.search(lines.file.path) or pattern.search(lines.file.hunks):
                every = range(len(lines.raw))
                for line in every[::step] if turn else every[start.line :: step][1:]:
                    if lines.signs[line] not in (HUNK_START, REMARK) and pattern.search(lines.raw[line], 1):
                        return Place(file, line)
        return None

    def _draw(self, place: Place) -> list[Row]:
        lines, (width, palette, _) = self.files[place.file], self._look
        line = lines.line(place.line)
        if line.sign == HEADING:
            return [self._heading(lines.file)]
        if line.sign == GAP:
            return [Row()]
        if line.sign in (HUNK_START, REMARK):
            text = f"@{line.text}".removesuffix("␍") if line.sign == HUNK_START else line.text.strip()
            indent = "" if line.sign == HUNK_START else " " * (2 * lines.digits + 4)
            return [Row(clipped([Segment(indent + text, palette.dim)], width))]
        spans = self._highlighted(place) if is_coloured(line.sign, palette) else [Segment(line.text)]
        spans = self._with_matches(emphasised(spans, line.sign, lines.changed_words(place.line), palette))
        return line_rows(line, spans, lines.digits, width, palette)

    def _heading(self, file: ChangedFile) -> Row:
        width, palette, _ = self._look
        name = self._with_matches([Segment(shortened(file.path, width * 2 // 3), BOLD)])
        remarks = Segment(f"  {file.remarks}", palette.dim)
        return Row(spread([*name, remarks], counts(file, palette), width), fill=palette.raised)

    def _comment_rows(self, place: Place) -> list[Row]:
        lines, (width, palette, _) = self.files[place.file], self._look
        if not (text := self._comments.at(lines.file.path, place.line)):
            return []
        bar = Segment(" " * (2 * lines.digits + 2) + "┃ ", palette.warning)
        return indented(wrap_text(text, palette.warning, width - bar.cell_length), bar, bar)

    def _highlighted(self, place: Place) -> Spans:
        if place[:2] not in self._spans:
            block = highlighted_block(self.files[place.file], place.line, self._look.palette)
            self._spans |= {(place.file, line): spans for line, spans in block.items()}
        return self._spans[place[:2]]

    def _with_matches(self, spans: Spans) -> Spans:
        if search := self._look.search:
            for found in list(search.finditer("".join(span.text for span in spans)))[:_MAX_MARKED]:
                spans = restyled(spans, *found.span(), _FOUND)
        return spans


def counts(file: ChangedFile, palette: Palette) -> list[Segment]:
    added, removed = f"+{file.added:,}" * bool(file.added), f"-{file.removed:,}" * bool(file.removed)
    return [
        Segment(added, palette.good),
        Segment(" " * bool(added and removed)),
        Segment(removed, palette.bad),
    ]


def shortened(path: str, cells: int) -> str:
    """A path's end says the most."""
    return path if cell_len(path) <= cells else "…" + path[len(path) - fitting(path[::-1], cells - 1) :]
