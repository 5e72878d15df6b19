"""The folder of all sessions."""

import contextlib
import os
import time
from pathlib import Path

import msgspec

from ...protocol.text import valid_text
from .entries import FORMAT_VERSION, Header
from .journal import JOURNAL_NAME, read_header


class SessionStore:
    def __init__(self, home: Path) -> None:
        self._home = home
        self.folder = home / "sessions"

    def create(self, workspace: Path) -> Path:
        header = Header(
            version=FORMAT_VERSION,
            id=f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}",
            cwd=valid_text(str(workspace)),
            at=time.time(),
        )
        folder = self.folder / header.id
        for level in (self._home, self.folder, folder):
            level.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A session is found by its header, so one that is killed before this write was never there.
        (folder / JOURNAL_NAME).write_bytes(msgspec.json.encode(header) + b"\n")
        return folder

    def find(self, session_id: str) -> Path | None:
        folder = self.folder / session_id
        return folder if folder.parent == self.folder and (folder / JOURNAL_NAME).is_file() else None

    def latest_in(self, workspace: Path) -> Path | None:
        cwd = valid_text(str(workspace))
        for folder in self.newest_first():
            if (header := read_header(folder)) and header.cwd == cwd:
                return folder
        return None

    def newest_first(self) -> list[Path]:
        saved: list[tuple[int, Path]] = []
        for path in self.folder.glob(f"*/{JOURNAL_NAME}"):
            with contextlib.suppress(OSError):
                saved.append((path.stat().st_mtime_ns, path.parent))
        return [folder for _, folder in sorted(saved, reverse=True)]
