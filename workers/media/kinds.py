"""Detecting images, PDFs and videos by their first bytes. Nothing slow is imported here."""

import re
from typing import Literal

Kind = Literal["image", "pdf", "video"]

_SIGNS: dict[Kind, bytes] = {
    "image": rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.{0,9}[\0-\x08\x80-\xff]|RIFF....WEBP",
    "pdf": rb"(\xef\xbb\xbf)?\s*%PDF-\d\.\d *[\r\n%]",
    "video": rb"\0\0..ftyp(?!hei|mif1|avif|M4A)|\x1a\x45\xdf\xa3|RIFF....AVI ",
}


def kind_of(head: bytes) -> Kind | None:
    return next((kind for kind, sign in _SIGNS.items() if re.match(sign, head, re.DOTALL)), None)
