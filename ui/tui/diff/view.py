"""The part of a diff that is in sight, and the cursor in it. Neither needs the height of the whole."""

import itertools

from rich.segment import Segment

from ..render.rows import Row
from .document import Document, Place
from .lines import GAP

_MARGIN_ROWS = 3  # Kept between the cursor and the edge.


class View:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.top = self.cursor = Place()
        self.height = 1
        self.shown: list[Place] = []

    def show(self, document: Document) -> None:
        """A later state of the same diff. The cursor stays where it was, or as near as it can."""
        earlier, self.document, self.shown = self.document, document, []
        if not (earlier.files and document.files):
            self.top = self.cursor = Place()
            return
        path, paths = earlier.files[self.cursor.file].file.path, [one.file.path for one in document.files]
        file = paths.index(path) if path in paths else min(self.cursor.file, len(paths) - 1)
        line = min(self.cursor.line, len(document.files[file].raw) - 2) if path in paths else 0
        above = itertools.islice(earlier.walk(self.top, 1), self.height)
        self.cursor, rows_above = Place(file, line), sum(place < self.cursor for place in above)
        self.top = self._moved(self.cursor, -rows_above)

    def step(self, step: int) -> None:
        """By a line, or by a row within one that is too tall to take in at once."""
        document, cursor = self.document, self.cursor
        rows = len(document.rows(cursor))
        if rows > self.height // 2 and 0 <= cursor.row + step < rows:
            self.cursor = cursor._replace(row=cursor.row + step)
        else:
            lines = (one for one in document.lines_from(cursor, step) if document.sign(one) != GAP)
            self.cursor = next(lines, cursor)

    def scroll(self, rows: int) -> None:
        """The cursor goes along."""
        self.top, self.cursor = self._moved(self.top, rows), self._moved(self.cursor, rows)
        if self.document.sign(self.cursor) == GAP:
            self.step(1 if rows > 0 else -1)

    def jump(self, place: Place) -> None:
        """It comes near the top, unless it is a line that is in sight already."""
        self.cursor = place
        if not place.line:
            self.top = place
        elif place not in self.shown[: self.height // 2]:
            self.top = self._moved(place, -self._margin)

    def lay_out(self, height: int) -> list[Row]:
        document, self.height = self.document, max(height, 2)
        if self.cursor != self.top or self.top.line:
            self.top = min(self.top, self._moved(self.cursor, -self._margin))
        self.top = max(self.top, self._moved(self.cursor, self._margin + 1 - self.height))
        self.shown = list(itertools.islice(document.walk(self.top, 1), self.height))
        if len(self.shown) < self.height:  # No room is left empty below while there is more above.
            self.top = self._moved(self.shown[-1], 1 - self.height)
            self.shown = list(itertools.islice(document.walk(self.top, 1), self.height))
        if (
            self.top.line and document.sign(self.top) != GAP
        ):  # The heading stays while its file is at the top.
            self.shown[0] = Place(self.top.file)
        return [self._row(place) for place in self.shown]

    def _row(self, place: Place) -> Row:
        row, palette = self.document.rows(place)[place.row], self.document.look.palette
        mark = Segment("▌" if place[:2] == self.cursor[:2] else " ", palette.accent)
        return row._replace(spans=[mark, *row.spans])

    @property
    def _margin(self) -> int:
        return max(min(_MARGIN_ROWS, self.height // 3), 1)

    def _moved(self, place: Place, rows: int) -> Place:
        *_, last = itertools.islice(self.document.walk(place, 1 if rows > 0 else -1), abs(rows) + 1)
        return last
