"""Telling a paste from typing, where the terminal does not mark it. No I/O happens here.

Nobody types Enter and more text within a hundredth of a second. So an Enter that comes in a rush of keys is
held until they pause. If text has followed it by then, all of it is a paste, which waits for its own Enter.
If not, it may still be the end of a pasted line, so it is passed on as an Enter that cannot give consent.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .input_parser import Pasted

_PIECE = re.compile(r"(?P<text>[^\0-\x08\x0b\x0e-\x1f\x7f]+)|\x1b(?:\[[0-?]*[ -/]*[@-~]|O?.)?|.", re.DOTALL)
_BREAK = re.compile(r"[\r\n]")
_TEXT_AFTER_BREAK = re.compile(r"[\r\n][^\r\n]")
_REPORT = re.compile(r"\x1b\[[<IO]")  # Of the mouse and of the focus, which can come beside any key.


class Rushed(NamedTuple):
    """Keys that end in an Enter which came together with another key."""

    keys: str


class UnmarkedPaste:
    def __init__(self) -> None:
        self.is_pasting = False
        self._held: list[str] = []
        self._is_in_a_rush = False

    def feed(self, keys: str | Pasted) -> Iterator[str | Pasted | Rushed]:
        if isinstance(keys, Pasted):
            yield from (*self.flush(), keys)
            self._is_in_a_rush = True
            return
        for piece in _PIECE.finditer(keys):
            if not (text := piece["text"]):
                is_in_a_rush = self._is_in_a_rush or not _REPORT.match(piece[0])
                yield from (*self.flush(), piece[0])
                self._is_in_a_rush = is_in_a_rush
                continue
            if self._held or (_BREAK.search(text) and (self._is_in_a_rush or len(text) > 1)):
                last = self._held[-1][-1] if self._held else ""
                self.is_pasting = self.is_pasting or bool(_TEXT_AFTER_BREAK.search(last + text))
                self._held.append(text)
            else:
                yield text
            self._is_in_a_rush = True

    def flush(self, *, is_secret: bool = False) -> Iterator[str | Pasted | Rushed]:
        """When the keys pause. Nobody can look a secret over, so its last line break enters it."""
        text, is_paste = "".join(self._held), self.is_pasting
        self._held, self.is_pasting, self._is_in_a_rush = [], False, False
        if text:
            yield Pasted(text) if is_paste else Rushed(text)
        if is_paste and is_secret and _BREAK.match(text[-1]):
            yield "\r"
