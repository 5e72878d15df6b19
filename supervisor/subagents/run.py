"""Running a subagent. However it ends, its processes are gone, its work is kept, and its end is reported."""

import contextlib
import functools
import itertools

import trio

from ...protocol.events import HelperEnded, HelperStarted
from ...protocol.text import headline, valid_text
from ..agent.host import AgentHost
from ..agent.state import Agent
from ..agent.stop_checks import announce_ending
from ..conversation.trace import Traced
from ..conversation.turn import Ending, Turn
from ..errors import ToolError, UserError, describe, first_cause
from ..processes.worker import WorkerError
from ..tools.user_command import run_worktree_setup
from .registry import Subagent, SubagentSpec, subagents_of
from .reports import report_of
from .spawn import journals_folder, open_subagent
from .worker_host import loop_worker, take_turn

_LAST_WORDS_S = 2.0


class SubagentRun:
    """An object, so that a caller who is cancelled can still read how it ended."""

    def __init__(self, parent: Agent, spec: SubagentSpec, turn: Turn | None = None, name: str = "") -> None:
        self.subagent = Subagent(name or new_name(parent, spec.title or spec.role.name), spec, parent)
        self.turn = turn or Turn()
        self.ending: Ending = "interrupted"
        self.report = HelperEnded(self.subagent.name, "", status="stopped")
        self._began: float | None = None

    async def run(self, limiter: trio.CapacityLimiter) -> HelperEnded:
        """Raises nothing but a cancellation."""
        subagent, main, fault = self.subagent, self.subagent.parent.main, None
        subagents_of(main).running[subagent.name] = subagent
        try:
            await main.frontend.emit(
                HelperStarted(
                    subagent.name,
                    headline(subagent.spec.prompt, 200),
                    subagent.spec.call_id,
                    subagent.spec.is_interactive,
                )
            )
            with subagent.scope:
                async with limiter:
                    self._began = trio.current_time()
                    try:
                        await self._work()
                    except BaseExceptionGroup as group:  # Callers expect a cancellation to come bare.
                        raise first_cause(group) from None
        except Exception as error:  # Its parent is told, and the others go on.
            self.ending, fault = "error", valid_text(_described(error))
        finally:
            del subagents_of(main).running[subagent.name]
            seconds = trio.current_time() - self._began if self._began else 0
            self.report = self._reported(fault, seconds)
            subagent.parent.conversation.add_trace(
                Traced("subagent", subagent.name, self.report.status, seconds)
            )
            self._record_branch()
            with contextlib.suppress(UserError):  # The turn that next needs the disk reports that it is full.
                main.journal.append(self.report)
            with (
                trio.move_on_after(_LAST_WORDS_S, shield=True),
                contextlib.suppress(trio.BrokenResourceError),
            ):
                await main.frontend.emit(self.report)
        return self.report

    def _reported(self, fault: str | None, seconds: float) -> HelperEnded:
        return report_of(self.subagent, self.turn, self.ending, fault, seconds)

    def _record_branch(self) -> None:
        parent, isolation = self.subagent.parent, self.subagent.isolation
        if isolation and isolation.work:
            from ..worktrees.records import Records, check_result

            with contextlib.suppress(OSError):  # A branch can do without one.
                Records(parent.config.home, isolation.git.repository).change(
                    isolation.mirror.copy.name,
                    task=valid_text(parent.conversation.redactor.text(self.subagent.spec.prompt)),
                    check=check_result(self.turn.verdicts),
                )

    async def _work(self) -> None:
        subagent, spec = self.subagent, self.subagent.spec
        async with contextlib.AsyncExitStack() as stack:
            if spec.is_isolated:
                from ..worktrees.isolation import WorktreeSource, isolated

                parent = subagent.parent
                source = WorktreeSource(
                    parent.executor.git,
                    parent.permissions.gate.credentials,
                    parent.config.home,
                    parent.settings.worktree_include,
                )
                task = parent.conversation.redactor.text(spec.prompt)
                subagent.isolation = await stack.enter_async_context(
                    isolated(source, subagent.name, task, spec.earlier_worktree)
                )
            agent = await stack.enter_async_context(open_subagent(subagent))
            if subagent.isolation:
                set_up = functools.partial(run_worktree_setup, agent.tool_context())
                await subagent.isolation.begin(set_up if agent.settings.worktree_setup else None)
            try:
                with agent.permissions.in_turn_mode(spec.turn_mode):
                    await self._converse(agent)
            finally:
                if subagent.spec.is_background:  # Its checkpoint worker is about to end with it.
                    with trio.move_on_after(_LAST_WORDS_S, shield=True):
                        await agent.executor.checkpoints.settle()

    async def _converse(self, agent: Agent) -> None:
        agent.conversation.inbox.add_prompt(self.subagent.spec.prompt, self.subagent.spec.hidden_context)
        async with loop_worker(agent) as worker:
            ending = await take_turn(worker, agent.settings, self._host_for(agent))
        await announce_ending(agent, self.turn, ending, self.turn.complaint(ending))
        await agent.conversation.know_price()
        if ending == "done" and (afterwards := self.subagent.spec.afterwards):
            await afterwards(agent)
        self.ending = ending

    def _host_for(self, agent: Agent) -> AgentHost:
        return AgentHost(agent, self.turn)


def new_name(parent: Agent, title: str, *, is_numbered: bool = True) -> str:
    """The folder for its journal claims the name, also against those from before a resume."""
    (folder := journals_folder(parent)).mkdir(exist_ok=True)
    names = (f"{title}-{number}" if is_numbered or number > 1 else title for number in itertools.count(1))
    name = next(name for name in names if not (folder / name).exists())
    (folder / name).mkdir()
    return name


def _described(cause: Exception) -> str:
    if isinstance(cause, WorkerError):
        return f"Its process {cause.fault}."
    return str(cause) if isinstance(cause, ToolError) else describe(cause)
