"""What pictures need besides their rows: uploads for kitty, and Sixel drawn after each repaint."""

from collections.abc import Callable

from .canvas import MARGIN, Canvas
from .render.images import Gallery, sixels_in
from .render.rows import Row, SixelPart


class Overlay:
    def __init__(self, gallery: Gallery, canvas: Canvas, write: Callable[[str], None]) -> None:
        self._gallery, self._canvas, self._write = gallery, canvas, write
        self._sixels: list[tuple[int, SixelPart]] = []

    def show(self, rows: list[Row]) -> None:
        if uploads := self._gallery.take_unsent():
            self._write(uploads)
        if (sixels := sixels_in(rows)) != self._sixels:
            self._sixels = sixels
            self._canvas.refresh()  # Only text that is written over one erases it.

    def follow_painting(self) -> None:
        painted, self._canvas.painted = self._canvas.painted, set()
        for y, part in self._sixels:
            if not painted.isdisjoint(range(y, y + part.total)):
                self._write(f"\x1b7\x1b[{y + 1};{MARGIN + 3}H{part.data}\x1b8")

    def close(self) -> None:
        self._gallery.free_all()
        self._write(self._gallery.take_unsent())
