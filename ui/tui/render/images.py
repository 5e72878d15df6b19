"""Images as rows: by kitty's graphics protocol, as Sixel, or in half blocks."""

import contextlib
import fcntl
import io
import os
import re
import struct
import sys
import termios
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from rich.console import Console
from rich.segment import Segment

from ....protocol.images import EncodedImage
from ....protocol.interaction import Images
from .rows import Row, SixelPart

ImageProtocol = Literal["kitty", "sixel", "blocks", "off"]

_INDENT = Segment("  ")
_USUAL_CELL = (10, 20)
_MAX_CELLS = 250  # Kitty's placeholders can number no more.


def image_protocol(
    setting: Images, has_sixel: bool, env: Mapping[str, str], is_old_kitty: bool = False
) -> ImageProtocol:
    if setting != "auto":
        return setting
    if env.get("NO_COLOR"):
        return "off"
    # Whether tmux would pass them through is not known, and placeholders without them are garbage.
    if re.search("kitty|ghostty", env.get("TERM", "")) and "TMUX" not in env and not is_old_kitty:
        return "kitty"
    return "sixel" if has_sixel else "blocks" if env.get("COLORTERM") in ("truecolor", "24bit") else "off"


class ImageRenderer:
    """It knows what the terminal has been given to keep."""

    def __init__(self) -> None:
        self.has_sixel = self.is_old_kitty = False
        self._unsent: list[str] = []
        self._uploads: dict[object, int] = {}

    def rows(
        self, owner: object, encoded: EncodedImage, protocol: ImageProtocol, width: int, height: int
    ) -> list[Row]:
        """For a window of this size."""
        if protocol == "off":
            return []
        cell = _cell_size()
        room = (width - 2, height * 2 // 3) if protocol == "kitty" else (width // 2, height // 3)
        scale = min(room[0] * cell[0] / encoded.width, room[1] * cell[1] / encoded.height, 1)
        sides = zip((encoded.width, encoded.height), cell, strict=True)
        columns, lines = (min(max(round(side * scale / unit), 1), _MAX_CELLS) for side, unit in sides)
        try:
            with _apart_from_the_terminal(cell) as said:
                image = _renderable(protocol)(_on_white(encoded), columns, lines)
                segments = list(Console(width=columns, height=lines, file=io.StringIO()).render(image))
        except (OSError, ValueError):
            return []
        if protocol == "kitty":
            self.free(owner)  # It was uploaded for another size.
            self._uploads[owner] = image.terminal_image_id
            self._unsent += re.findall(r"\x1b_G.*?\x1b\\", said.getvalue(), re.DOTALL)
        if protocol == "sixel":
            data = next(segment.text for segment in segments if segment.text.startswith("\x1bP"))
            data = re.sub(r"(#(\d+);2;\d+;\d+;\d+)", r"\1#\2", data)  # xterm does not select what it defines.
            return [Row(sixel=SixelPart(data, number, lines)) for number in range(lines)]
        return [Row([_INDENT, *line], source="") for line in Segment.split_lines(segments)]

    def free_all(self) -> None:
        for owner in list(self._uploads):
            self.free(owner)

    def take_unsent(self) -> str:
        unsent, self._unsent = self._unsent, []
        if "TMUX" in os.environ:
            unsent = ["\x1bPtmux;" + one.replace("\x1b", "\x1b\x1b") + "\x1b\\" for one in unsent]
        return "".join(unsent)

    def free(self, owner: object) -> None:
        if number := self._uploads.pop(owner, None):
            self._unsent.append(f"\x1b_Ga=d,d=I,i={number},q=2\x1b\\")


def sixels_in(rows: list[Row]) -> list[tuple[int, SixelPart]]:
    """Those that are wholly in view, each with its row. A part of one cannot be drawn."""
    tops = ((y, part) for y, row in enumerate(rows) if (part := row.sixel) and part.number == 0)
    return [
        (y, part)
        for y, part in tops
        if [row.sixel for row in rows[y + part.total - 1 :][:1]] == [part._replace(number=part.total - 1)]
    ]


def _on_white(encoded: EncodedImage) -> Any:
    """What is transparent would be black, as the text on it usually is."""
    from PIL import Image

    image = Image.open(io.BytesIO(encoded.data), formats=("PNG", "JPEG")).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def _renderable(protocol: ImageProtocol) -> Any:
    from textual_image.renderable import halfcell, sixel, tgp  # With Pillow, slow to import.

    return {"kitty": tgp, "sixel": sixel, "blocks": halfcell}[protocol].Image


@contextlib.contextmanager
def _apart_from_the_terminal(cell: tuple[int, int]) -> Iterator[io.StringIO]:
    """textual-image would question the terminal and write to it, while Textual does both."""
    os.environ["TEXTUAL_CELL_WIDTH"], os.environ["TEXTUAL_CELL_HEIGHT"] = map(str, cell)
    real, said = sys.__stdout__, io.StringIO()
    setattr(sys, "__stdout__", said)  # noqa: B010
    try:
        yield said
    finally:
        setattr(sys, "__stdout__", real)  # noqa: B010


def _cell_size() -> tuple[int, int]:
    with contextlib.suppress(OSError, ZeroDivisionError):
        lines, columns, width, height = struct.unpack("4H", fcntl.ioctl(2, termios.TIOCGWINSZ, bytes(8)))
        if width >= columns and height >= lines:
            return width // columns, height // lines
    return _USUAL_CELL
