"""The sandbox's own directories: a session's /tmp, and a project's package caches."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from ..storage.folder_identity import project_name
from ..storage.locks import hold
from .session_tmp import SessionTmp


def hold_project(home: Path, workspace: Path) -> AbstractContextManager[None]:
    """Keep its checkpoints and package caches from being pruned."""
    name = project_name(workspace)
    return hold(home, name, (home / "checkpoints" / name, home / "caches" / name), workspace)


class SandboxDirs:
    def __init__(self, home: Path, workspace: Path, session: Path) -> None:
        self.project = project_name(workspace)
        self.cache = str(home / "caches" / self.project)
        self.pnpm_store = f"{self.cache}-pnpm"  # In the cache, a command could swap it for a link.
        self.brokers = str(session / "brokers")
        self.session_tmp = tmp = SessionTmp(home, session)
        self.tmp, self.browser, self.empty_file, self.tidy = tmp.path, tmp.browser, tmp.empty_file, tmp.tidy
        self.spool = str(session / "spool")
        self.pointers = str(session / "pointers")
        self.config_copies = str(home / "caches" / "config")

    def create(self) -> None:
        for folder in (self.spool, self.cache, f"{self.cache}/cargo"):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        self.session_tmp.ensure()
