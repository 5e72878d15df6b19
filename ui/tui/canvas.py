"""The canvas, the only widget. It is given the whole screen as rows, and repaints those that differ.

They go straight to the terminal. With one widget, Textual's compositor has nothing to compose, and going
through it would double the cost of a frame. Textual asks for the rows only to repaint all, as after a resize.
"""

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from textual._compositor import CompositorUpdate
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from .render.rows import Row

MARGIN = 1


class RowsUpdate(CompositorUpdate):
    def __init__(self, strips: dict[int, Strip]) -> None:
        self._strips = strips

    def render_segments(self, console: Console) -> str:
        return "".join(f"\x1b[{y + 1};1H{strip.render(console)}" for y, strip in self._strips.items())


class Canvas(Widget):
    DEFAULT_CSS = "Canvas { width: 1fr; height: 1fr; }"

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[Row] = []
        self._strips: list[Strip] = []
        self._page: tuple[int, Style] = 0, Style()
        self._unsent: dict[int, Strip] = {}
        self.painted: set[int] = set()  # Rows, since whoever follows the painting last took them.

    def show(self, rows: list[Row], width: int, page: Style) -> None:
        old = self._rows if self._page == (width, page) else []
        known = dict(zip(map(id, old), self._strips, strict=False))
        changed = {
            y: known.get(id(row)) or _strip(row, width, page)
            for y, row in enumerate(rows)
            if y >= len(old) or row != old[y]
        }
        self._strips = [changed[y] if y in changed else self._strips[y] for y in range(len(rows))]
        self._rows, self._page = rows, (width, page)
        self._unsent |= changed

    def take_update(self) -> RowsUpdate | None:
        changed, self._unsent = self._unsent, {}
        self.painted.update(changed)
        return RowsUpdate(changed) if changed else None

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
