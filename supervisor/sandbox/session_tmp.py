"""A session's /tmp. It is kept for a week after the session has closed, for a resume."""

import contextlib
import os
import shutil
import time
from pathlib import Path

from ...protocol.system.atomic import draft_beside, try_lock

_KEEP_S = 7 * 86_400
_BROWSER = "-browser"


class SessionTmp:
    def __init__(self, home: Path, session: Path) -> None:
        self._all, self._sessions = home / "tmp", home / "sessions"
        self.path = str(self._all / session.name)
        self.browser = self.path + _BROWSER
        self.empty_file = str(self._all / "empty")

    def ensure(self) -> int:
        """Makes what is missing. Gives the folder's inode: a sandbox keeps the one that it began with."""
        with contextlib.suppress(OSError):  # The sandbox that then cannot start says why.
            if not (os.path.isdir(self.path) and os.path.exists(self.empty_file)):
                os.makedirs(self.path, mode=0o700, exist_ok=True)
                Path(self.empty_file).touch()
            return os.stat(self.path).st_ino
        return 0

    def tidy(self) -> None:
        """When the session closes."""
        with contextlib.suppress(OSError):
            os.utime(self.path)
            os.rmdir(self.path)
        with contextlib.suppress(OSError):
            for folder in list(self._all.iterdir()):
                with contextlib.suppress(OSError):
                    if folder.is_dir() and folder.stat().st_mtime < time.time() - _KEEP_S:
                        self._remove_unless_open(folder)

    def _remove_unless_open(self, folder: Path) -> None:
        """An open session holds its lock. It is taken here only for a rename, so a resume is not held up."""
        lock = self._sessions / folder.name.removesuffix(_BROWSER) / "lock"
        with lock.open("rb") if lock.exists() else contextlib.nullcontext() as file:
            if file and not try_lock(file):
                return
            folder.rename(doomed := draft_beside(str(folder)))
        shutil.rmtree(doomed, ignore_errors=True)
