"""A session's /tmp. It is kept for a week after the session has closed, for a resume."""

import contextlib
import os
from pathlib import Path


class SessionTmp:
    def __init__(self, home: Path, session: Path) -> None:
        self._all = home / "tmp"
        self.path = str(self._all / session.name)
        self.browser = self.path + "-browser"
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
