"""Scratch files: what a path in /tmp means to the file tools."""

import os
from collections.abc import Callable
from pathlib import Path

import msgspec

TMP = Path("/tmp")
TMP_VARIABLES = ("$TMPDIR", "${TMPDIR}")


class Scratch(msgspec.Struct, frozen=True):
    """The session's /tmp."""

    folder: Path  # Where it is on the machine.
    is_mounted: bool  # Workers find it at /tmp. Otherwise they go to the folder, as commands do by TMPDIR.
    from_the_machine: Callable[[], list[Path]]  # What the sandbox shows or hides at its own path.

    @property
    def top(self) -> Path:
        """Where workers find it."""
        return TMP if self.is_mounted else self.folder

    def place_of(self, path: Path) -> Path | None:
        """Where workers find an absolute path without `..`, if it is a scratch path."""
        for top in (self.folder, TMP):
            if path.is_relative_to(top):
                relative = path.relative_to(top)
                is_taken = top == TMP and relative.parts and self._is_the_machines(TMP / relative.parts[0])
                return None if is_taken else self.top / relative
        return None

    def has(self, place: Path) -> bool:
        return os.path.lexists(self.folder / place.relative_to(self.top))

    def _is_the_machines(self, entry: Path) -> bool:
        """As the folder around a project is: a file beside the project is not meant as scratch."""
        return any(path.is_relative_to(entry) for path in self.from_the_machine())
