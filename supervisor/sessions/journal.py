"""A session on disk: JSON Lines that are only ever appended to, by the one process that holds the lock."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec

from ...protocol.interaction import Cleared
from ..errors import UsageError, UserError
from ..redaction import Redactor
from .entries import FORMAT_VERSION, Entry, Header
from .history import History

JOURNAL_NAME = "journal.jsonl"

_entry_decoder = msgspec.json.Decoder(Entry)


class Journal:
    def __init__(self, folder: Path, file: BinaryIO, redactor: Redactor) -> None:
        self.folder, self.spool = folder, folder / "spool"
        self._file, self._redactor = file, redactor
        file.seek(0)
        content = file.read()
        self._size = content.rfind(b"\n") + 1
        first, _, rest = content[: self._size].partition(b"\n")
        self.header = _checked_header(first, folder)
        self.entries, self.damaged_lines = _parse(rest)
        self.history = History()
        for entry in self.entries:
            self.history.apply(entry)
        if self._size < len(content):
            file.truncate(self._size)  # A torn last line: its effect had not begun.

    def append(self, entry: Entry) -> None:
        """Does not yield, so it works in a cancelled scope. Once it returns, `kill -9` loses nothing."""
        entry = self._redactor.value(entry)
        line = msgspec.json.encode(entry) + b"\n"
        try:
            written = 0
            while written < len(line):
                written += self._file.write(line[written:])
        except OSError as error:
            with contextlib.suppress(OSError):
                self._file.truncate(self._size)
            raise UserError(
                f"Cannot save the session in {self.folder}: {error.strerror}. "
                "Free some space, then go on with `bosun continue`."
            ) from None
        self._size += len(line)
        self.entries.append(entry)
        self.history.apply(entry)

    def since_clearing(self) -> list[Entry]:
        """The present conversation, whole, whatever has been compacted."""
        cleared = (index for index, entry in enumerate(self.entries, 1) if isinstance(entry, Cleared))
        return self.entries[max(cleared, default=0) :]

    def new_spool_path(self) -> Path:
        return self.spool / f"{os.urandom(4).hex()}.txt"

    def sync(self) -> None:
        """Against a power cut. Too slow for every entry."""
        with contextlib.suppress(OSError):
            os.fsync(self._file.fileno())


@contextlib.contextmanager
def open_journal(folder: Path, redactor: Redactor) -> Iterator[Journal]:
    with exclusively(folder), (folder / JOURNAL_NAME).open("a+b", buffering=0) as file:
        yield Journal(folder, file, redactor)


@contextlib.contextmanager
def exclusively(folder: Path) -> Iterator[None]:
    """The kernel drops the lock when its holder dies, so it is never stale."""
    with (folder / "lock").open("a+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.seek(0)
            raise UserError(
                f"Session {folder.name} is open in another bosun (pid {lock.read().strip()}). "
                "Close that one, or start a new session."
            ) from None
        lock.truncate(0)
        print(os.getpid(), file=lock, flush=True)
        yield


def read_header(folder: Path) -> Header | None:
    try:
        with (folder / JOURNAL_NAME).open("rb") as file:
            return msgspec.json.decode(file.readline(), type=Header)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None


def _checked_header(line: bytes, folder: Path) -> Header:
    try:
        header = msgspec.json.decode(line, type=Header)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise UserError(
            f"The first line of {folder / JOURNAL_NAME} is damaged. Start a new session."
        ) from None
    if header.version > FORMAT_VERSION:
        raise UsageError(f"Session {header.id} was saved by a newer bosun. Update bosun to open it.")
    return header


def _parse(lines: bytes) -> tuple[list[Entry], list[int]]:
    entries: list[Entry] = []
    damaged: list[int] = []
    for number, line in enumerate(lines.splitlines(), start=2):
        try:
            entries.append(_entry_decoder.decode(line))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            damaged.append(number)
    return entries, damaged
