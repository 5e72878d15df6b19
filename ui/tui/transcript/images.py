"""Image blocks in the transcript, and previews of the images that the draft would attach."""

import re
from collections.abc import Callable

from ....protocol.images import SUFFIXES, VIDEO_SUFFIXES, EncodedImage
from ....protocol.interaction import Previewed
from ....protocol.requests import Preview, Request
from ..render.images import ImageRenderer
from ..render.rows import Row
from .blocks import Block, RenderOptions

_ENDINGS = "|".join(map(re.escape, SUFFIXES + VIDEO_SUFFIXES))
_MENTION = re.compile(
    rf'(?<![^\s(])@(?:"[^"\n]{{1,1024}}(?:{_ENDINGS})"|\S{{1,1024}}(?:{_ENDINGS})\b)', re.IGNORECASE
)


class ImageBlock(Block):
    def __init__(self, image: EncodedImage, image_renderer: ImageRenderer) -> None:
        super().__init__()
        self._image, self._image_renderer = image, image_renderer

    def draw(self, options: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        return self._image_renderer.rows(self, self._image, options.images, options.width, options.height)


class Previews:
    """The supervisor's worker reads them, so this process decodes no file from outside."""

    def __init__(self, image_renderer: ImageRenderer, send: Callable[[Request], None]) -> None:
        self._image_renderer, self._send = image_renderer, send
        self._mentions = ""
        self._blocks: list[ImageBlock] = []

    def receive(self, event: Previewed) -> None:
        if event.mentions == self._mentions:
            self._replace([ImageBlock(image, self._image_renderer) for image in event.pictures])

    def rows(self, draft: str, options: RenderOptions, room: int) -> list[Row]:
        """The latest come first, as far as there is room."""
        mentions = " ".join(_MENTION.findall(draft)) if options.images != "off" else ""
        if mentions != self._mentions:
            self._mentions = mentions
            self._replace([])
            if mentions:
                self._send(Preview(mentions))
        rows: list[Row] = []
        for block in reversed(self._blocks):
            if len(rows) + len(more := block.rows(options)) <= room:
                rows[:0] = more
        return rows

    def _replace(self, blocks: list[ImageBlock]) -> None:
        for block in self._blocks:
            self._image_renderer.free(block)
        self._blocks = blocks
