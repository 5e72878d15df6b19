"""Spawning a subagent: an agent with a conversation, workers and background jobs of its own."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import trio
from msgspec.structs import replace

from ...protocol.events import Notice
from ..agent.state import Agent, Delegation
from ..checkpoints.recorder import Checkpoints
from ..conversation.state import Conversation
from ..conversation.window import ContextWindow
from ..errors import UserError
from ..execution.background import BackgroundJobs
from ..execution.executor import Executor
from ..journal.journal import open_journal
from ..journal.reader import JOURNAL_NAME
from ..journal.store import begin_journal
from ..permissions.roles import MODEL_FAMILIES
from ..permissions.state import Permissions
from ..processes.environment import without_git_location
from ..processes.pool import WorkerPool
from ..providers.base import Endpoint
from ..providers.endpoints import connect, models_at
from ..sandbox.folders import hold_project
from ..settings.presets import PRESETS, serves_claude
from ..workspace.paths import Mirror, Workspace
from ..worktrees.location import from_users_checkout
from .registry import Subagent


def journals_folder(agent: Agent) -> Path:
    return agent.main.journal.folder / "helpers"


@asynccontextmanager
async def open_subagent(subagent: Subagent) -> AsyncIterator[Agent]:
    """When the block ends, every process of the subagent has ended."""
    parent, spec = subagent.parent, subagent.spec
    workspace, gate = parent.workspace, parent.permissions.gate
    mirror = subagent.isolation.mirror if subagent.isolation else spec.worktree
    is_visiting = False  # It works in a worktree that is neither its own nor its parent's.
    if mirror and spec.worktree:
        is_visiting, workspace = mirror.copy != mirror.original, _all_of(mirror, workspace)
    elif mirror:
        workspace = replace(
            workspace,
            root=mirror.forth(workspace.root),
            added=workspace.added if spec.has_added_folders else (),
            isolations=(*workspace.isolations, mirror),
        )
    if mirror:
        env = without_git_location(gate.git.env)
        gate = replace(gate, git=replace(gate.git, env=env)).in_worktree(mirror)
    endpoint = await _endpoint_for(spec.role.model, parent)
    await parent.conversation.ledger.require_price(endpoint)
    is_same_model = endpoint == parent.conversation.model.endpoint
    overrides = {**spec.role.overrides(parent.settings), **spec.settings}
    if spec.role.model in MODEL_FAMILIES and PRESETS[endpoint.provider].is_cloud and not is_same_model:
        # The account may not have that model, and a cloud does not say so beforehand.
        overrides["fallback_models"] = (
            parent.conversation.model.endpoint.model,
            *parent.settings.fallback_models,
        )
    config = parent.config.with_overrides(**endpoint.as_settings(), **overrides)
    async with AsyncExitStack() as stack:
        (folder := journals_folder(parent) / subagent.name).mkdir(parents=True, exist_ok=True)
        if not (folder / JOURNAL_NAME).exists():  # One that is resumed has one.
            begin_journal(folder, workspace.root)
        journal = stack.enter_context(open_journal(folder, parent.conversation.redactor))
        journal.belong_to(parent.journal)
        model = parent.conversation.model
        connections = await stack.enter_async_context(AsyncExitStack())
        if not is_same_model:
            connections.push_async_callback((model := connect(endpoint, config.settings)).aclose)
        stack.enter_context(hold_project(config.home, workspace.root))
        sandbox = parent.executor.sandbox
        ports = (
            stack.enter_context(sandbox.isolating(workspace))
            if workspace.isolations != parent.workspace.isolations
            else None
        )
        outer = await stack.enter_async_context(trio.open_nursery())
        nursery = await outer.start(_lend_a_nursery)
        assert isinstance(nursery, trio.Nursery)
        # As in the main session, Esc reaches the calls first: they end, and are recorded, before the rest.
        nursery.cancel_scope.shield = True
        stack.callback(nursery.cancel_scope.cancel)
        frontend = parent.frontend.for_subagent(
            subagent.name,
            parent.main.frontend.emit,
            is_alone=spec.is_unattended,
            asker=spec.asker,
        )
        window = (
            parent.conversation.window.for_another_conversation()
            if is_same_model
            else ContextWindow(endpoint, config.settings)
        )
        conversation = Conversation(
            config, frontend, journal, model, window, parent.conversation.ledger, parent.conversation
        )
        workers = WorkerPool(nursery, parent.executor.processes, gate.git.env, sandbox.launch, subagent.name)
        if ports:
            nursery.start_soon(ports.serve, workers, frontend.emit)
        checkpoints = parent.executor.checkpoints
        background = BackgroundJobs(nursery, journal, conversation.inbox.add_note)
        above = None if is_visiting else parent.executor
        executor = Executor(config, workspace, gate, workers, checkpoints, background, nursery, above)

        def part_from_parent() -> None:
            """/model closes the session's connection. A checkpoint worker records one call, of one folder."""
            executor.checkpoints = Checkpoints(
                config.home, workspace.root, gate, workers, nursery, frontend.emit
            )
            if is_same_model:
                connections.push_async_callback(conversation.reconnect().aclose)

        subagent.part_from_parent = part_from_parent
        if subagent.spec.is_background or is_visiting:
            part_from_parent()
        permissions = Permissions(
            gate, config, journal.history, parent.permissions.known_roles, parent.permissions, spec.role
        )
        delegation = Delegation(
            parent=parent,
            prompt=spec.prompt,
            briefing=subagent.briefing(workspace),
            is_isolated=spec.is_isolated,
            is_checked=spec.is_checked,
            before_change=spec.before_change,
        )
        subagent.opened = Agent.of(parent.session, conversation, executor, permissions, delegation)
        yield subagent.opened


def _all_of(worktree: Mirror, parents: Workspace) -> Workspace:
    """A conflict may lie outside the folder that the session was started in."""
    root = worktree.forth(parents.root)
    added = parents.added if root == worktree.copy else (*parents.added, worktree.copy)
    if root == parents.root or not (mirror := from_users_checkout(worktree)):
        return replace(parents, added=added)
    return replace(parents, root=root, added=added, worktree=None, isolations=(mirror,))


async def _lend_a_nursery(task_status: trio.TaskStatus[trio.Nursery]) -> None:
    """One whose scope does not hold the caller."""
    async with trio.open_nursery() as nursery:
        task_status.started(nursery)
        await trio.sleep_forever()


async def _endpoint_for(model: str | None, parent: Agent) -> Endpoint:
    endpoint = parent.conversation.model.endpoint
    if model and model in MODEL_FAMILIES:
        model = await _newest_of(model, parent) if serves_claude(endpoint.provider) else None
    return replace(endpoint, model=model) if model else endpoint


async def _newest_of(family: str, parent: Agent) -> str | None:
    endpoint, names = parent.conversation.model.endpoint, list[str]()
    if pinned := parent.config.inherited.get(f"ANTHROPIC_DEFAULT_{family.upper()}_MODEL"):
        return pinned
    if PRESETS[endpoint.provider].is_cloud:
        from ..providers.clouds import claude_beside

        newest = claude_beside(endpoint, family)
    else:
        with suppress(UserError):  # Many gateways list no models.
            names = await models_at(endpoint, parent.settings)
        newest = next((name for name in (*names, endpoint.model) if family in name), None)
    if not newest:
        words = f"{endpoint.server} lists no {family} model, so the subagent uses {endpoint.model}."
        await parent.frontend.emit(Notice(words))
    return newest
