"""Bootstrap: the one place that wires a session's parts together, and takes them apart."""

import functools
import shutil
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import msgspec
import trio

from ...protocol.events import Notice, SessionStarted
from ...protocol.requests import Open
from ...protocol.text import listed, valid_text
from ..agent.configure import Configure
from ..agent.extensions import activate_extensions, define_extensions, tell_unused
from ..agent.state import Agent, Plugin, Session
from ..agent.status import status_of
from ..agent.switch import find_agent, select_at_start
from ..checkpoints.recorder import Checkpoints
from ..conversation.state import Conversation
from ..conversation.window import ContextWindow
from ..cost.ledger import Ledger
from ..errors import UserError
from ..execution.background import BackgroundJobs
from ..execution.executor import Executor
from ..frontend import Ask, Frontend
from ..git.client import Git
from ..git.projects import projects_of
from ..hooks.registry import HookRegistry
from ..journal.entries import ModeChosen, Moved
from ..journal.journal import Journal, SessionInUseError, open_journal
from ..journal.reader import JOURNAL_NAME
from ..journal.store import SessionStore
from ..journal.summary import summarise
from ..mcp.deps import McpDeps
from ..mcp.lazy import LazyMcpServers
from ..permissions.caveats import caveat_of
from ..permissions.gate import Gate, make_gate, make_workspace, with_additional_directories
from ..permissions.roles import RoleRegistry
from ..permissions.state import Permissions
from ..processes.environment import command_environment, without_git_location
from ..processes.pool import WorkerPool
from ..processes.table import ProcessTable
from ..providers.endpoints import connect
from ..providers.keys import KeyStore
from ..sandbox.folders import hold_project
from ..secrets.store import SecretStore
from ..settings.config import Config
from ..settings.layers import variables_in
from ..settings.loader import load_configuration
from ..settings.presets import PRESETS
from ..setup.startup import prepare_keys, settle_model, with_model_of
from ..shell_analysis.executed_files import files_run_by
from ..skills.agents_md import InstructionRegistry
from ..skills.sources import load_roles
from ..skills.state import SkillRegistry
from ..storage.folder_identity import earlier_path
from ..storage.locks import hold
from ..storage.schedule import prune_in_background
from ..subagents.landing.plugin import LandingPlugin
from ..subagents.plugin import SubagentPlugin
from ..teams.plugin import TeamPlugin
from ..tools.base import Tool
from ..tools.registry import load_registry
from ..worktrees.location import from_users_checkout
from ..worktrees.rescue import rescued_work
from .resume import saved_folder
from .worktree import worktree_for


