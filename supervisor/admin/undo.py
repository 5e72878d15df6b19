"""Undo without a session, and so without a model."""

import contextlib
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

import trio

from ..checkpoints.recorder import Checkpoints
from ..checkpoints.restore import Undoer
from ..errors import UserError
from ..frontend import Ask, Emit
from ..journal.entries import Noted
from ..journal.journal import open_journal
from ..journal.store import SessionStore
from ..processes.pool import WorkerPool
from ..processes.table import ProcessTable
from ..secrets.redaction import Redactor
from ..settings.loader import Configuration
from ..workspace.paths import Workspace
from .dry_run import gate_alone


@contextlib.asynccontextmanager
async def undoer_alone(
    configuration: Configuration,
    env: Mapping[str, str],
    processes: ProcessTable,
    emit: Emit,
    ask: Ask | None,
) -> AsyncIterator[Undoer]:
    root = configuration.folder
    with gate_alone(configuration, env, processes, []) as gate:
        async with trio.open_nursery() as nursery:
            workers = WorkerPool(nursery, processes, env, gate.sandbox.launch)
            checkpoints = Checkpoints(configuration.home, root, gate, workers, nursery, emit)
            yield Undoer(checkpoints, configuration.settings, Workspace(root), gate.credentials, emit, ask)
            nursery.cancel_scope.cancel()


def tell_saved_session(home: Path, session_id: str, text: str) -> None:
    """One that is open or gone is not told. An edit still notices a file that has changed."""
    with (
        contextlib.suppress(UserError, OSError),
        open_journal(SessionStore(home).find(session_id), Redactor()) as journal,
    ):
        journal.append(Noted(text))
