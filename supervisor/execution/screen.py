"""A command's output as a terminal would leave it: no colour codes, and the last frame of a progress bar."""

import re

_ESCAPE = (
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_^][^\a\x1b]*(?:\a|\x1b\\)|[()][0-B]|[=>78Mc])"  # CSI, strings, others.
)
_MOVE = r"\x1b\[\d{0,4}[ABEF]|\x1b\[[01]?G|\x1b\[2K|\x1b\[0?J"
_UNFINISHED = r"\x1b(?:\[[0-?]*[ -/]*|[\]P_^][^\a\x1b\n]*\x1b?|[()])?\Z"
_MAX_ESCAPE_CHARS = 2048
_ROWS, _MAX_HELD_CHARS = 50, 2**14  # What a program can still redraw.


class StyleFilter:
    """Drops escape sequences that move no text. Before redaction, since a colour can split a secret."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, chunk: str, *, final: bool = False) -> str:
        text, self._held = self._held + chunk, ""
        if "\x1b" not in text:
            return text
        if not final and (unfinished := re.search(_UNFINISHED, text[-_MAX_ESCAPE_CHARS:])):
            text, self._held = text.removesuffix(unfinished[0]), unfinished[0]
        return re.sub(f"(?!{_MOVE}){_ESCAPE}", "", text.replace("\r\x1b[K", "\r\x1b[2K"))


class Screen:
    """Holds the last lines back, since they may be redrawn. A line that is written over is replaced whole."""

    def __init__(self) -> None:
        self.held = ""
        self._rows_up = 0  # The cursor's distance from the last line.
        self._is_at_start = False

    def feed(self, text: str) -> str:
        """Gives what has scrolled out of reach."""
        if "\r" in text:
            text = text.replace("\r\n", "\n")
        if self._rows_up or self._is_at_start or any(control in text for control in "\r\b\x1b"):
            text = self._drawn(text)
        else:
            text = self.held + text
        lines = text[-_MAX_HELD_CHARS:].rsplit("\n", _ROWS)
        self.held = "\n".join(lines[-_ROWS:])
        return text[: len(text) - len(self.held)]

    def flush(self) -> str:
        text, self.held, self._rows_up = self.held, "", 0
        return text

    def _drawn(self, text: str) -> str:
        lines = self.held.split("\n")
        row = max(len(lines) - 1 - self._rows_up, 0)
        for token in filter(None, re.split(f"({_MOVE}|[\r\b\n])", text)):
            if token == "\b":
                lines[row] = lines[row][:-1]
            elif token in ("\r", "\n") or re.fullmatch(_MOVE, token):
                row = _moved(lines, row, token)
                self._is_at_start = True
            else:
                lines[row] = token if self._is_at_start else lines[row] + token
                self._is_at_start = False
        self._rows_up = len(lines) - 1 - row
        self._is_at_start &= bool(lines[row])
        return "\n".join(lines)


def _moved(lines: list[str], row: int, control: str) -> int:
    """Gives the cursor's new row, and erases or adds lines."""
    count = int(control[2:-1] or 1)
    match control[-1]:
        case "\n":
            lines += [""] * (row + 2 - len(lines))
            return row + 1
        case "A" | "F":
            return max(row - count, 0)
        case "B" | "E":
            return min(row + count, len(lines) - 1)
        case "K":
            lines[row] = ""
        case "J":
            del lines[row + 1 :]
    return row
