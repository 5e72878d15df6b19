"""Image records: as a worker encodes them, and as a conversation refers to them."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

MAX_SIDE = 2000  # Anthropic's limit for a request with many.
MAX_BYTES = 3_500_000  # Under 5 MB as base64.
SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".webm", ".mkv", ".avi")

MediaType = Literal["image/png", "image/jpeg"]
_Pixels = Annotated[int, Meta(ge=1, le=MAX_SIDE)]


class EncodedImage(msgspec.Struct, frozen=True):
    data: Annotated[bytes, Meta(max_length=MAX_BYTES)]
    media_type: MediaType
    width: _Pixels
    height: _Pixels


class StoredImage(msgspec.Struct, frozen=True, omit_defaults=True):
    """Stored. Its bytes are in a file beside the journal."""

    digest: str
    media_type: MediaType
    width: int
    height: int
    size: int
    base64: str = ""  # Filled in only on the way to a model.

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"
