"""Putting a session together, and taking it apart."""

import os
import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import trio

from ..protocol.events import Event, Notice, SessionStarted
from ..protocol.requests import Open
from ..protocol.system.keys import is_key_variable
from ..protocol.text import valid_text
from .agent.inbox import Inbox
from .errors import UsageError
from .processes.background import BackgroundJobs
from .processes.environment import command_environment
from .processes.pool import WorkerPool
from .processes.table import ProcessTable
from .providers.client import make_client
from .providers.model import Model
from .providers.presets import PRESETS, choose_endpoint
from .redaction import Redactor
from .session import Emit, Session
from .sessions.journal import JOURNAL_NAME, Journal, open_journal
from .sessions.store import SessionStore
from .settings.layers import home_folder, load_settings
from .workspace import Workspace

# Local servers are often given a stand-in such as "ollama", and that word must stay readable.
_MIN_KEY_CHARS = 12


@asynccontextmanager
async def open_session(
    request: Open, inherited: Mapping[str, str], processes: ProcessTable, send: Emit
) -> AsyncIterator[Session]:
    """When the block ends, every process of the session has ended."""
    workspace = Workspace(Path(os.fsdecode(request.folder)).resolve(strict=True))
    home = home_folder(inherited)
    warnings: list[str] = []
    settings = load_settings(home, request.overrides, warnings)
    endpoint = choose_endpoint(settings, inherited)
    env = command_environment(inherited, workspace.root)
    redactor = _redactor_for_keys(inherited, env)

    async def emit(event: Event) -> None:
        await send(redactor.value(event))

    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(make_client(endpoint.base_url))
        folder = _session_folder(SessionStore(home), workspace, request)
        journal = stack.enter_context(open_journal(folder, redactor))
        stack.callback(_drop_if_unused, journal)
        nursery = await stack.enter_async_context(trio.open_nursery())
        stack.callback(nursery.cancel_scope.cancel)
        inbox = Inbox()
        wire = PRESETS[endpoint.provider].wire
        session = Session(
            settings=settings,
            workspace=workspace,
            env=env,
            model=Model(endpoint, wire, client, settings.first_byte_timeout_secs, settings.idle_timeout_secs),
            journal=journal,
            redactor=redactor,
            inbox=inbox,
            processes=processes,
            workers=WorkerPool(nursery, processes, env),
            background=BackgroundJobs(nursery, inbox.add_note),
            emit=emit,
        )
        cwd = valid_text(str(workspace.root))
        await emit(SessionStarted(journal.header.id, endpoint.provider, endpoint.model, cwd, endpoint.server))
        if journal.damaged_lines:
            lines = ", ".join(map(str, journal.damaged_lines[:10]))
            warnings.append(f"Skipped damaged lines of {folder / JOURNAL_NAME}: {lines}.")
        for warning in warnings:
            await emit(Notice(valid_text(warning)))
        yield session


def _session_folder(store: SessionStore, workspace: Workspace, request: Open) -> Path:
    if not request.resume_latest:
        return store.create(workspace.root)
    if folder := store.latest_in(workspace.root):
        return folder
    raise UsageError(f'No session was started in {workspace.root}. Start one with `bosun run "<task>"`.')


def _redactor_for_keys(inherited: Mapping[str, str], given_to_commands: Mapping[str, str]) -> Redactor:
    redactor = Redactor()
    for name in filter(is_key_variable, inherited.keys() - given_to_commands.keys()):
        if len(key := valid_text(inherited[name]).strip()) >= _MIN_KEY_CHARS:
            redactor.add(key)
    return redactor


def _drop_if_unused(journal: Journal) -> None:
    """Otherwise `continue` would pick it over the last session in which something was said."""
    if not journal.entries and not journal.damaged_lines:
        shutil.rmtree(journal.folder, ignore_errors=True)
