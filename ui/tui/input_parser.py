"""A parser for terminal input that Textual's reads wrongly, slowly or not at all. No I/O happens here."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_SPECIAL = re.compile(
    r"\x1b\[200~"
    r"|\x1b\]11;rgba?:(?P<colour>[0-9a-fA-F/]+)(?:\a|\x1b\\)"
    r"|\x1b\[\?(?P<features>[\d;]+)c"
    r"|\x1bP>\|(?P<version>[^\x1b]{1,60})\x1b\\"
    r"|\x1b\[27;(?P<modifiers>\d+);(?P<code>\d+)~"
    r"|\x1b(?P<alt>[\r\x7f])"
)
_UNFINISHED = re.compile(
    r"\x1b(?:\[[\d;]{0,12}|\[\?[\d;]{0,80}|P>[^\x1b]{0,61}\x1b?|\][\w;:/]{0,40}\x1b?)?\Z"
)


class Pasted(NamedTuple):
    text: str


class Background(NamedTuple):
    is_light: bool


class Features(NamedTuple):
    has_sixel: bool = False
    is_old_kitty: bool = False  # Before 0.28, it shows an image's placeholders as boxes.


class InputFilter:
    """Gives keys on as text, with each modified one in the encoding that Textual knows."""

    def __init__(self) -> None:
        self._held = ""
        self._paste: list[str] | None = None

    @property
    def is_waiting(self) -> bool:
        """For the rest of a sequence. If none comes at once, it was the Esc key."""
        return bool(self._held) and self._paste is None

    def flush(self) -> str:
        held, self._held = self._held, ""
        return held

    def feed(self, data: str) -> Iterator[str | Pasted | Background | Features]:
        text = self.flush() + data
        while text:
            if self._paste is not None:
                body, end, text = text.partition(_PASTE_END)
                if not end:  # The end marker may be arriving in pieces.
                    self._paste.append(body[: -len(_PASTE_END)])
                    self._held = body[-len(_PASTE_END) :]
                    return
                yield Pasted("".join([*self._paste, body]))
                self._paste = None
            elif match := _SPECIAL.search(text):
                yield text[: match.start()]
                yield self._translated(match)
                text = text[match.end() :]
            else:
                cut = match.start() if (match := _UNFINISHED.search(text)) else len(text)
                yield text[:cut]
                self._held, text = text[cut:], ""

    def _translated(self, match: re.Match[str]) -> str | Background | Features:
        if match[0] == _PASTE_START:
            self._paste = []
            return ""
        if colour := match["colour"]:
            levels = [int(part, 16) / (16 ** len(part) - 1) for part in colour.split("/")[:3] if part]
            return Background(is_light=sum(levels) > 1.5)
        if features := match["features"]:
            return Features(has_sixel="4" in features.split(";")[1:])
        if version := match["version"]:
            return Features(is_old_kitty=bool(re.match(r"kitty\(0\.(1?\d|2[0-7])\.", version)))
        if match["alt"]:
            return f"\x1b[{ord(match['alt'])};3u"
        return f"\x1b[{match['code']};{match['modifiers']}u"
