"""The image overlay: uploads for kitty, and Sixel drawn after each repaint."""

from collections.abc import Callable

from .canvas import MARGIN, Canvas
from .render.images import ImageRenderer, sixels_in
from .render.rows import Row, SixelPart


class Overlay:
    def __init__(self, image_renderer: ImageRenderer, canvas: Canvas, write: Callable[[str], None]) -> None:
        self._image_renderer, self._canvas, self._write = image_renderer, canvas, write
        self._sixels: list[tuple[int, SixelPart]] = []

    def show(self, rows: list[Row]) -> None:
        if uploads := self._image_renderer.take_unsent():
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
        self._image_renderer.free_all()
        self._write(self._image_renderer.take_unsent())
