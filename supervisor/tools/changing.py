"""What all tools that change files share. Each only says which changes it wants."""

import os
from pathlib import Path

from ...protocol.events import Diff
from ...protocol.jobs import Change, Changed, ChangeFiles, FileDiff, Move, Remove
from ...protocol.text import valid_text
from ..errors import InvalidCallError
from ..gate.effects import Effects
from ..sessions.entries import FileSeen
from ..workspace import Paths, Workspace
from .base import Call, Result, Tool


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
        _check_fence(effects, paths.workspace)
        return effects

    async def run(self, call: Call) -> Result:
        job = ChangeFiles(tuple(self.guarded(call)), workspace=call.workspace_root)
        changed = await call.ask_file_worker(job, Changed)
        journal = call.session.journal
        for diff in changed.diffs:
            name = valid_text(os.fsdecode(diff.path))
            # An edit to a file that someone else changed does not show the model what they changed.
            if journal.history.seen.get(name) in (None, diff.digest_before) or diff.digest_before is None:
                journal.append(FileSeen(name, diff.digest_after))
            event = _as_event(diff, call)
            journal.append(event)
            await call.session.emit(event)
        return Result(changed.summary)


def _check_fence(effects: Effects, workspace: Workspace) -> None:
    for path in effects.changed_paths:
        if not workspace.holds(path):
            raise InvalidCallError(
                f"{workspace.show(path)} is outside the workspace, {workspace.root}. "
                "The file tools change nothing there; use a path inside it."
            )
    for path in effects.removes:
        if any(folder.is_relative_to(path) for folder in workspace.folders):
            raise InvalidCallError("The workspace itself cannot be moved or removed.")


def _as_event(diff: FileDiff, call: Call) -> Diff:
    return Diff(call.id, call.session.workspace.show(_path(diff.path)), diff.added, diff.removed, diff.hunks)


def _path(raw: bytes) -> Path:
    return Path(os.fsdecode(raw))
