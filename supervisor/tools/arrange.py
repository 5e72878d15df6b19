import os

import msgspec

from ...protocol.jobs import Change, MakeFolder, Move, Remove
from ..workspace import Paths
from .changing import ChangingTool


class MovePath(ChangingTool, frozen=True):
    """Move or rename a file or folder. Never overwrites."""

    source: str = msgspec.field(name="from")
    to: str

    def subject(self) -> str:
        return f"{self.source} → {self.to}"

    def changes(self, paths: Paths) -> list[Change]:
        return [Move(os.fsencode(paths.entry(self.source)), os.fsencode(paths.entry(self.to)))]


class RemovePath(ChangingTool, frozen=True):
    """Delete a file, a link, or a folder with all that is in it."""

    path: str

    def changes(self, paths: Paths) -> list[Change]:
        return [Remove(os.fsencode(paths.entry(self.path)))]


class CreateDir(ChangingTool, frozen=True):
    """Create a folder, with its parents."""

    path: str

    def changes(self, paths: Paths) -> list[Change]:
        return [MakeFolder(os.fsencode(paths.target(self.path)))]
