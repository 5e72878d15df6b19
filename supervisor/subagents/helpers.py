"""Helpers: the subagents of the task tool. A call may wait for one, or leave it to work in the background."""

import math
import time
from collections.abc import Sequence

import trio
from msgspec.structs import replace

from ...protocol.conversation import ToolCall
from ...protocol.text import headline
from ..agent.host import AgentHost
from ..agent.state import Agent, caller_of
from ..conversation.turn import Turn
from ..errors import UsageError, did_you_mean
from ..execution.jobs import SubagentJob
from ..tools.base import Result, ToolContext
from .assignments import Assignment, load_assignment, save_assignment
from .limiter import limiter_for
from .registry import SubagentSpec, subagents_of
from .reports import for_the_model
from .run import SubagentRun, new_name
from .spawn import journals_folder

_IN_THE_BACKGROUND = (
    "{name} works in the background, and its result will come to you. Go on with other work, or call wait. "
    "message_helper steers it."
)


class _Run(SubagentRun):
    def __init__(
        self, parent: Agent, spec: SubagentSpec, turn: Turn, name: str, assignment: Assignment
    ) -> None:
        super().__init__(parent, spec, turn, name)
        self.assignment, self.folder = assignment, journals_folder(parent) / name
        self.calling = trio.Lock()  # Held while its calls run.
        self.early_messages: list[str] = []

    def note(self, **changes: str | bool) -> None:
        self.assignment = replace(self.assignment, **changes)
        if not self.subagent.parent.parent:
            save_assignment(self.folder, self.assignment)

    def _host_for(self, agent: Agent) -> AgentHost:
        if isolation := self.subagent.isolation:
            self.note(worktree=isolation.mirror.copy.name)
        return _Host(agent, self)


class _Host(AgentHost):
    def __init__(self, agent: Agent, run: _Run) -> None:
        super().__init__(agent, run.turn)
        self._run = run
        while run.early_messages:
            agent.conversation.inbox.add_prompt(run.early_messages.pop(0))

    async def run_calls(self, calls: Sequence[ToolCall]) -> bool:
        async with self._run.calling:
            return await super().run_calls(calls)


class Helper(SubagentJob):
    """One run of a helper. It is awaited if it works in the background."""

    run: _Run

    @property
    def has_time_limit(self) -> bool:
        return True  # Its steps are limited.

    @property
    def shares_files(self) -> bool:
        return not (self.run.assignment.is_read_only or self.run.assignment.is_isolated)

    def result(self) -> str:
        run = self.run
        if run.assignment.is_owed:
            run.note(is_owed=False)
        return for_the_model(run.report, run.subagent.parent.frontend.audience, run.assignment.is_isolated)

    def report(self) -> str:
        return (
            f"[{self.name} has ended]\n{self.result()}"
            if self.ended.is_set()
            else f"[{self.name} is at work]"
        )

    def last_words(self) -> str:
        return f"The helper {self.name} has ended. Its report:\n{self.result()}"

    def tell(self, text: str) -> None:
        agent = self.run.subagent.opened
        if agent and (agent.journal.history.messages or agent.conversation.inbox.has_prompt):
            agent.conversation.inbox.add_prompt(text)
        else:
            self.run.early_messages.append(text)

    def stop(self) -> None:
        self.run.subagent.scope.cancel()


async def delegate(
    call: ToolContext, assignment: Assignment, prompt: str, name: str, *, waits: bool
) -> Result:
    limiter = await limiter_for(parent := caller_of(call))
    name = new_name(parent, name or assignment.role, is_numbered=not name)
    if not waits:
        if call.before_change and not (assignment.is_read_only or assignment.is_isolated):
            await call.before_change()
        _start(parent, limiter, name, assignment, prompt)
        return Result(_IN_THE_BACKGROUND.format(name=name))
    helper = _start(parent, limiter, name, assignment, prompt, call)
    try:
        with call.executor.background.foreground(math.inf):
            await helper.ended.wait()
        if helper.shares_files:
            async with helper.run.calling:  # The checkpoint of a call that has begun is the turn's.
                _send_to_background(helper)
        else:
            _send_to_background(helper)
    except trio.Cancelled:
        helper.stop()
        with trio.CancelScope(shield=True):
            await helper.ended.wait()
        output = call.output.follow(call.conversation.new_capture(call.max_bytes))
        output.feed(helper.result().encode(), final=True)
        raise
    if helper.is_awaited:
        return Result(f"The user has moved it. {_IN_THE_BACKGROUND.format(name=name)}")
    call.turn.denials += _outcome_of(helper).denials
    return Result(helper.result(), failed=helper.has_failed)


