"""What pictures need besides their rows: uploads for kitty, and Sixel drawn after each repaint."""

from collections.abc import Callable

from .canvas import MARGIN, Canvas
from .drawing.pictures import Gallery, sixels_in
from .drawing.rows import Row


class Overlay:
    def __init__(self, gallery: Gallery, canvas: Canvas, write: Callable[[str], None]) -> None:
        self._gallery, self._canvas, self._write = gallery, canvas, write
        self._sixels: list[tuple[int, str]] = []

    def show(self, rows: list[Row]) -> None:
        if uploads := self._gallery.take_unsent():
            self._write(uploads)
        if (sixels := sixels_in(rows)) != self._sixels:
            self.repaint()  # Only text that is written over one erases it.
            self._sixels = sixels
            self._canvas.call_after_refresh(self._draw_sixels)

    def repaint(self) -> None:
        self._sixels = []
        self._canvas.refresh()

    def close(self) -> None:
        self._gallery.free_all()
        self._write(self._gallery.take_unsent())

    def _draw_sixels(self) -> None:
        self._write("".join(f"\x1b7\x1b[{y + 1};{MARGIN + 3}H{data}\x1b8" for y, data in self._sixels))
