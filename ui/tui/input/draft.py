"""The draft: a text buffer with readline's keys."""

import re
from collections.abc import Callable

from ....protocol.text import valid_text

MAX_SHOWN_PASTE_CHARS = 1000
MAX_SHOWN_PASTE_LINES = 10

# A long paste is one character from a private plane, so the cursor and deletion treat it as a whole.
_FIRST_PASTE = 0x100000
_PRIVATE = re.compile("[\U00100000-\U0010ffff]")
_MAX_UNDO = 200


class Draft:
    def __init__(self) -> None:
        self.text, self.cursor = "", 0
        self._pastes: dict[str, str] = {}
        self._killed = ""
        self._earlier: list[tuple[str, int]] = []

    @property
    def whole(self) -> str:
        """As it is sent."""
        return _PRIVATE.sub(lambda match: self._pastes.get(match[0], match[0]), self.text)

    def as_dots(self) -> "Draft":
        dots = Draft()
        dots.text = "•" * min(len(self.whole), MAX_SHOWN_PASTE_CHARS)
        dots.cursor = len(dots.text) if self.cursor == len(self.text) else min(self.cursor, len(dots.text))
        return dots

    def labelled(self, text: str) -> str:
        return _PRIVATE.sub(lambda match: self.label_of(match[0]) or match[0], text)

    def label_of(self, character: str) -> str | None:
        return f"[pasted {len(self._pastes[character]):,} chars]" if character in self._pastes else None

    def insert(self, text: str) -> None:
        self.replace(self.cursor, self.cursor, text)

    def paste(self, text: str) -> None:
        text = valid_text(text).replace("\r\n", "\n").replace("\r", "\n")
        is_long = (
            len(text) > MAX_SHOWN_PASTE_CHARS or len(text.rstrip("\n").split("\n")) > MAX_SHOWN_PASTE_LINES
        )
        if is_long or _PRIVATE.search(text):
            self._pastes[token := chr(_FIRST_PASTE + len(self._pastes))] = text
            text = token
        self.insert(text)

    def set(self, text: str) -> None:
        self.replace(0, len(self.text), text)

    def replace(self, start: int, end: int, text: str) -> None:
        if end > start or not text.isalnum() or not self.text:  # A word is undone as one.
            self._earlier = [*self._earlier[-_MAX_UNDO:], (self.text, self.cursor)]
        self.text, self.cursor = self.text[:start] + text + self.text[end:], start + len(text)

    def press(self, key: str, character: str | None) -> bool:
        """False if the key means nothing here."""
        if target := _MOVES.get(key):
            self.cursor = target(self.text, self.cursor)
        elif target := _DELETES.get(key) or _KILLS.get(key):
            start, end = sorted((self.cursor, target(self.text, self.cursor)))
            self._killed = self.text[start:end] if key in _KILLS and end > start else self._killed
            self.replace(start, end, "")
        elif key == "ctrl+y":
            self.insert(self._killed)
        elif key == "ctrl+t" and len(self.text) > 1 and self.cursor:
            end = min(self.cursor + 1, len(self.text))
            self.replace(end - 2, end, self.text[end - 2 : end][::-1])
        elif key in ("ctrl+underscore", "ctrl+slash") and self._earlier:
            self.text, self.cursor = self._earlier.pop()
        elif key == "tab":
            self.insert("\t")
        elif character and character >= " " and character != "\x7f" and not key.startswith(("ctrl+", "alt+")):
            self.insert(character)
        else:
            return False
        return True


def _left(text: str, at: int) -> int:
    return max(at - 1, 0)


def _right(text: str, at: int) -> int:
    return min(at + 1, len(text))


def _line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def _line_end(text: str, at: int) -> int:
    return f"{text}\n".index("\n", at)


def _back_over(pattern: str) -> Callable[[str, int], int]:
    return lambda text, at: at - _length(pattern, text[:at][::-1])


def _word_right(text: str, at: int) -> int:
    return at + _length(r"\W*\w*", text[at:])


def _length(pattern: str, text: str) -> int:
    return match.end() if (match := re.match(pattern, text)) else 0


_word_left = _back_over(r"\W*\w*")
_MOVES: dict[str, Callable[[str, int], int]] = {
    **dict.fromkeys(("left", "ctrl+b"), _left),
    **dict.fromkeys(("right", "ctrl+f"), _right),
    **dict.fromkeys(("home", "ctrl+a"), _line_start),
    **dict.fromkeys(("end", "ctrl+e"), _line_end),
    **dict.fromkeys(("alt+b", "alt+left", "ctrl+left"), _word_left),
    **dict.fromkeys(("alt+f", "alt+right", "ctrl+right"), _word_right),
}
_DELETES = {
    **dict.fromkeys(("backspace", "shift+backspace", "ctrl+h"), _left),
    **dict.fromkeys(("delete", "ctrl+d"), _right),
}
_KILLS: dict[str, Callable[[str, int], int]] = {
    "ctrl+u": lambda text, at: min(_line_start(text, at), _left(text, at)),
    "ctrl+k": lambda text, at: max(_line_end(text, at), _right(text, at)),
    "ctrl+w": _back_over(r"\s*\S*"),
    **dict.fromkeys(("alt+backspace", "ctrl+backspace"), _word_left),
    **dict.fromkeys(("alt+d", "ctrl+delete"), _word_right),
}
