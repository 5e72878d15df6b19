import os
from typing import Annotated

import msgspec

from ...protocol.jobs import Change, Replace, Replacement, Write
from ..errors import InvalidCallError
from ..workspace import Paths
from .base import Call
from .changing import ChangingTool
from .seen import seen_of


class WriteFile(ChangingTool, frozen=True):
    """Create a file, with its folders, or replace one that you read in full. For a part, use edit_file."""

    path: str
    content: str

    def changes(self, paths: Paths) -> list[Change]:
        if self.path.endswith("/"):
            raise InvalidCallError(f"{self.path} names a folder. Add a file's name, or use create_dir.")
        return [Write(os.fsencode(paths.target(self.path)), self.content)]

    def guarded(self, call: Call) -> list[Change]:
        path = call.paths.target(self.path)
        return [Write(os.fsencode(path), self.content, seen_of(call.session.journal.history, path))]


class EditFile(ChangingTool, frozen=True):
    """Replace old_string with new_string in a file. Copy old_string from the file without line numbers,
    with enough context to occur once, or set replace_all."""

    path: str
    old_string: str
    new_string: str
    replace_all: bool = False
    encoding: str | None = None

    def changes(self, paths: Paths) -> list[Change]:
        replacement = Replacement(self.old_string, self.new_string, self.replace_all)
        return [Replace(os.fsencode(paths.target(self.path)), (replacement,), self.encoding or None)]


class Edit(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    old_string: str
    new_string: str
    replace_all: bool = False


class MultiEdit(ChangingTool, frozen=True):
    """Make several edits to one file, in order, as edit_file does. If one fails, none is made."""

    path: str
    edits: Annotated[list[Edit], msgspec.Meta(min_length=1)]
    encoding: str | None = None

    def changes(self, paths: Paths) -> list[Change]:
        replacements = (
            Replacement(edit.old_string, edit.new_string, edit.replace_all) for edit in self.edits
        )
        return [Replace(os.fsencode(paths.target(self.path)), tuple(replacements), self.encoding or None)]
