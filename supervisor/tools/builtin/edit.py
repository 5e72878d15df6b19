"""The tools that edit files: write_file, edit_file, multi_edit and apply_patch, and their base class."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from ....protocol.events import Diff
from ....protocol.jobs import (
    Change,
    Changed,
    ChangeFiles,
    FileDiff,
    Move,
    Patch,
    Remove,
    Replace,
    Replacement,
    SetMode,
    Write,
)
from ....protocol.text import valid_text
from ...errors import InvalidCallError, ToolError, reworded
from ...journal.entries import FileSeen
from ...journal.journal import Journal
from ...permissions.types import Effects
from ...secrets.patterns import PLACEHOLDER
from ...secrets.redaction import Redactor
from ...secrets.scanner import read_start
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext
from ..patch_format import FilePatch, PatchError, parse_patch
from ..seen import after_change, seen_of


class ChangingTool(Tool, frozen=True):
    def changes(self, paths: Paths) -> list[Change]:
        raise NotImplementedError

    def guarded(self, call: ToolContext) -> list[Change]:
        """The changes as they are sent, for a tool that adds conditions from what the session knows."""
        return self.changes(call.paths)

    def effects(self, paths: Paths) -> Effects:
        changes = self.changes(paths)
        removes = [change.path for change in changes if isinstance(change, Move | Remove)]
        writes = [c.to if isinstance(c, Move) else c.path for c in changes if not isinstance(c, Remove)]
        effects = Effects(writes=tuple(map(_path, writes)), removes=tuple(map(_path, removes)))
        check_fence(effects, paths)
        return effects

    async def preview(self, call: ToolContext) -> tuple[Diff, ...]:
        changed = await call.ask_file_worker(self._job(call, dry_run=True), Changed)
        return tuple(_as_event(diff, call) for diff in changed.diffs)

    async def run(self, call: ToolContext) -> Result:
        job = self._job(call, dry_run=False)
        if any(map(_writes_placeholder, job.changes)):
            await _check_no_secret_is_lost(call, job)
        remarks = _where_commands_find_scratch(call.paths)
        try:
            changed = await call.ask_file_worker(job, Changed)
        except ToolError as error:
            if remarks:  # The file may be missing because a command put it in the other one.
                raise reworded(error, Result(str(error)).with_remarks(remarks).text) from error
            raise
        journal = call.journal
        for move in (change for change in job.changes if isinstance(change, Move)):
            _carry_what_was_seen(journal, move)  # First, since a diff names the file where it ends up.
        written = {change.path for change in job.changes if isinstance(change, Write)}
        for diff in changed.diffs:
            name = valid_text(os.fsdecode(diff.path))
            if seen := after_change(
                journal.history.seen.get(name), name, diff, is_whole=diff.path in written
            ):
                journal.append(seen)
            await call.conversation.publish(_as_event(diff, call))
        return Result(changed.summary).with_remarks(remarks)

    def _job(self, call: ToolContext, *, dry_run: bool) -> ChangeFiles:
        return ChangeFiles(tuple(self.guarded(call)), dry_run, workspace=call.workspace_root)


def _where_commands_find_scratch(paths: Paths) -> list[str]:
    if not (paths.scratch and paths.in_scratch) or paths.scratch.is_mounted:
        return []
    name = valid_text(str(min(paths.in_scratch).relative_to(paths.scratch.folder)))
    return [f"In commands, write $TMPDIR/{name}: this sandbox cannot put the session's folder at /tmp."]


def _writes_placeholder(change: Change) -> bool:
    return PLACEHOLDER.encode() in msgspec.json.encode(change)


async def _check_no_secret_is_lost(call: ToolContext, job: ChangeFiles) -> None:
    """The model was shown the placeholder in place of a secret, and may be copying it back."""
    advice = (
        f"{PLACEHOLDER} stands for a secret that you cannot see. Change the text around it with edit_file, "
        "and keep it out of old_string and new_string."
    )
    try:
        changed = await call.ask_file_worker(msgspec.structs.replace(job, dry_run=True), Changed)
    except ToolError as error:
        raise reworded(error, f"{error}\n{advice}") from None
    call.conversation.secret_scanner.scan_files(os.fsdecode(diff.path) for diff in changed.diffs)
    if any(_removes_a_secret(diff, call.conversation.redactor) for diff in changed.diffs):
        raise ToolError(f"Nothing was changed: {advice}")


def _removes_a_secret(diff: FileDiff, redactor: Redactor) -> bool:
    rows = diff.hunks.split("\n")
    removed = [row[1:] for row in rows if row.startswith("-")]
    if len(removed) < diff.removed:  # The diff is cut short, so any line may be among them.
        with contextlib.suppress(OSError):
            removed += read_start(os.fsdecode(diff.path)).split("\n")
    # A line of a private key is known by the lines before it.
    before = "\n".join([*(row[1:] for row in rows if row.startswith(("-", " "))), *removed])
    hidden = Counter(before.split("\n")) - Counter(redactor.text(before).split("\n"))
    return not hidden.keys().isdisjoint(removed)


def _carry_what_was_seen(journal: Journal, move: Move) -> None:
    old, new = (valid_text(os.fsdecode(path)) for path in (move.path, move.to))
    for name, seen in list(journal.history.seen.items()):
        if seen.digest and (name == old or name.startswith(f"{old}/")):
            journal.append(msgspec.structs.replace(seen, path=new + name.removeprefix(old)))
            journal.append(FileSeen(name, None))


def check_fence(effects: Effects, paths: Paths) -> None:
    workspace = paths.workspace
    for path in effects.changed_paths:
        is_inside = workspace.holds(path) or path in paths.in_scratch
        if not (is_inside or (workspace.is_unfenced and not workspace.redirection(path))):
            raise InvalidCallError(
                workspace.redirection(path)
                or f"{workspace.show(path)} is outside the workspace, {workspace.root}. "
                "The file tools change nothing there: use a path inside it, "
                "or the user can add that folder with --add-dir."
            )
    for path in effects.removes:
        if any(folder.is_relative_to(path) for folder in workspace.folders):
            raise InvalidCallError("The workspace itself cannot be moved or removed.")


def _as_event(diff: FileDiff, call: ToolContext) -> Diff:
    return Diff(call.id, call.workspace.show(_path(diff.path)), diff.added, diff.removed, diff.hunks)


def _path(raw: bytes) -> Path:
    return Path(os.fsdecode(raw))


class WriteFile(ChangingTool, frozen=True):
    """Create a file, with its folders, or replace one that you read in full. For a part, use edit_file."""

    path: str
    content: str

    def changes(self, paths: Paths) -> list[Change]:
        if self.path.endswith("/"):
            raise InvalidCallError(f"{self.path} names a folder. Add a file's name, or use create_dir.")
        return [Write(os.fsencode(paths.target(self.path)), self.content)]

    def guarded(self, call: ToolContext) -> list[Change]:
        path = call.paths.target(self.path)
        return [Write(os.fsencode(path), self.content, seen_of(call.journal.history, path))]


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