async def message(parent: Agent, name: str, text: str) -> str:
    """Steers one that works, and gives one that has ended a follow-up. Gives what has happened."""
    limiter = await limiter_for(parent)
    if helper := subagents_of(parent).helpers.get(name):
        helper.tell(text)
        return f"{name} gets it at its next step."
    folders = {one.name: one for one in journals_folder(parent).glob("*")}
    if not (assignment := load_assignment(folders[name]) if name in folders else None):
        known = [one for one, folder in folders.items() if load_assignment(folder)]
        hint = did_you_mean(name, known) or f" Helpers: {', '.join(known[-20:]) or 'none'}."
        raise UsageError(f"No helper called {name!r} takes messages.{hint}")
    if assignment.role not in parent.permissions.known_roles.by_name:
        raise UsageError(f"{name} cannot go on, since its role {assignment.role} is gone.")
    _start(parent, limiter, name, assignment, text)
    return _IN_THE_BACKGROUND.format(name=name)


def _start(
    parent: Agent,
    limiter: trio.CapacityLimiter,
    name: str,
    assignment: Assignment,
    prompt: str,
    call: ToolContext | None = None,
) -> Helper:
    """With a call, that waits for it."""
    helper = Helper(_new_run(parent, name, assignment, prompt, call), name=name, is_awaited=call is None)
    helper.wakes = parent.frontend.shows_own_turns and not parent.permissions.turn_mode
    if not parent.parent:
        subagents_of(parent).helpers[name] = parent.executor.background.subagents[name] = helper
    parent.executor.nursery.start_soon(_live, helper, limiter)
    return helper


def _new_run(parent: Agent, name: str, assignment: Assignment, prompt: str, call: ToolContext | None) -> _Run:
    is_held = parent.permissions.mode != "build" or parent.permissions.is_read_only
    shares_files = not (assignment.is_read_only or assignment.is_isolated)
    spec = SubagentSpec(
        role=parent.permissions.known_roles.by_name[assignment.role],
        prompt=prompt,
        turn_mode="research" if assignment.is_read_only or is_held else None,
        is_isolated=assignment.is_isolated,
        earlier_worktree=assignment.worktree,
        is_background=call is None,
        call_id=call.id if call and not parent.parent else None,
        before_change=call.before_change if call and shares_files else None,
    )
    turn = Turn(began_at=time.time(), task=headline(f"helper {name}: {prompt}", 60))
    if call:  # What it changes in its parent's files is part of that turn, for undo and for the checks.
        turn = Turn(began_at=call.turn.began_at, task=call.turn.task)
        turn.unchecked = call.turn.unchecked if shares_files else []
    run = _Run(parent, spec, turn, name, assignment)
    run.note(is_owed=True)
    return run


async def _live(helper: Helper, limiter: trio.CapacityLimiter) -> None:
    parent = helper.run.subagent.parent
    registry = subagents_of(parent)
    try:
        while (await (run := helper.run).run(limiter)).status == "done" and (late := _unread(run)):
            helper.run = _new_run(parent, helper.name, run.assignment, late, None)
            helper.run.turn.unchecked, helper.run.turn.denials = run.turn.unchecked, run.turn.denials
    finally:
        registry.helpers.pop(helper.name, None)
        helper.has_failed = helper.run.report.status != "done"
        if helper.is_awaited:
            registry.unsettled.append(_outcome_of(helper))
            parent.executor.background.unreported.append(helper)
            if helper.run.report.status != "stopped":
                parent.conversation.inbox.wake()
        helper.ended.set()


def _unread(run: _Run) -> str:
    """What came after its last step."""
    agent = run.subagent.opened
    return "\n\n".join([*run.early_messages, *(agent.conversation.inbox.prompts if agent else ())])


def _send_to_background(helper: Helper) -> None:
    if not (helper.ended.is_set() or helper.run.subagent.parent.parent):
        subagent, turn = helper.run.subagent, helper.run.turn
        helper.is_awaited = True
        subagent.spec = replace(subagent.spec, is_background=True, call_id=None, before_change=None)
        turn.began_at, turn.task, turn.unchecked = time.time(), f"helper {helper.name}", []
        subagent.part_from_parent()


def _outcome_of(helper: Helper) -> Turn:
    """What its parent's turn answers for. A read-only helper was only held to its own terms."""
    run = helper.run
    counts = not run.assignment.is_read_only or run.subagent.parent.permissions.is_read_only
    return Turn(denials=run.turn.denials * counts, unchecked=run.turn.unchecked * helper.shares_files)
