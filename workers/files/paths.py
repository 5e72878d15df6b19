"""Decoding a job's paths, and showing them relative to the workspace."""

import os
from pathlib import Path

from ..runtime import JobError


def to_path(raw: bytes) -> Path:
    if b"\0" in raw:
        raise JobError("A path cannot contain a NUL character. Check the path.")
    return Path(os.fsdecode(raw))


def is_notebook(path: str | Path) -> bool:
    return str(path).lower().endswith(".ipynb")


def name_as_text(name: str | Path) -> str:
    """A file name as valid Unicode on one line."""
    return os.fsencode(name).decode(errors="replace").replace("\n", "\\n")


class Workspace:
    def __init__(self, root: bytes) -> None:
        self.root = to_path(root)

    def show(self, path: str | Path) -> str:
        path = Path(path)
        return name_as_text(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def require_resolved(self, path: Path) -> None:
        """Refuse a path that leads elsewhere: the gate judged this name, and not the target.

        Either a link has appeared since, or the sandbox shows other files than the supervisor sees.
        """
        target = Path(os.path.realpath(path))
        if target != path:
            raise JobError(
                f"{self.show(path)} leads through a link to {self.show(target)}. "
                "Use that path if it is the one you mean."
            )