@asynccontextmanager
async def open_session(
    request: Open, inherited: Mapping[str, str], processes: ProcessTable, frontend: Frontend, keys: KeyStore
) -> AsyncIterator[Agent]:
    """When the block ends, every process of the session has ended."""
    warnings: list[str] = []
    ask = asker_at_start(request, frontend)
    configuration = await load_configuration(request, inherited, ask, warnings, files_run_by, caveat_of)
    inherited = {**inherited, **variables_in(configuration.layers, of_projects=False)}
    env = command_environment(inherited, configuration.folder, configuration.settings.shell_env_passthrough)
    git = Git(processes, configuration.folder, env)
    projects = projects_of(configuration.folder)
    for folder in dict.fromkeys((projects[0], configuration.folder)):  # Secrets are the whole repository's.
        warnings += await _follow_if_moved(configuration.home, folder, git)
    secrets = SecretStore(configuration.home, projects)
    secrets.update_redactor(frontend.redactor)
    keys.hide_stored()

    async with AsyncExitStack() as stack:
        for plugin in (plugins := make_plugins()):
            stack.push_async_callback(plugin.after_close, frontend.emit)
        worktree = await worktree_for(request, git, configuration.settings, configuration.home, stack)
        root = worktree.mirror.forth(configuration.folder) if worktree else configuration.folder
        if root != configuration.folder:
            env = without_git_location(env)
            await _follow_if_moved(configuration.home, root, git)
        store = SessionStore(configuration.home)
        saved = saved_folder(store, root, request)
        journal = saved and _open_saved(saved, frontend, stack)
        prepare_keys(configuration, keys)
        configuration = with_model_of(journal.history.model if journal else None, configuration, request)
        configuration, endpoint = await settle_model(
            configuration, keys, frontend, env, processes, may_ask=bool(ask)
        )
        # Only now, so that nothing is written without a model.
        journal = journal or stack.enter_context(open_journal(store.create(root), frontend.redactor))
        stack.callback(_drop_if_unused, journal)
        keys.start_on(endpoint.provider, endpoint.base_url)  # It may have been chosen in set-up.
        if keys.belong_elsewhere(configuration.settings, endpoint.provider, endpoint.base_url):
            warnings.append(
                f"Your api_key_command and headers are not set for {endpoint.server}, so it gets neither."
            )
        settings = msgspec.structs.replace(configuration.settings, **endpoint.as_settings())
        ledger = Ledger(journal.history.charges, settings, processes, request.budget_from)
        await ledger.require_price(endpoint)
        stack.enter_context(hold(configuration.home, journal.folder.name))
        for folder in {configuration.folder, root}:
            stack.enter_context(hold_project(configuration.home, folder))
        gate = make_gate(configuration, journal.folder, env, processes, warnings)
        gate = gate.in_worktree(worktree.mirror) if worktree else gate
        stack.callback(gate.sandbox.close)
        workspace = make_workspace(root, request.added_folders, gate.credentials)
        workspace, unused = with_additional_directories(workspace, configuration, gate.credentials)
        workspace = msgspec.structs.replace(
            workspace,
            worktree=worktree and from_users_checkout(worktree.mirror),
            is_unfenced=settings.disposable,
        )
        keys.distrust(workspace.folders)
        nursery = await stack.enter_async_context(trio.open_nursery())
        stack.callback(nursery.cancel_scope.cancel)
        config = Config(configuration, settings, inherited)
        conversation = Conversation(
            config, frontend, journal, connect(endpoint, settings), ContextWindow(endpoint, settings), ledger
        )
        conversation.secret_scanner.scan_variables(inherited)
        conversation.secret_scanner.scan_variables(gate.variables)
        for folder in {configuration.folder, *workspace.folders}:
            conversation.secret_scanner.scan_top(folder)
        stack.push_async_callback(lambda: conversation.model.aclose())  # By then it may be another.
        warnings += _take_up(journal, root, request)
        for news in await rescued_work(configuration.home, git):
            warnings.append(news)
            conversation.inbox.add_note(news)
        workers = WorkerPool(nursery, processes, env, gate.sandbox.launch)
        nursery.start_soon(gate.sandbox.brokers.ports_for(workspace).serve, workers, frontend.emit)
        checkpoints = Checkpoints(configuration.home, root, gate, workers, nursery, frontend.emit)
        stack.push_async_callback(checkpoints.close)
        background = BackgroundJobs(nursery, journal, conversation.inbox.add_note)
        executor = Executor(config, workspace, gate, workers, checkpoints, background, nursery)
        agent = _main_agent(conversation, executor, gate, keys, secrets, plugins)
        sources, skipped = define_extensions(agent, warnings), list[str]()
        agent.permissions.known_roles.define(load_roles(sources, skipped))
        warnings += skipped
        if request.agent is not None:  # A wrong name is a usage error, which comes before the session.
            find_agent(request.agent, agent.permissions.known_roles, skipped)
        await _announce(agent, worktree.branch if worktree else None, replays=request.replays)
        await activate_extensions(agent, sources, warnings)
        select_at_start(agent, request.agent, warnings)
        for warning in warnings:
            await frontend.emit(Notice(valid_text(warning)))
        await tell_unused(agent, sources, unused)
        if worktree and worktree.awaits_setup.exists():
            await _set_up_worktree(agent)
            worktree.awaits_setup.unlink(missing_ok=True)
        nursery.start_soon(prune_in_background, configuration.home, settings.max_storage_mb)
        yield agent


