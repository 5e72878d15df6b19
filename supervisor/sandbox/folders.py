"""The sandbox's own directories: a session's /tmp, and a project's package caches."""

import contextlib
import hashlib
import os
import shutil
import time
from pathlib import Path

_KEEP_TMP_S = 7 * 86_400


def project_name(workspace: Path) -> str:
    """For what bosun keeps of a project in its home."""
    return hashlib.sha256(os.fsencode(workspace)).hexdigest()[:16]


class SandboxDirs:
    def __init__(self, home: Path, workspace: Path, session: Path) -> None:
        self.cache = str(home / "caches" / project_name(workspace))
        self.tmp = str(home / "tmp" / session.name)
        self.browser = f"{self.tmp}-browser"
        self.spool = str(session / "spool")
        self.pointers = str(session / "pointers")
        self.config_copies = str(home / "caches" / "config")
        self.empty_file = str(home / "tmp" / "empty")

    def create(self) -> None:
        for folder in (self.tmp, self.spool, self.cache, f"{self.cache}/cargo"):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        os.utime(self.tmp)
        Path(self.empty_file).touch()

    def tidy(self) -> None:
        """A session's /tmp waits a week for a resume."""
        with contextlib.suppress(OSError):
            os.rmdir(self.tmp)
        with contextlib.suppress(OSError):
            for entry in os.scandir(os.path.dirname(self.tmp)):
                if (
                    entry.is_dir()
                    and entry.path != self.tmp
                    and entry.stat().st_mtime < time.time() - _KEEP_TMP_S
                ):
                    shutil.rmtree(entry.path, ignore_errors=True)
