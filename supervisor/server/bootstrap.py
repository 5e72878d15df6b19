"""Putting a session together, and taking it apart."""

import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import msgspec
import trio

from ...protocol.events import Notice, SessionStarted
from ...protocol.requests import Open
from ...protocol.text import listed, valid_text
from ..agent.extensions import extend, sources_of
from ..agent.state import Session
from ..agent.switch import agent_called, wear_at_start
from ..checkpoints.recorder import Checkpoints
from ..conversation.inbox import Inbox
from ..conversation.window import ContextWindow
from ..cost.ledger import Ledger
from ..errors import UserError
from ..execution.background import BackgroundJobs
from ..frontend import Ask, Frontend
from ..git.client import Git
from ..journal.entries import ModeChosen, ModelChosen, Moved
from ..journal.journal import Journal, SessionInUseError, open_journal
from ..journal.picker import saved_folder
from ..journal.reader import JOURNAL_NAME
from ..journal.store import SessionStore
from ..journal.summary import summarise
from ..permissions.gate import make_gate, make_workspace
from ..permissions.roles import load_roles
from ..processes.environment import command_environment, without_git_location
from ..processes.pool import WorkerPool
from ..processes.table import ProcessTable
from ..providers.endpoints import connect
from ..providers.keys import KeyStore
from ..secrets.store import SecretStore
from ..settings.loader import load_configuration
from ..settings.presets import PRESETS
from ..setup.startup import settle_model, with_model_of
from ..shell_analysis.executed_files import files_run_by
from ..tools.replay import replay
from .worktree import rescued_work, worktree_for


@asynccontextmanager
async def open_session(
    request: Open, inherited: Mapping[str, str], processes: ProcessTable, link: Frontend, keys: KeyStore
) -> AsyncIterator[Session]:
    """When the block ends, every process of the session has ended."""
    warnings: list[str] = []
    ask = asker_at_start(request, link)
    configuration = await load_configuration(request, inherited, ask, warnings, files_run_by)
    env = command_environment(inherited, configuration.folder, configuration.settings.shell_env_passthrough)
    secrets = SecretStore(configuration.home)
    secrets.teach(link.redactor)
    keys.hide_stored()

    async with AsyncExitStack() as stack:
        git = Git(processes, configuration.folder, env)
        worktree = await worktree_for(request, git, configuration.settings, stack)
        root = worktree.mirror.forth(configuration.folder) if worktree else configuration.folder
        if root != configuration.folder:
            env = without_git_location(env)
        store = SessionStore(configuration.home)
        saved = saved_folder(store, root, request)
        journal = saved and _open_saved(saved, link, stack)
        configuration = with_model_of(journal.history.model if journal else None, configuration, request)
        configuration, endpoint = await settle_model(
            configuration, keys, link, env, processes, may_ask=bool(ask)
        )
        # Only now, so that nothing is written without a model.
        journal = journal or stack.enter_context(open_journal(store.create(root), link.redactor))
        stack.callback(_drop_if_unused, journal)
        keys.start_on(endpoint.provider, endpoint.base_url)  # It may have been chosen in set-up.
        settings = msgspec.structs.replace(configuration.settings, **endpoint.as_settings())
        ledger = Ledger(journal.history.charges, settings, processes)
        await ledger.require_price(ModelChosen.of(endpoint))
        gate = make_gate(configuration, journal.folder, env, processes, warnings)
        gate = gate.in_worktree(worktree.mirror) if worktree else gate
        stack.callback(gate.sandbox.close)
        workspace = make_workspace(root, request.added_folders, gate.credentials)
        nursery = await stack.enter_async_context(trio.open_nursery())
        stack.callback(nursery.cancel_scope.cancel)
        inbox, workers = Inbox(), WorkerPool(nursery, processes, env, gate.sandbox.launch)
        checkpoints = Checkpoints(configuration.home, root, gate, workers, nursery, link.emit)
        warnings += _take_up(journal, root, request)
        for news in await rescued_work(configuration.home, git):
            warnings.append(news)
            inbox.add_note(news)
        session = Session(
            home=configuration.home,
            configuration=configuration,
            settings=settings,
            workspace=workspace,
            env=env,
            keys=keys,
            model=connect(endpoint, settings),
            window=ContextWindow(endpoint, settings),
            ledger=ledger,
            journal=journal,
            redactor=link.redactor,
            inbox=inbox,
            processes=processes,
            workers=workers,
            checkpoints=checkpoints,
            background=BackgroundJobs(nursery, journal, inbox.add_note),
            gate=gate,
            sandbox=gate.sandbox,
            secrets=secrets,
            attendance=request.attendance,
            approves_plans=request.approves_plans,
            asker=link.asker,
            emit=link.emit,
            nursery=nursery,
        )
        stack.push_async_callback(lambda: session.model.aclose())  # By then it may be another.
        if request.agent is not None:  # A wrong name is a usage error, which comes before the session.
            session.crew.roles = load_roles(sources_of(configuration, []), skipped := list[str]())
            agent_called(request.agent, session, skipped)
        await _announce(session, worktree.branch if worktree else None)
        await extend(session, inherited, warnings)
        wear_at_start(session, request.agent, warnings)
        for warning in warnings:
            await link.emit(Notice(valid_text(warning)))
        if worktree and worktree.is_new:
            await _set_up_worktree(session, link)
        yield session


def asker_at_start(request: Open, link: Frontend) -> Ask | None:
    return link.asker.ask if request.attendance == "present" and request.asks_at_start else None


async def _announce(session: Session, branch: str | None) -> None:
    journal, endpoint = session.journal, session.model.endpoint
    await session.emit(
        SessionStarted(
            session_id=journal.header.id,
            provider=endpoint.provider,
            model=endpoint.model,
            cwd=valid_text(str(session.workspace.root)),
            server=endpoint.server,
            branch=branch,
            provider_name="" if endpoint.provider == "custom" else PRESETS[endpoint.provider].label,
        )
    )
    for past in replay(journal.since_clearing() if session.attendance == "present" else ()):
        await session.emit(past)


def _open_saved(folder: Path, link: Frontend, stack: AsyncExitStack) -> Journal:
    try:
        return stack.enter_context(open_journal(folder, link.redactor))
    except SessionInUseError as error:
        from ..teams.store import ownership_notice

        raise UserError(f"{error}{ownership_notice(folder, error.pid)}") from None


async def _set_up_worktree(session: Session, link: Frontend) -> None:
    from ..tools.worktree_setup import set_up

    with link.stoppable():
        try:
            await set_up(session)
        except UserError:  # Its output has been shown, and the model is told.
            await link.emit(Notice("worktree_setup failed, and is not run again in this worktree."))


def _take_up(journal: Journal, root: Path, request: Open) -> list[str]:
    """Gives what the person should know."""
    warnings: list[str] = []
    if journal.damaged_lines:
        lines = listed([str(number) for number in journal.damaged_lines], 10)
        warnings.append(f"Skipped damaged lines of {journal.folder / JOURNAL_NAME}: {lines}.")
    if request.resume_id or not journal.header.cwd:
        home, here = summarise(journal.saved).cwd, valid_text(str(root))
        if home and home != here:
            warnings.append(f"This session's folder {home} is gone. It now works in {here}.")
        if home != here:
            journal.append(Moved(here))
    if request.mode and request.mode != journal.history.mode:
        journal.append(ModeChosen(request.mode))
    return warnings


def _drop_if_unused(journal: Journal) -> None:
    if not journal.saved.is_used:
        shutil.rmtree(journal.folder, ignore_errors=True)