def _main_agent(
    conversation: Conversation,
    executor: Executor,
    gate: Gate,
    keys: KeyStore,
    secrets: SecretStore,
    plugins: tuple[Plugin, ...],
) -> Agent:
    async def publish_commands() -> None:
        if frontend.attendance == "present":
            from ..commands import registry  # A headless task starts sooner without them.

            await registry.publish_commands(agent)

    config, frontend = executor.config, conversation.frontend
    mcp = McpDeps(
        config.home,
        executor.local_folder,
        executor.env,
        config.inherited,
        executor.workers,
        executor.nursery,
        frontend.redactor,
        frontend.emit,
        publish_commands,
    )
    permissions = Permissions(gate, config, conversation.journal.history, RoleRegistry())
    session = Session(
        keys=keys,
        secrets=secrets,
        hooks=HookRegistry(),
        skills=SkillRegistry(),
        instructions=InstructionRegistry(),
        mcp=LazyMcpServers(mcp),
        tools=tool_registry(plugins),
        plugins=plugins,
        publish_commands=publish_commands,
    )
    agent = Agent.of(session, conversation, executor, permissions)
    frontend.status.follow(functools.partial(status_of, agent))
    return agent


def make_plugins() -> tuple[Plugin, ...]:
    """In the order in which they are called."""
    return SubagentPlugin(), TeamPlugin(), LandingPlugin()


def tool_registry(plugins: Iterable[Plugin]) -> dict[str, type[Tool]]:
    return load_registry([Configure, *(tool for plugin in plugins for tool in plugin.tools)])


def asker_at_start(request: Open, frontend: Frontend) -> Ask | None:
    return frontend.asker.ask if request.attendance == "present" and request.asks_at_start else None


async def _announce(agent: Agent, branch: str | None, *, replays: bool) -> None:
    journal, endpoint = agent.journal, agent.conversation.model.endpoint
    await agent.frontend.emit(
        SessionStarted(
            session_id=journal.header.id,
            provider=endpoint.provider,
            model=endpoint.model,
            cwd=valid_text(str(agent.workspace.root)),
            server=endpoint.server,
            branch=branch,
            provider_name="" if endpoint.provider == "custom" else PRESETS[endpoint.provider].label,
        )
    )
    if replays and journal.saved.is_used:
        from ..tools.replay import replay  # A new or a headless session starts sooner without these.
        from .unfinished import unfinished_work

        for past in replay(journal.since_clearing(), agent.session.tools):
            await agent.frontend.emit(past)
        if words := unfinished_work(journal, agent.executor.background.lost, agent.session.tools):
            await agent.frontend.emit(Notice(words))


def _open_saved(folder: Path, frontend: Frontend, stack: AsyncExitStack) -> Journal:
    try:
        return stack.enter_context(open_journal(folder, frontend.redactor))
    except SessionInUseError as error:
        from ..teams.store import ownership_notice

        raise UserError(f"{error}{ownership_notice(folder, error.pid)}") from None


async def _set_up_worktree(agent: Agent) -> None:
    from ..tools.user_command import run_worktree_setup

    with agent.frontend.waits.enter():
        try:
            await run_worktree_setup(agent.tool_context())
        except UserError:  # Its output has been shown, and the model is told.
            await agent.frontend.emit(Notice("worktree_setup failed, and is not run again in this worktree."))


def _take_up(journal: Journal, root: Path, request: Open) -> list[str]:
    """Gives what the user should know."""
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


async def _follow_if_moved(home: Path, folder: Path, git: Git) -> list[str]:
    if not (old := earlier_path(home, folder)):
        return []
    from ..admin.moved_project import follow_move

    return [await follow_move(home, old, folder, git)]


def _drop_if_unused(journal: Journal) -> None:
    if not journal.saved.is_used:
        shutil.rmtree(journal.folder, ignore_errors=True)
