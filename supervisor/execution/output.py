"""A command's output in bounded memory: its head and tail for the model, and a spool file for the rest."""

import codecs
import contextlib
from pathlib import Path

from ..secrets.redaction import Redactor

MAX_SPOOL_BYTES = 16 * 2**20
_MARKER_ROOM_BYTES = 700
_LIVE_TAIL_BYTES = 2000


class Capture:
    """Whatever bytes come in, valid and redacted text goes out, to the spool as well."""

    def __init__(self, max_bytes: int, spool: Path, redactor: Redactor) -> None:
        self.spool = spool
        self.size = 0
        self._max_bytes = max_bytes
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._redacted = redactor.stream()
        self._head = self._tail = b""
        self._lines = 0
        self._spooled: int | None = None  # How much the spool holds, once there is one.
        self._spool_is_full = False

    def feed(self, data: bytes, *, final: bool = False) -> None:
        clean = self._redacted.feed(self._decoder.decode(data, final), final=final).encode()
        if self.size + len(clean) > self._max_bytes:
            self.start_spool()
        if self._spooled is not None:
            self._append_to_spool(clean)
        self._head += clean[: self._max_bytes - len(self._head)]
        self._tail = (self._tail + clean)[-self._max_bytes :]
        self._lines += clean.count(b"\n")
        self.size += len(clean)

    def start_spool(self) -> None:
        if self._spooled is None:
            self._spooled = 0
            self._append_to_spool(self._head)

    def live_tail(self) -> str:
        return self._tail[-_LIVE_TAIL_BYTES:].decode(errors="ignore")

    def since(self, size: int) -> str:
        """What has come since it had this size."""
        count = self.size - size
        if count <= self._max_bytes:
            return self._tail[len(self._tail) - count :].decode(errors="ignore")
        cut = f"[... {count - self._max_bytes // 2:,} bytes cut. They are in {self.spool} ...]"
        return f"{cut}\n{self._tail[-self._max_bytes // 2 :].decode(errors='ignore')}"

    def text(self) -> str:
        if self.size <= self._max_bytes:
            return self._head.decode()
        half = max(self._max_bytes - _MARKER_ROOM_BYTES, 2) // 2
        head, tail = self._head[:half], self._tail[-half:]
        # Cut between lines, unless they are so long that little would be left.
        if (end := head.rfind(b"\n")) > half // 2:
            head = head[: end + 1]
        if 0 <= (start := tail.find(b"\n")) < half // 2:
            tail = tail[start + 1 :]
        first, last = head.count(b"\n") + 1, self._lines - tail.count(b"\n")
        cut = f"{self.size - len(head) - len(tail):,} bytes cut, lines {first} to {max(first, last)}"
        marker = f"[... {cut}. {self._how_to_read_on(first)} ...]"
        return "\n".join(
            [head.decode(errors="ignore").removesuffix("\n"), marker, tail.decode(errors="ignore")]
        )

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
