"""Putting a session together, and taking it apart."""

import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import msgspec
import trio

from ..protocol.events import Event, Notice, SessionStarted
from ..protocol.requests import Open
from ..protocol.system.keys import is_key_variable
from ..protocol.text import valid_text
from .agent.inbox import Inbox
from .asking import Asker
from .errors import UsageError
from .gate.setup import make_gate, make_workspace
from .processes.background import BackgroundJobs
from .processes.environment import command_environment
from .processes.pool import WorkerPool
from .processes.table import ProcessTable
from .providers.endpoints import choose_endpoint
from .providers.model import open_model
from .redaction import Redactor
from .secrets import SecretStore
from .session import Emit, Session
from .sessions.entries import ModelChosen
from .sessions.journal import JOURNAL_NAME, Journal, open_journal
from .sessions.replay import replay
from .sessions.store import SessionStore
from .settings.loading import load_configuration
from .settings.schema import Settings

# Local servers are often given a stand-in such as "ollama", and that word must stay readable.
_MIN_KEY_CHARS = 12


class Link(msgspec.Struct, frozen=True):
    """The ties to the front end. They exist before a session does, since opening one may ask a question."""

    emit: Emit
    redactor: Redactor
    asker: Asker

    @classmethod
    def to(cls, send: Emit) -> "Link":
        redactor = Redactor()

        async def emit(event: Event) -> None:
            await send(redactor.value(event))

        return cls(emit, redactor, Asker(emit))


@asynccontextmanager
async def open_session(
    request: Open, inherited: Mapping[str, str], processes: ProcessTable, link: Link
) -> AsyncIterator[Session]:
    """When the block ends, every process of the session has ended."""
    warnings: list[str] = []
    ask = link.asker.ask if request.attendance == "present" else None
    configuration = await load_configuration(request, inherited, ask, warnings)
    settings, root = configuration.settings, configuration.folder
    if not (request.resume_latest or request.resume_id):
        choose_endpoint(settings, inherited)  # Without a model, nothing is written.
    env = command_environment(inherited, root, settings.shell_env_passthrough)
    secrets = SecretStore(configuration.home)
    secrets.teach(link.redactor)
    _teach_keys(link.redactor, inherited)

    async with AsyncExitStack() as stack:
        folder = _session_folder(SessionStore(configuration.home), root, request)
        journal = stack.enter_context(open_journal(folder, link.redactor))
        stack.callback(_drop_if_unused, journal)
        endpoint = choose_endpoint(_with_model_of(journal, settings), inherited)
        model = open_model(
            endpoint,
            first_byte_s=settings.first_byte_timeout_secs,
            idle_s=settings.idle_timeout_secs,
            max_retries=3,
        )
        stack.push_async_callback(model.aclose)
        gate = make_gate(configuration, folder, env, processes, warnings)
        stack.callback(gate.sandbox.close)
        workspace = make_workspace(root, request.added_folders, gate.credentials)
        nursery = await stack.enter_async_context(trio.open_nursery())
        stack.callback(nursery.cancel_scope.cancel)
        inbox = Inbox()
        session = Session(
            home=configuration.home,
            settings=settings,
            workspace=workspace,
            env=env,
            model=model,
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


def _with_model_of(journal: Journal, settings: Settings) -> Settings:
    """A session that was started with flags alone goes on with the same model."""
    last: ModelChosen | None = journal.history.model
    if last is None or settings.provider or settings.base_url:
        return settings
    model = settings.model or last.model
    return msgspec.structs.replace(settings, provider=last.provider, base_url=last.base_url, model=model)


def _teach_keys(redactor: Redactor, inherited: Mapping[str, str]) -> None:
    for name in filter(is_key_variable, inherited):
        if len(key := valid_text(inherited[name]).strip()) >= _MIN_KEY_CHARS:
            redactor.add(key)


def _drop_if_unused(journal: Journal) -> None:
    """Otherwise `continue` would pick it over the last session in which something was said."""
    if not journal.entries and not journal.damaged_lines:
        shutil.rmtree(journal.folder, ignore_errors=True)
