"""The journal: a session on disk, as append-only JSON Lines. Only the lock's holder writes to it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec

from ...protocol.interaction import Cleared
from ...protocol.system.atomic import remove_drafts, try_lock
from ...protocol.system.disk_reserve import disk_reserve
from ..errors import UserError
from ..secrets.redaction import Redactor
from .branches import current_branch
from .entries import Entry, Rewound, Spent
from .history import History
from .reader import JOURNAL_NAME, SavedSession, parse_journal, require_known_format
from .summary import save_summary, summarise


class SessionInUseError(UserError):
    def __init__(self, folder: Path, pid: str) -> None:
        super().__init__(
            f"Session {folder.name} is open in another bosun (pid {pid}). "
            f"`bosun attach {folder.name}` joins it there. Or close that one, or start a new session."
        )
        self.pid = pid


class Journal:
    def __init__(self, folder: Path, file: BinaryIO, redactor: Redactor) -> None:
        self.folder, self.spool = folder, folder / "spool"
        self._file, self._redactor = file, redactor
        self._payer: Journal | None = None
        file.seek(0)
        content = file.read()
        saved = parse_journal(content, folder.name)
        self.header, self.entries, self.damaged_lines = saved.header, saved.entries, saved.damaged_lines
        self._size = saved.size
        self.history = History()
        for entry in self.entries:
            self.history.account(entry)
        self.history.follow(self.branch)
        if self._size < len(content):
            file.truncate(self._size)  # A torn last line: its effect had not begun.
        if not self._size:
            file.write(header := msgspec.json.encode(self.header) + b"\n")
            self._size = len(header)

    @property
    def branch(self) -> list[Entry]:
        """The entries, less those that were rewound."""
        return current_branch(self.entries)

    @property
    def saved(self) -> SavedSession:
        return SavedSession(self.header, self.entries, self.damaged_lines, self._size)

    def append(self, entry: Entry) -> None:
        """Does not yield, so it works in a cancelled scope. Once it returns, `kill -9` loses nothing."""
        entry = self._redactor.value(entry)
        line = msgspec.json.encode(entry) + b"\n"
        disk_reserve.release_if_full()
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
        charged = len(self.history.charges)
        self.history.apply(entry)
        if isinstance(entry, Rewound):
            self.history.follow(self.branch)
        if self._payer:
            for charge in self.history.charges[charged:]:
                self._payer.append(Spent(charge.usage, charge.model))

    def belong_to(self, parent: "Journal") -> None:
        """For a subagent's: its parent pays for its requests, and can read what it has spooled."""
        self._payer, self.spool = parent, parent.spool

    def since_clearing(self) -> list[Entry]:
        """The present conversation, whole, whatever has been compacted."""
        line = self.branch
        cleared = (index for index, entry in enumerate(line, 1) if isinstance(entry, Cleared))
        return line[max(cleared, default=0) :]

    def new_spool_path(self) -> Path:
        return self.spool / f"{os.urandom(4).hex()}.txt"

    def sync(self) -> None:
        """Against a power cut. Too slow for every entry."""
        with contextlib.suppress(OSError):
            os.fsync(self._file.fileno())


@contextlib.contextmanager
def open_journal(folder: Path, redactor: Redactor) -> Iterator[Journal]:
    require_known_format(folder)  # Before anything in the folder is written.
    with lock_session(folder), (folder / JOURNAL_NAME).open("a+b", buffering=0) as file:
        remove_drafts(folder)
        journal = Journal(folder, file, redactor)
        try:
            yield journal
        finally:
            save_summary(folder, summarise(journal.saved))


@contextlib.contextmanager
def lock_session(folder: Path) -> Iterator[None]:
    """The kernel drops the lock when its holder dies, so it is never stale."""
    with (folder / "lock").open("a+") as lock:
        if not try_lock(lock):
            lock.seek(0)
            raise SessionInUseError(folder, lock.read().strip())
        with contextlib.suppress(OSError):  # On a full disk, a session can still be removed.
            lock.truncate(0)
            os.write(lock.fileno(), f"{os.getpid()}\n".encode())
        yield
