"""A position in a text."""

from collections.abc import Container

from .limits import UnreadableError


class Cursor:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def peek(self, count: int = 1) -> str:
        return self.text[self.at : self.at + count]

    def take(self, count: int = 1) -> str:
        taken = self.peek(count)
        self.at += len(taken)
        return taken

    def accept(self, expected: str) -> bool:
        found = self.text.startswith(expected, self.at)
        if found:
            self.at += len(expected)
        return found

    def take_while(self, characters: Container[str]) -> str:
        start = self.at
        while self.at < len(self.text) and self.text[self.at] in characters:
            self.at += 1
        return self.text[start : self.at]

    def take_until(self, characters: Container[str]) -> str:
        start = self.at
        while self.at < len(self.text) and self.text[self.at] not in characters:
            self.at += 1
        return self.text[start : self.at]

    def take_line(self) -> str:
        """Up to the line break, which stays."""
        end = self.text.find("\n", self.at)
        return self.take((len(self.text) if end < 0 else end) - self.at)

    def take_quoted(self, quote: str, escapes: bool = False) -> str:
        """What comes before the closing quote, which is passed over."""
        start = self.at
        while True:
            self.take_until(quote + "\\" if escapes else quote)
            if self.accept(quote):
                return self.text[start : self.at - 1]
            if not self.take(2):
                raise UnreadableError(f"a {quote} is not closed")

    def skip_blanks(self) -> None:
        self.take_while(" \t")
        while self.accept("\\\n"):
            self.take_while(" \t")
