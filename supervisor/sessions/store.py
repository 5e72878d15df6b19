"""The folder of all sessions."""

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
from .journal import exclusively
from .reading import JOURNAL_NAME
from .summary import Summary, summary_of

_MIN_PART_CHARS = 4


class Listed(msgspec.Struct, frozen=True):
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

    def create(self, workspace: Path, entries: Sequence[Entry] = ()) -> Path:
        folder = self.folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
        try:
            for level in (self._home, self.folder, folder):
                level.mkdir(mode=0o700, parents=True, exist_ok=True)
            begin_journal(folder, workspace, entries)
        except OSError as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise UserError(f"Cannot save a session in {self.folder}: {error.strerror}.") from None
        return folder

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
        """Not one that was only named, or only ran the user's own commands."""
        cwd = valid_text(str(workspace))
        ours = (one for one in self.newest_first() if one.summary.cwd == cwd)
        return next((self.folder / o.id for o in ours if o.summary.messages or o.summary.first_prompt), None)

    def seen_from(self, workspace: Path) -> list[Listed]:
        """Those of this folder first."""
        cwd = valid_text(str(workspace))
        return sorted(self.newest_first(), key=lambda one: one.summary.cwd != cwd)

    def newest_first(self) -> Iterator[Listed]:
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
                    yield Listed(name, changed_at, summary)

    def remove(self, folder: Path) -> None:
        with exclusively(folder):
            (folder / JOURNAL_NAME).unlink()  # First, so that a kill leaves no half of a session.
            shutil.rmtree(folder)
        shutil.rmtree(self._home / "tmp" / folder.name, ignore_errors=True)
