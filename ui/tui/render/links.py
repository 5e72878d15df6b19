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
    whole = _whole(path, folder)
    is_modest = len(whole) < _MAX_URL_CHARS
    return Style(link=f"file://{quote(whole, errors='surrogateescape')}" if is_modest else None)


def link_if_file(text: str, folder: str) -> Style:
    """Only the disk can tell `os.path` from `setup.py`."""
    return file_link(text, folder) if os.path.isfile(_whole(text, folder)) else Style()


def _whole(path: str, folder: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path.replace("\0", ""))))
