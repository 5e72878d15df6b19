"""Telling a paste from typing, where the terminal does not mark it. No I/O happens here.

Nobody types Enter and more text within a hundredth of a second. So an Enter that comes in a rush of keys is
held until they pause. If text has followed it by then, all of it is a paste, which waits for its own Enter.
"""

import re
from collections.abc import Iterator

from .input_parser import Pasted

_PIECE = re.compile(r"(?P<text>[^\0-\x08\x0b\x0e-\x1f\x7f]+)|\x1b(?:\[[0-?]*[ -/]*[@-~]|O?.)?|.", re.DOTALL)
_BREAK = re.compile(r"[\r\n]")
_TEXT_AFTER_BREAK = re.compile(r"[\r\n][^\r\n]")


class UnmarkedPaste:
    def __init__(self) -> None:
        self.is_pasting = False
        self._held: list[str] = []
        self._is_in_a_rush = False

    def feed(self, keys: str) -> Iterator[str | Pasted]:
        for piece in _PIECE.finditer(keys):
            if not (text := piece["text"]):
                yield from self.flush()
                yield piece[0]
                continue
            if self._held or (_BREAK.search(text) and (self._is_in_a_rush or len(text) > 1)):
                last = self._held[-1][-1] if self._held else ""
                self.is_pasting = self.is_pasting or bool(_TEXT_AFTER_BREAK.search(last + text))
                self._held.append(text)
            else:
                yield text
            self._is_in_a_rush = True

    def flush(self, *, is_secret: bool = False) -> Iterator[str | Pasted]:
        """When the keys pause. Nobody can look a secret over, so its last line break enters it."""
        text, is_paste = "".join(self._held), self.is_pasting
        self._held, self.is_pasting, self._is_in_a_rush = [], False, False
        if text:
            yield Pasted(text) if is_paste else text
        if is_paste and is_secret and _BREAK.match(text[-1]):
            yield "\r"
