"""The canvas, the only widget. It is given the whole screen as rows, and repaints those that differ."""

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from .render.rows import Row

MARGIN = 1


class Canvas(Widget):
    DEFAULT_CSS = "Canvas { width: 1fr; height: 1fr; }"

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[Row] = []
        self._strips: list[Strip] = []
        self._page: tuple[int, Style] = 0, Style()
        self.painted: set[int] = set()  # Rows, since whoever follows the painting last took them.

    def show(self, rows: list[Row], width: int, page: Style) -> None:
        known = (
            dict(zip(map(id, self._rows), self._strips, strict=True)) if self._page == (width, page) else {}
        )
        strips = [known.get(id(row)) or _strip(row, width, page) for row in rows]
        changed = [y for y, strip in enumerate(strips) if y >= len(self._strips) or strip != self._strips[y]]
        self._rows, self._strips, self._page = rows, strips, (width, page)
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        self._styles_cache.clear()
        self.painted.update(crop.line_range)
        return [self.render_line(y).crop_extend(crop.x, crop.right, self._page[1]) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        return self._strips[y] if y < len(self._strips) else Strip([])


def _strip(row: Row, width: int, page: Style) -> Strip:
    style = page + row.fill
    spans = [Segment(span.text, style + span.style) for span in row.spans if span.text]
    inner = Strip(spans).adjust_cell_length(max(width - 2 * MARGIN, 0), style)
    edge = Segment(" " * MARGIN, page)
    return Strip([edge, *inner, edge]).simplify()
