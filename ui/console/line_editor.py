"""A line editor: the line being typed, and what to echo for each key. No I/O happens here.

The terminal's own editing will not do: it cuts a line at 4,095 characters, and hands over a paste as if each
of its lines had been typed and entered.
"""

import re
import unicodedata
from collections import deque

from ...protocol.text import printable

PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"

_KEY = re.compile(
    r"\x1b\[200~(?P<paste>.*?)(?:\x1b\[201~|\Z)|\x1b(?:\[[\d;]*|O)[@-~]|(?P<text>[^\0-\x08\n-\x1f\x7f]+)|\r\n|.",
    re.DOTALL,
)
_TEXT_AFTER_BREAK = re.compile(r"[\r\n][^\0-\x08\n-\x1f\x7f]")
_BREAK = re.compile(r"\r\n?|\n")
# What backspace, Ctrl+W and Ctrl+U remove, as matched from the end backwards.
_ERASERS = {"\x7f": r"(?s).?", "\x08": r"(?s).?", "\x17": r"\s*\S*", "\x15": r"(?s).*"}
_END_OF_INPUT = "\x04"


class LineEditor:
    def __init__(self) -> None:
        self.line = ""
        self.is_secret = False
        self.entered: deque[str | None] = deque()  # None is the end of the input.

    def feed(self, burst: str) -> str:
        """Takes keys that arrived together, and gives their echo."""
        if PASTE_START not in burst and _TEXT_AFTER_BREAK.search(burst):
            # A paste that the terminal has not marked. It waits for Enter, unless nobody could look it over.
            burst = PASTE_START + burst + PASTE_END + ("\r" if self.is_secret and burst[-1] in "\r\n" else "")
        return "".join(map(self._press, _KEY.finditer(burst)))

    def shown(self, text: str) -> str:
        return "" if self.is_secret else printable(text).replace("\t", " ")

    def _press(self, key: re.Match[str]) -> str:
        if text := key["text"] or _BREAK.sub("\n", key["paste"] or ""):
            self.line += text
            return self.shown(text)
        if _BREAK.fullmatch(key[0]):
            self.entered.append(self.line)
            self.line = ""
            return "\n"
        if key[0] in _ERASERS and (gone := re.match(_ERASERS[key[0]], self.line[::-1])):
            self.line = self.line[: len(self.line) - gone.end()]
            if "\n" in (erased := self.shown(gone[0])):  # The cursor cannot go up a row.
                return "\n" + self.shown(self.line.rpartition("\n")[2])
            return "\b \b" * sum(map(_cells, erased))
        if key[0] == _END_OF_INPUT and not self.line:
            self.entered.append(None)
            return "\n"
        return ""


def _cells(character: str) -> int:
    """Not rich's: every headless run loads this module, and none needs rich."""
    return 0 if unicodedata.combining(character) else 1 + (unicodedata.east_asian_width(character) in "WF")
