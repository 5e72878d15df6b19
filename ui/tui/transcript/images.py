"""A picture in the transcript, and those that the draft would attach."""

import re
from collections.abc import Callable

from ....protocol.images import SUFFIXES, VIDEO_SUFFIXES, Encoded
from ....protocol.interaction import Previewed
from ....protocol.requests import Preview, Request
from ..render.images import Gallery
from ..render.rows import Row
from .blocks import Block, RenderOptions

_ENDINGS = "|".join(map(re.escape, SUFFIXES + VIDEO_SUFFIXES))
_MENTION = re.compile(
    rf'(?<![^\s(])@(?:"[^"\n]{{1,1024}}(?:{_ENDINGS})"|\S{{1,1024}}(?:{_ENDINGS})\b)', re.IGNORECASE
)


class PictureBlock(Block):
    def __init__(self, picture: Encoded, gallery: Gallery) -> None:
        super().__init__()
        self._picture, self._gallery = picture, gallery

    def draw(self, look: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        return self._gallery.rows(self, self._picture, look.images, look.width, look.height)


class Previews:
    """The supervisor's worker reads them, so this process decodes no file from outside."""

    def __init__(self, gallery: Gallery, send: Callable[[Request], None]) -> None:
        self._gallery, self._send = gallery, send
        self._mentions = ""
        self._blocks: list[PictureBlock] = []

    def receive(self, event: Previewed) -> None:
        if event.mentions == self._mentions:
            self._replace([PictureBlock(picture, self._gallery) for picture in event.pictures])

    def rows(self, draft: str, look: RenderOptions, room: int) -> list[Row]:
        """The latest come first, as far as there is room."""
        mentions = " ".join(_MENTION.findall(draft)) if look.images != "off" else ""
        if mentions != self._mentions:
            self._mentions = mentions
            self._replace([])
            if mentions:
                self._send(Preview(mentions))
        rows: list[Row] = []
        for block in reversed(self._blocks):
            if len(rows) + len(more := block.rows(look)) <= room:
                rows[:0] = more
        return rows

    def _replace(self, blocks: list[PictureBlock]) -> None:
        for block in self._blocks:
            self._gallery.free(block)
        self._blocks = blocks
