"""A helper's own session: its parent's, with a conversation, workers and jobs of its own."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from pathlib import Path

import trio
from msgspec.structs import replace

from ...protocol.events import Delta, Event, Relayable, Relayed
from ..agent.state import Session
from ..checkpoints.recorder import Checkpoints
from ..conversation.inbox import Inbox
from ..conversation.window import ContextWindow
from ..execution.background import BackgroundJobs
from ..frontend import Emit
from ..journal.entries import ModelChosen
from ..journal.journal import open_journal
from ..journal.reader import JOURNAL_NAME
from ..journal.store import begin_journal
from ..processes.environment import without_git_location
from ..processes.pool import WorkerPool
from ..providers.base import Endpoint
from ..providers.endpoints import connect, models_at
from .registry import Subagent

# Claude Code's agent files name a family, which means something only to Anthropic.
FAMILIES = ("sonnet", "opus", "haiku")


def journals_folder(session: Session) -> Path:
    return session.main.journal.folder / "helpers"


@asynccontextmanager
async def open_helper(helper: Subagent) -> AsyncIterator[Session]:
    """When the block ends, every process of the helper has ended."""
    parent, order = helper.parent, helper.order
    workspace, gate, env = parent.workspace, parent.gate, parent.env
    if helper.isolation:
        mirror = helper.isolation.mirror
        workspace = replace(
            workspace,
            root=mirror.forth(workspace.root),
            added=workspace.added if order.has_added_folders else (),
            isolations=(*workspace.isolations, mirror),
        )
        env = without_git_location(env)
        gate = replace(gate, git=replace(gate.git, env=env)).in_worktree(mirror)
    endpoint = await _endpoint_for(order.role.model, parent)
    await parent.ledger.require_price(ModelChosen.of(endpoint))
    is_alone = parent.attendance == "nobody" or (order.is_background and not order.is_teammate)
    is_same_model = endpoint == parent.model.endpoint
    settings = replace(parent.settings, model=endpoint.model, **order.settings)
    async with AsyncExitStack() as stack:
        (folder := journals_folder(parent) / helper.name).mkdir(parents=True, exist_ok=True)
        if not (folder / JOURNAL_NAME).exists():  # A teammate that is resumed has one.
            begin_journal(folder, workspace.root)
        journal = stack.enter_context(open_journal(folder, parent.redactor))
        journal.belong_to(parent.journal)
        model = parent.model
        if order.is_background or not is_same_model:  # /model closes the session's connection.
            model = await stack.enter_async_context(aclosing(connect(endpoint, settings)))
        around = await stack.enter_async_context(trio.open_nursery())
        nursery = await around.start(_lend_a_nursery)
        assert isinstance(nursery, trio.Nursery)
        # As in the main session, Esc reaches the calls first: they end, and are recorded, before the rest.
        nursery.cancel_scope.shield = True
        stack.callback(nursery.cancel_scope.cancel)
        inbox, emit = Inbox(), _relaying(helper.name, parent.main.emit)
        workers = WorkerPool(nursery, parent.processes, env, parent.sandbox.launch, helper.name)
        checkpoints = parent.checkpoints
        if order.is_background:  # A worker records one call at a time.
            checkpoints = Checkpoints(parent.home, workspace.root, gate, workers, nursery, emit)
            checkpoints.wants_filling = False
        helper.session = replace(
            parent,
            helper=helper,
            settings=settings,
            workspace=workspace,
            env=env,
            gate=gate,
            model=model,
            window=parent.window.for_another_conversation()
            if is_same_model
            else ContextWindow(endpoint, settings),
            journal=journal,
            inbox=inbox,
            workers=workers,
            checkpoints=checkpoints,
            background=BackgroundJobs(nursery, journal, inbox.add_note),
            attendance="nobody" if is_alone else "approvals",
            emit=emit,
            nursery=nursery,
            errand=order.errand,
            attempts=0,
        )
        yield helper.session


async def _lend_a_nursery(task_status: trio.TaskStatus[trio.Nursery]) -> None:
    """One whose scope does not hold the caller."""
    async with trio.open_nursery() as nursery:
        task_status.started(nursery)
        await trio.sleep_forever()


async def _endpoint_for(model: str | None, parent: Session) -> Endpoint:
    endpoint = parent.model.endpoint
    if model in FAMILIES:
        names = await models_at(endpoint, parent.settings) if endpoint.provider == "anthropic" else []
        model = next((name for name in names if model in name), None)  # The newest comes first.
    return replace(endpoint, model=model) if model else endpoint


def _relaying(name: str, emit: Emit) -> Emit:
    async def relay(event: Event) -> None:
        if isinstance(event, Relayable) and not isinstance(event, Delta):
            await emit(Relayed(name, event))

    return relay
