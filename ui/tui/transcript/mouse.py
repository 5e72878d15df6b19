"""Mouse handling in the transcript: a click unfolds; a drag, a double or a triple click selects."""

import time

from .selection import Point, Selection, between, line_at, point_at, word_at
from .viewport import Viewport

_CHAIN_S = 0.4


class Mouse:
    def __init__(self) -> None:
        self.selection: Selection | None = None
        self._anchor: Point | None = None
        self._last_press: tuple[float, int, int] = 0, -1, -1
        self._clicks = 0

    def press(self, viewport: Viewport, x: int, y: int) -> None:
        at, *where = self._last_press
        is_again = where == [x, y] and time.monotonic() - at < _CHAIN_S
        self._last_press, self._clicks = (time.monotonic(), x, y), self._clicks + 1 if is_again else 1
        self.selection = None
        self._anchor = point = point_at(viewport, x, y) if y < len(viewport.shown) else None
        if point and self._clicks > 1:
            self.selection = (word_at if self._clicks == 2 else line_at)(viewport, point)

    def drag(self, viewport: Viewport, x: int, y: int) -> None:
        if self._anchor and (self.selection or (x, y) != self._last_press[1:]) and self._clicks == 1:
            if y <= 0 or y >= len(viewport.shown):
                viewport.scroll(1 if y > 0 else -1)
            self.selection = between(self._anchor, point_at(viewport, x, y) or self._anchor)

    def release(self, viewport: Viewport, x: int) -> str:
        """The text to copy, if any."""
        anchor, self._anchor = self._anchor, None
        if anchor and self.selection:
            return self.selection.text(viewport)
        # Not in the body, where the first half of a double click would move the word away.
        if anchor and (anchor.place.row == 0 or x < 2) and viewport.blocks[anchor.place.block].can_fold:
            viewport.flip(anchor.place.block)
        return ""
