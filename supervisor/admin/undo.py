"""Undo, redo and list checkpoints without a session, and so without a model."""

import contextlib
import functools
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

import trio
from msgspec.structs import replace

from ...protocol.interaction import Info
from ..checkpoints import undo
from ..checkpoints.recorder import Checkpoints
from ..checkpoints.restore import Undoer
from ..errors import UserError
from ..frontend import Ask, Emit
from ..git.client import Git
from ..journal.entries import Entry
from ..journal.journal import open_journal
from ..journal.store import SessionStore
from ..processes.pool import WorkerPool
from ..secrets.redaction import Redactor
from ..setup.sandbox_check import standalone_gate
from ..storage.folder_identity import earlier_path
from ..workspace.paths import Workspace
from ..worktrees.location import worktree_around
from .context import AdminContext
from .moved_project import follow_move


async def run_undo(
    context: AdminContext, action: Literal["undo", "redo", "list"], scope: str, emit: Emit, ask: Ask | None
) -> None:
    if name := context.request.worktree:
        from ..worktrees.named import existing

        directory = existing(name, Path(os.fsdecode(context.request.folder)))
        context.request = replace(context.request, folder=os.fsencode(directory))
    configuration = await context.configuration(warns=False)
    root, env = configuration.folder, context.environment(configuration)
    if old := earlier_path(configuration.home, root):
        await emit(Info(await follow_move(configuration.home, old, root, Git(context.processes, root, env))))
    tell = functools.partial(tell_saved_sessions, configuration.home)
    with standalone_gate(configuration, env, context.processes, []) as gate:
        async with trio.open_nursery() as nursery:
            workers = WorkerPool(nursery, context.processes, env, gate.sandbox.launch)
            checkpoints = Checkpoints(configuration.home, root, gate, workers, nursery, emit)
            workspace = Workspace(root, worktree=worktree_around(root))
            undoer = Undoer(checkpoints, configuration.settings, workspace, gate.credentials, emit, ask)
            match action:
                case "undo":
                    try:
                        await undo.undo(undoer, scope, tell)
                    finally:
                        await restore_branches(gate.git, configuration.home, emit)
                case "redo":
                    await undo.redo(undoer, tell)
                case "list":
                    await undo.list_checkpoints(undoer)
            nursery.cancel_scope.cancel()


async def restore_branches(git: Git, home: Path, emit: Emit) -> None:
    """A landing deletes its branch, which no checkpoint records."""
    if (home / "branches").is_dir():
        from ..worktrees.branches import restore_undone

        for news in await restore_undone(git, home):
            await emit(Info(news))


def tell_saved_sessions(home: Path, session_ids: Collection[str], entries: Sequence[Entry]) -> None:
    """One that is open or gone is not told. An edit still notices a file that has changed."""
    for session_id in session_ids:
        with (
            contextlib.suppress(UserError, OSError),
            open_journal(SessionStore(home).find(session_id), Redactor()) as journal,
        ):
            for entry in entries:
                journal.append(entry)
