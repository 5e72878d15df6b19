"""Putting a session together, and taking it apart."""

import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import msgspec
import trio

from ..protocol.events import Notice, SessionStarted
from ..protocol.requests import Open
from ..protocol.text import valid_text
from .agent.inbox import Inbox
from .context.window import Window
from .cost.ledger import Ledger
from .errors import UsageError
from .gate.setup import make_gate, make_workspace
from .link import Link
from .processes.background import BackgroundJobs
from .processes.environment import command_environment
from .processes.pool import WorkerPool
from .processes.table import ProcessTable
from .providers.base import Endpoint
from .providers.endpoints import NotSetUpError, choose_endpoint, connect, require_key, with_model
from .providers.keys import KeyStore
from .secrets import SecretStore
from .session import Session
from .sessions.entries import ModelChosen
from .sessions.journal import JOURNAL_NAME, Journal, open_journal
from .sessions.replay import replay
from .sessions.store import SessionStore
from .settings.layers import Layer
from .settings.loading import Configuration, load_configuration
from .setup.dialog import Dialog


@asynccontextmanager
async def open_session(
    request: Open, inherited: Mapping[str, str], processes: ProcessTable, link: Link, keys: KeyStore
) -> AsyncIterator[Session]:
    """When the block ends, every process of the session has ended."""
    warnings: list[str] = []
    ask = link.asker.ask if request.attendance == "present" else None
    configuration = await load_configuration(request, inherited, ask, warnings)
    root = configuration.folder
    env = command_environment(inherited, root, configuration.settings.shell_env_passthrough)
    secrets = SecretStore(configuration.home)
    secrets.teach(link.redactor)
    keys.hide_stored()

    async with AsyncExitStack() as stack:
        folder = _session_folder(SessionStore(configuration.home), root, request)
        journal = stack.enter_context(open_journal(folder, link.redactor))
        stack.callback(_drop_if_unused, journal)
        configuration, endpoint = await _settle_model(
            _with_model_of(journal, configuration), keys, ask and Dialog(link.emit, ask), env, processes
        )
        settings = configuration.settings
        ledger = Ledger(journal.history.charges, settings, processes)
        await ledger.require_price(ModelChosen.of(endpoint))
        gate = make_gate(configuration, folder, env, processes, warnings)
        stack.callback(gate.sandbox.close)
        workspace = make_workspace(root, request.added_folders, gate.credentials)
        nursery = await stack.enter_async_context(trio.open_nursery())
        stack.callback(nursery.cancel_scope.cancel)
        inbox = Inbox()
        session = Session(
            home=configuration.home,
            configuration=configuration,
            settings=settings,
            workspace=workspace,
            env=env,
            keys=keys,
            model=connect(endpoint, settings),
            window=Window(endpoint, settings),
            ledger=ledger,
            journal=journal,
            redactor=link.redactor,
            inbox=inbox,
            processes=processes,
            workers=WorkerPool(nursery, processes, env, gate.sandbox.launch),
            background=BackgroundJobs(nursery, journal, inbox.add_note),
            gate=gate,
            sandbox=gate.sandbox,
            secrets=secrets,
            attendance=request.attendance,
            asker=link.asker,
            emit=link.emit,
            nursery=nursery,
        )
        stack.push_async_callback(lambda: session.model.aclose())  # By then it may be another.
        cwd = valid_text(str(root))
        await link.emit(
            SessionStarted(journal.header.id, endpoint.provider, endpoint.model, cwd, endpoint.server)
        )
        if journal.damaged_lines:
            lines = ", ".join(map(str, journal.damaged_lines[:10]))
            warnings.append(f"Skipped damaged lines of {folder / JOURNAL_NAME}: {lines}.")
        for past in replay(journal.entries if request.attendance == "present" else ()):
            await link.emit(past)
        for warning in warnings:
            await link.emit(Notice(valid_text(warning)))
        yield session


def _session_folder(store: SessionStore, root: Path, request: Open) -> Path:
    if request.resume_id:
        if folder := store.find(request.resume_id):
            return folder
        raise UsageError(f"No session is called {request.resume_id}.")
    if not request.resume_latest:
        return store.create(root)
    if folder := store.latest_in(root):
        return folder
    raise UsageError(f'No session was started in {root}. Start one with `bosun run "<task>"`.')


def _with_model_of(journal: Journal, configuration: Configuration) -> Configuration:
    """A session that was started with flags alone goes on with the same model."""
    last, settings = journal.history.model, configuration.settings
    if last is None or settings.provider or settings.base_url:
        return configuration
    values = msgspec.structs.asdict(last) | {"model": settings.model or last.model}
    return configuration.under(Layer("the saved session", values))


async def _settle_model(
    configuration: Configuration,
    keys: KeyStore,
    dialog: Dialog | None,
    env: Mapping[str, str],
    processes: ProcessTable,
) -> tuple[Configuration, Endpoint]:
    """A person who is there is asked for what is missing, and is never given a provider by a stray key."""
    settings = configuration.settings
    if not dialog or settings.provider or settings.base_url or settings.model:
        try:
            return configuration, await with_model(require_key(choose_endpoint(settings, keys)), settings)
        except NotSetUpError:
            if not dialog:
                raise
    from .setup.first_time import set_up

    return await set_up(configuration, keys, dialog, env, processes)


def _drop_if_unused(journal: Journal) -> None:
    """Otherwise `continue` would pick it over the last session in which something was said."""
    if not journal.entries and not journal.damaged_lines:
        shutil.rmtree(journal.folder, ignore_errors=True)
