"""Reverting a hunk for the user. Each is a checkpoint with a turn of its own, so undo takes it back."""

import os
import re
import time
from pathlib import Path

from msgspec.structs import replace

from ....protocol.checkpoints import Origin
from ....protocol.diffs import FilePatch
from ....protocol.jobs import Changed, Revert
from ...checkpoints import undo as history
from ...checkpoints.coverage import described
from ...checkpoints.restore import Undoer
from ...errors import ToolError, UserError
from ...execution.executor import Executor
from ...git.client import Git, find_repository
from ...processes.profile import Access
from .changeset import special_kind


async def revert_hunk(executor: Executor, session_id: str, patch: FilePatch, number: int) -> str:
    """Gives what the user should know besides."""
    path, workspace = Path(os.fsdecode(patch.path)), executor.workspace
    name, hunks = workspace.show(path), re.split(rb"(?m)^(?=@@ )", patch.hunks)[1:]
    if kind := special_kind(patch):
        raise UserError(f"{name} is {kind}. Only hunks of text files can be reverted.")
    if not 0 <= number < len(hunks):
        raise UserError(f"{name} has no such hunk.")
    if path.parent.resolve() != path.parent:
        raise UserError(f"{name} lies behind a link now, so nothing was reverted.")
    has_git = find_repository(workspace.root) is not None
    if has_git and not patch.digest and await _is_converted(executor.git, path):
        raise UserError(f"Git stores {name} through a filter or in another encoding. Use `git restore`.")
    now = time.time()
    origin = Origin("edit", f"revert a hunk of {name}", session_id, now, now, f"Revert a hunk of {name}")
    job = Revert(replace(patch, hunks=hunks[number]), workspace=os.fsencode(workspace.root))
    profile = await executor.profile(Access(writes=True, approved_writes=(path,)))
    async with executor.checkpoints.recording(executor, replace(origin, is_revert=True), [path]) as recording:
        if recording.unsaved:
            unsaved = described(recording.unsaved, workspace)
            raise UserError(f"Nothing was reverted, since no copy can be saved of {unsaved}.")
        try:
            await executor.ask_file_worker(job, Changed, profile)
        except ToolError as error:
            raise UserError(str(error)) from None
    await executor.checkpoints.settle()
    staged = has_git and await executor.git.read("diff", "--cached", "--name-only", "--", f":(literal){path}")
    return "What is staged of it stays staged." if staged else ""


async def undo_revert(undoer: Undoer, tell: history.Tell) -> None:
    standing = history.in_effect((await undoer.checkpoints.browse(undoer)).checkpoints)
    own = [one for one in standing if one.origin.is_revert and one.origin.session == undoer.session_id]
    if not own:
        raise UserError("No hunk has been reverted.")
    await history.undo(undoer, str(own[-1].id), tell)


async def _is_converted(git: Git, path: Path) -> bool:
    """Then the old side of a hunk is not what belongs in the file: for Git LFS, it is a pointer."""
    found = await git.read("check-attr", "-z", "filter", "working-tree-encoding", "--", str(path))
    return not set((found or "").split("\0")[2::3]) <= {"unspecified", "unset"}
