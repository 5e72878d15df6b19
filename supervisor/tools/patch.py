import os
from collections.abc import Iterator

from ...protocol.jobs import Change, Move, Patch, Remove, SetMode, Write
from ..errors import InvalidCallError
from ..workspace import Paths
from .changing import ChangingTool
from .patch_format import FilePatch, PatchError, parse_patch


class ApplyPatch(ChangingTool, frozen=True):
    """Change, add, move or delete several files with a unified diff or a `*** Begin Patch` envelope.
    If any part does not apply, nothing is changed."""

    patch: str

    def __post_init__(self) -> None:
        self._files()  # A patch that cannot be read is a bad argument like any other.

    def subject(self) -> str:
        return ", ".join(file.new_path or file.old_path or "" for file in self._files())

    def in_full(self) -> str:
        """A diff does not show modes."""
        modes = (f"mode {file.mode:o} for {file.new_path}" for file in self._files() if file.mode is not None)
        return "; ".join([self.subject(), *modes])

    def changes(self, paths: Paths) -> list[Change]:
        return [change for file in self._files() for change in _changes(file, paths)]

    def _files(self) -> list[FilePatch]:
        try:
            return parse_patch(self.patch)
        except PatchError as error:
            raise InvalidCallError(str(error)) from None


def _changes(file: FilePatch, paths: Paths) -> Iterator[Change]:
    old, new = file.old_path, file.new_path
    if old is None and new:
        yield Write(os.fsencode(paths.target(new)), file.content, must_be_new=True)
        if file.mode is not None and file.mode != 0o644:
            yield SetMode(os.fsencode(paths.target(new)), file.mode)
    elif old and new is None:
        yield Remove(os.fsencode(paths.entry(old)), file.hunks)
    elif old and new:
        if file.hunks:
            yield Patch(os.fsencode(paths.target(old)), file.hunks)
        if file.mode is not None:
            yield SetMode(os.fsencode(paths.target(old)), file.mode)
        if old != new:
            yield Move(os.fsencode(paths.entry(old)), os.fsencode(paths.entry(new)))
