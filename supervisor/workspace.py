"""The folders that a session works in, and how the model's paths are read."""

import os
from pathlib import Path

import msgspec

from ..protocol.text import valid_text
from .errors import InvalidCallError

MAX_PATH_CHARS = 4096


class Workspace(msgspec.Struct, frozen=True):
    root: Path
    added: tuple[Path, ...] = ()

    @property
    def folders(self) -> tuple[Path, ...]:
        return (self.root, *self.added)

    def holds(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in self.folders)

    def show(self, path: Path) -> str:
        return valid_text(str(path.relative_to(self.root) if path.is_relative_to(self.root) else path))


class Paths:
    """One call's paths. Each is resolved once, so the worker gets exactly what the gate judged."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._resolved: dict[Path, Path] = {}
        self._links: dict[Path, None] = {}

    @property
    def names(self) -> tuple[Path, ...]:
        """The paths so far that were written otherwise than they resolve."""
        return tuple(self._links)

    def target(self, name: str) -> Path:
        """Where the name leads, through all links."""
        written = self.as_written(name)
        return self._noting(written, self._resolve(written))

    def entry(self, name: str) -> Path:
        """The name itself, for moving or removing a link and not what it points at."""
        path = self.as_written(name)
        return self._noting(
            path, self._resolve(path) if path.name == ".." else self._resolve(path.parent) / path.name
        )

    def as_written(self, name: str) -> Path:
        if "\0" in name or len(name) > MAX_PATH_CHARS:
            raise InvalidCallError(f"{name[:80]!r} is not a possible path.")
        return self.workspace.root / os.path.expanduser(name)

    def _noting(self, written: Path, resolved: Path) -> Path:
        if (plain := Path(os.path.normpath(written))) != resolved:
            self._links[plain] = None
        return resolved

    def _resolve(self, path: Path) -> Path:
        if path not in self._resolved:
            self._resolved[path] = Path(os.path.realpath(path))
        return self._resolved[path]
