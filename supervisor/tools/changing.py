"""What all tools that change files share. Each only says which changes it wants."""

import os
from pathlib import Path

import msgspec

from ...protocol.events import Diff
from ...protocol.jobs import Change, Changed, ChangeFiles, FileDiff, Move, Remove, Write
from ...protocol.text import valid_text
from ..errors import InvalidCallError, ToolError
from ..gate.effects import Effects
from ..redaction import PLACEHOLDER
from ..sessions.entries import FileSeen
from ..sessions.journal import Journal
from ..workspace import Paths, Workspace
from .base import Call, Result, Tool
from .seen import after_change


class ChangingTool(Tool, frozen=True):
    def changes(self, paths: Paths) -> list[Change]:
        raise NotImplementedError

    def guarded(self, call: Call) -> list[Change]:
        """The changes as they are sent, for a tool that adds conditions from what the session knows."""
        return self.changes(call.paths)

    def effects(self, paths: Paths) -> Effects:
        changes = self.changes(paths)
        removes = [change.path for change in changes if isinstance(change, Move | Remove)]
        writes = [c.to if isinstance(c, Move) else c.path for c in changes if not isinstance(c, Remove)]
        effects = Effects(writes=tuple(map(_path, writes)), removes=tuple(map(_path, removes)))
        check_fence(effects, paths.workspace)
        return effects

    async def preview(self, call: Call) -> tuple[Diff, ...]:
        changed = await call.ask_file_worker(self._job(call, dry_run=True), Changed)
        return tuple(_as_event(diff, call) for diff in changed.diffs)

    async def run(self, call: Call) -> Result:
        job = self._job(call, dry_run=False)
        if any(map(_writes_placeholder, job.changes)):
            await _check_no_secret_is_lost(call, job)
        changed = await call.ask_file_worker(job, Changed)
        journal = call.session.journal
        for move in (change for change in job.changes if isinstance(change, Move)):
            _carry_what_was_seen(journal, move)  # First, since a diff names the file where it ends up.
        written = {change.path for change in job.changes if isinstance(change, Write)}
        for diff in changed.diffs:
            name = valid_text(os.fsdecode(diff.path))
            if seen := after_change(
                journal.history.seen.get(name), name, diff, is_whole=diff.path in written
            ):
                journal.append(seen)
            await call.session.publish(_as_event(diff, call))
        return Result(changed.summary)

    def _job(self, call: Call, *, dry_run: bool) -> ChangeFiles:
        return ChangeFiles(tuple(self.guarded(call)), dry_run, workspace=call.workspace_root)


def _writes_placeholder(change: Change) -> bool:
    return PLACEHOLDER.encode() in msgspec.json.encode(change)


async def _check_no_secret_is_lost(call: Call, job: ChangeFiles) -> None:
    """The model was shown the placeholder in place of a secret, and may be copying it back."""
    advice = (
        f"{PLACEHOLDER} stands for a secret that you cannot see. Change the text around it with edit_file, "
        "and keep it out of old_string and new_string."
    )
    try:
        changed = await call.ask_file_worker(msgspec.structs.replace(job, dry_run=True), Changed)
    except ToolError as error:
        raise ToolError(f"{error}\n{advice}") from None
    for diff in changed.diffs:
        removed = "\n".join(line[1:] for line in diff.hunks.split("\n") if line.startswith("-"))
        if call.session.redactor.text(removed) != removed:
            raise ToolError(f"Nothing was changed: {advice}")


def _carry_what_was_seen(journal: Journal, move: Move) -> None:
    old, new = (valid_text(os.fsdecode(path)) for path in (move.path, move.to))
    for name, seen in list(journal.history.seen.items()):
        if seen.digest and (name == old or name.startswith(f"{old}/")):
            journal.append(msgspec.structs.replace(seen, path=new + name.removeprefix(old)))
            journal.append(FileSeen(name, None))


def check_fence(effects: Effects, workspace: Workspace) -> None:
    for path in effects.changed_paths:
        if not workspace.holds(path):
            raise InvalidCallError(
                workspace.redirection(path)
                or f"{workspace.show(path)} is outside the workspace, {workspace.root}. "
                "The file tools change nothing there: use a path inside it, "
                "or ask the user to add that folder."
            )
    for path in effects.removes:
        if any(folder.is_relative_to(path) for folder in workspace.folders):
            raise InvalidCallError("The workspace itself cannot be moved or removed.")


def _as_event(diff: FileDiff, call: Call) -> Diff:
    return Diff(call.id, call.session.workspace.show(_path(diff.path)), diff.added, diff.removed, diff.hunks)


def _path(raw: bytes) -> Path:
    return Path(os.fsdecode(raw))
