"""Links that the terminal can open (OSC 8)."""

import os
from urllib.parse import quote

from rich.style import Style

_SCHEMES = ("http://", "https://", "mailto:")
_MAX_URL_CHARS = 2000


def web_link(url: str) -> Style:
    """Other schemes can start a program, so a model's text gets none of them."""
    is_safe = url.lower().startswith(_SCHEMES) and len(url) < _MAX_URL_CHARS
    return Style(link=quote(url, safe="%/:?#[]@!$&'()*+,=~") if is_safe else None)


def file_link(path: str, folder: str) -> Style:
    whole = os.path.normpath(os.path.join(folder, os.path.expanduser(path.replace("\0", ""))))
    return Style(link=f"file://{quote(whole)}" if len(whole) < _MAX_URL_CHARS else None)
