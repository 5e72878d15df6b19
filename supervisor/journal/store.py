"""The session store: creates, forks, finds, lists and removes saved sessions."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from ...protocol.text import listed, valid_text
from ..errors import UsageError, UserError
from .entries import FORMAT_VERSION, Entry, Header
from .journal import Journal, lock_session
from .reader import JOURNAL_NAME
from .summary import Summary, summary_of

_MIN_PART_CHARS = 4
_FORKED_FOLDERS = ("spool", "pictures", "helpers")


class ListedSession(msgspec.Struct, frozen=True):
    id: str
    changed_at: float
    summary: Summary


def begin_journal(folder: Path, workspace: Path, entries: Sequence[Entry] = ()) -> None:
    header = Header(FORMAT_VERSION, folder.name, valid_text(str(workspace)), time.time())
    (folder / JOURNAL_NAME).write_bytes(msgspec.json.Encoder().encode_lines([header, *entries]))


class SessionStore:
    def __init__(self, home: Path) -> None:
        self._home = home
        self.folder = home / "sessions"

    def create(self, workspace: Path) -> Path:
        with self._new_folder() as folder:
            begin_journal(folder, workspace)
        return folder

    def fork(self, original: Journal, workspace: Path, entries: list[Entry]) -> Path:
        """With its own copy of every file that the entries name, since the original may be deleted."""
        with self._new_folder() as folder:
            for source in (original.folder / name for name in _FORKED_FOLDERS):
                if source.is_dir():
                    shutil.copytree(source, folder / source.name, symlinks=True)
            old, new = (f"{one.name}/{original.spool.name}".encode() for one in (original.folder, folder))
            if old in (encoded := msgspec.json.encode(entries)):
                entries = msgspec.json.decode(encoded.replace(old, new), type=list[Entry])
                if prefix := original.history.prefix:  # Earlier messages have changed.
                    entries.append(msgspec.structs.replace(prefix, reason="fork"))
            begin_journal(folder, workspace, entries)  # Last, so that a kill leaves no half of a session.
        return folder

    @contextlib.contextmanager
    def _new_folder(self) -> Iterator[Path]:
        folder = self.folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
        try:
            for level in (self._home, self.folder, folder):
                level.mkdir(mode=0o700, parents=True, exist_ok=True)
            yield folder
        except OSError as error:
            shutil.rmtree(folder, ignore_errors=True)
            reason = error.strerror or "its files could not be copied"
            raise UserError(f"Cannot save a session in {self.folder}: {reason}.") from None

    def find(self, name: str) -> Path:
        """By its id, the start or the end of that, or its name."""
        folder = self.folder / name
        if folder.parent == self.folder and os.path.isfile(folder / JOURNAL_NAME):
            return folder
        is_long = len(name) >= _MIN_PART_CHARS
        found = [
            one.id
            for one in self.newest_first()
            if one.summary.name == name or (is_long and (one.id.startswith(name) or one.id.endswith(name)))
        ]
        if not found or not name:
            raise UsageError(f"No session is called {name}. `bosun sessions` lists them.")
        if len(found) > 1:
            raise UsageError(f"{name} could mean {listed(found, 5)}. Give the whole id.")
        return self.folder / found[0]

    def latest_in(self, workspace: Path) -> Path | None:
        cwd = valid_text(str(workspace))
        ours = (one for one in self.newest_first() if one.summary.cwd == cwd)
        return next((self.folder / one.id for one in ours if one.summary.has_conversation), None)

    def orphans(self) -> list[ListedSession]:
        """The latest session of each folder that is gone, newest first."""
        latest: dict[str, ListedSession] = {}
        for one in self.newest_first():
            if one.summary.cwd and one.summary.has_conversation:
                latest.setdefault(one.summary.cwd, one)
        return [one for cwd, one in latest.items() if not os.path.isdir(cwd)]

    def workspace_of(self, folder: Path) -> Path | None:
        """None if it is gone, or not known."""
        cwd = summary_of(str(folder), (folder / JOURNAL_NAME).stat().st_size).cwd
        return Path(cwd).resolve() if os.path.isdir(cwd) else None

    def seen_from(self, workspace: Path) -> list[ListedSession]:
        """Those of this folder first."""
        cwd = valid_text(str(workspace))
        return sorted(self.newest_first(), key=lambda one: one.summary.cwd != cwd)

    def newest_first(self) -> Iterator[ListedSession]:
        """Not those in which nothing was said."""
        journals: list[tuple[float, str, int]] = []
        top = str(self.folder)
        for name in os.listdir(top) if self.folder.is_dir() else ():
            try:
                status = os.stat(f"{top}/{name}/{JOURNAL_NAME}")
            except OSError:
                continue
            journals.append((status.st_mtime, name, status.st_size))
        for changed_at, name, size in sorted(journals, reverse=True):
            with contextlib.suppress(OSError):
                if (summary := summary_of(f"{top}/{name}", size)).is_used:
                    yield ListedSession(name, changed_at, summary)

    def remove(self, folder: Path) -> None:
        with lock_session(folder):
            (folder / JOURNAL_NAME).unlink()  # First, so that a kill leaves no half of a session.
            shutil.rmtree(folder)
        shutil.rmtree(self._home / "tmp" / folder.name, ignore_errors=True)
