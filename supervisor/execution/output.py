"""A command's output in bounded memory: its head and tail for the model, and a spool file for the rest."""

import codecs
import contextlib
from pathlib import Path

from ...protocol.jobs import BURST_TAIL_BYTES
from ..secrets.redaction import Redactor
from .error_lines import ErrorLines
from .screen import Screen, StyleFilter

MAX_SPOOL_BYTES = 16 * 2**20
_MARKER_ROOM_BYTES = 700
_LIVE_TAIL_BYTES = 2000
_UNSURE_BYTES = BURST_TAIL_BYTES // 4  # After a gap, these may be the rest of a secret that began in it.


class Capture:
    """Whatever bytes come in, valid and redacted text goes out, to the spool as well."""

    def __init__(self, max_bytes: int, spool: Path, redactor: Redactor) -> None:
        self.spool = spool
        self.size = 0
        self._max_bytes, self._room = max_bytes, max(max_bytes - _MARKER_ROOM_BYTES, 4)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._redacted = redactor.stream()
        self._head = self._tail = b""
        self._lines = self._taken = self._taken_lines = 0
        self._spooled: int | None = None  # How much the spool holds, once there is one.
        self._spool_is_full = self._has_gap = False
        self._errors = ErrorLines()

    def feed(self, data: bytes, *, final: bool = False) -> None:
        self._store(self._redacted.feed(self._decoder.decode(data, final), final=final))

    def _store(self, text: str) -> None:
        clean = text.encode()
        if self.size + len(clean) > self._max_bytes:
            self.start_spool()
        if not self._has_gap:
            self._head += clean[: self._max_bytes - len(self._head)]
        if not self._has_gap and self.size < MAX_SPOOL_BYTES:
            self._errors.scan(clean, self._lines + 1)
        if self._spooled is not None:
            self._append_to_spool(clean)
        self._tail = (self._tail + clean)[-self._max_bytes :]
        self._lines += clean.count(b"\n")
        self.size += len(clean)

    def _skip(self, size: int) -> None:
        """The head, the spool and the line numbers all end here."""
        self.start_spool()
        self._has_gap = self._spool_is_full = True
        self._tail = b""
        self.size += size

    def start_spool(self) -> None:
        if self._spooled is None:
            self._spooled = 0
            self._append_to_spool(self._head)

    def live_tail(self) -> str:
        return self._tail[-_LIVE_TAIL_BYTES:].decode(errors="ignore")

    def take_new(self) -> str:
        """What has come since the last call."""
        count, first = self.size - self._taken, self._taken_lines + 1
        self._taken, self._taken_lines = self.size, self._lines
        if count == self.size:
            return self.text()
        if count <= len(self._tail):
            return self._tail[len(self._tail) - count :].decode(errors="ignore")
        _, tail, _, last = self._ends(self._room // 2)
        return f"{self._marker(count - len(tail), first, last)}\n{tail.decode(errors='ignore')}"

    def text(self) -> str:
        if self.size == len(self._head):
            return self._head.decode()
        head, tail, first, last = self._ends(self._room * 3 // 8)
        if not self._errors.between(first, last, self._room // 4):
            head, tail, first, last = self._ends(self._room // 2)
        marker = self._marker(self.size - len(head) - len(tail), first, last)
        return "\n".join(
            [head.decode(errors="ignore").removesuffix("\n"), marker, tail.decode(errors="ignore")]
        )

    def _marker(self, size: int, first: int, last: int) -> str:
        errors = self._errors.between(first, last, self._room // 4)
        found = f". Errors among them, by line:\n{errors}\n" if errors else " "
        cut = f"{size:,} bytes cut" + ("" if self._has_gap else f", lines {first} to {max(first, last)}")
        return f"[... {cut}. {self._how_to_read_on(first)}{found}...]"

    def _ends(self, size: int) -> tuple[bytes, bytes, int, int]:
        """The head and the tail, and the numbers of the first and last lines between them."""
        head, tail = self._head[:size], self._tail[-size:]
        # Cut between lines, unless they are so long that little would be left.
        if (end := head.rfind(b"\n")) > size // 2:
            head = head[: end + 1]
        if 0 <= (start := tail.find(b"\n")) < len(tail) // 2:
            tail = tail[start + 1 :]
        return head, tail, head.count(b"\n") + 1, self._lines - tail.count(b"\n")

    def whole(self) -> str:
        """As far as it has been kept."""
        with contextlib.suppress(OSError):
            if self._spooled:
                rest = self._tail if self._spool_is_full else b""
                return (self.spool.read_bytes() + rest).decode(errors="replace")
        return self.text()

    def _how_to_read_on(self, line: int) -> str:
        if not self._spooled:
            return "They could not be saved; run the command again with less output"
        extent = f"first {self._spooled:,} bytes are" if self._spool_is_full else "whole output is"
        return f"The {extent} in {self.spool}: use grep_files, or read_file with start_line={line}"

    def _append_to_spool(self, data: bytes) -> None:
        assert self._spooled is not None
        if self._spool_is_full:
            return
        kept = data[: MAX_SPOOL_BYTES - self._spooled]
        self._spool_is_full = True
        with contextlib.suppress(OSError):  # A full disk costs the spool, not the command.
            self.spool.parent.mkdir(parents=True, exist_ok=True)
            with self.spool.open("ab") as file:
                file.write(kept)
            self._spooled += len(kept)
            self._spool_is_full = len(kept) < len(data)


class TerminalCapture(Capture):
    """A command's output, as a person would have seen it."""

    def __init__(self, max_bytes: int, spool: Path, redactor: Redactor) -> None:
        super().__init__(max_bytes, spool, redactor)
        self.received = 0  # Unlike the size, it grows with each frame of a progress bar.
        self._styles, self._screen = StyleFilter(), Screen()

    def feed(self, data: bytes, *, final: bool = False, skipped: int = 0) -> None:
        """So many bytes were skipped just before these."""
        self.received += skipped + len(data)
        if skipped:
            self._store(self._screen.flush())
            unsure, data = data[:_UNSURE_BYTES], data[_UNSURE_BYTES:]
            self._cleaned(unsure, final=False)
            self._skip(skipped + len(unsure))
        scrolled = self._screen.feed(self._cleaned(data, final=final))
        self._store(scrolled + self._screen.flush() if final else scrolled)

    def _cleaned(self, data: bytes, *, final: bool) -> str:
        text = self._styles.feed(self._decoder.decode(data, final), final=final)
        return self._redacted.feed(text, final=final)

    def live_tail(self) -> str:
        return (super().live_tail() + self._screen.held)[-_LIVE_TAIL_BYTES:]

    def peek_new(self) -> str:
        """The end of what `take_new` would give."""
        count = min(self.size - self._taken, len(self._tail))
        return self._tail[len(self._tail) - count :].decode(errors="ignore") + self._screen.held

    def take_new(self) -> str:
        self._store(self._screen.flush())
        return super().take_new()

    def text(self) -> str:
        self._store(self._screen.flush())
        return super().text()

    def whole(self) -> str:
        self._store(self._screen.flush())
        return super().whole()
