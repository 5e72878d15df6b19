"""Helpers: the subagents of the task tool. A call may wait for one, or leave it to work in the background."""

import math
import time
from collections.abc import Sequence

import msgspec
import trio
from msgspec.structs import replace

from ...protocol.conversation import ToolCall
from ...protocol.text import headline
from ..agent.host import AgentHost
from ..agent.state import Agent, caller_of
from ..conversation.turn import Turn
from ..errors import UsageError, did_you_mean
from ..tools.base import Result, ToolContext
from .assignments import Assignment, load_assignment, save_assignment
from .background import BackgroundSubagent
from .limiter import limiter_for
from .registry import SubagentSpec, subagents_of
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


class Helper(BackgroundSubagent[_Run], kw_only=True):
    """A helper from its task, or a follow-up, to its result."""

    earlier_answers: list[str] = msgspec.field(default_factory=list)  # Before messages that came late.

    @property
    def shares_files(self) -> bool:
        return not (self.run.assignment.is_read_only or self.run.assignment.is_isolated)

    def result(self) -> str:
        if self.run.assignment.is_owed:
            self.run.note(is_owed=False)
        unread = _unread(self.run)
        remark = unread and f"[It ended before it read this message: {headline(unread, 200)}]"
        return "\n\n".join(filter(None, [*self.earlier_answers, super().result(), remark]))

    def tell(self, text: str, *, is_from_user: bool) -> str:
        agent = self.run.subagent.opened
        if agent and (agent.journal.history.messages or agent.conversation.inbox.has_prompt):
            agent.conversation.inbox.add_prompt(text)
        else:
            self.run.early_messages.append(text)
        if self.owes_result and not self.is_awaited:  # It was set aside, and is wanted again.
            self.promise_result()
        return f"Sent to {self.name}." if is_from_user else f"{self.name} gets it at its next step."

    def promise_result(self) -> None:
        parent = self.run.subagent.parent
        self.owes_result = self.is_awaited = True
        self.wakes = parent.frontend.shows_own_turns and not parent.permissions.turn_mode

    async def work(self, limiter: trio.CapacityLimiter) -> None:
        parent = self.run.subagent.parent
        while (await (run := self.run).run(limiter)).status == "done":
            if run.subagent.scope.cancel_called or not (late := _unread(run)):
                break
            self.earlier_answers.append(run.report.summary)
            self.run = _new_run(parent, self.name, run.assignment, late, None)
            self.run.turn.unchecked, self.run.turn.denials = run.turn.unchecked, run.turn.denials
        if self.owes_result:
            subagents_of(parent).unsettled.append(_outcome_of(self))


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
    if helper.owes_result:
        return Result(f"The user has moved it. {_IN_THE_BACKGROUND.format(name=name)}")
    call.turn.denials += _outcome_of(helper).denials
    return Result(helper.result(), failed=helper.has_failed, breakdown=helper.breakdown)


async def message(parent: Agent, name: str, text: str, *, is_from_user: bool) -> str:
    """Steers one that works, and gives one that has ended a follow-up. Gives what has happened."""
    limiter = await limiter_for(parent)
    if (job := parent.executor.background.subagents.get(name)) and not job.ended.is_set():
        return job.tell(text, is_from_user=is_from_user)
    folders = {one.name: one for one in journals_folder(parent).glob("*")}
    if not (assignment := load_assignment(folders[name]) if name in folders else None):
        known = [one for one, folder in folders.items() if load_assignment(folder)]
        hint = did_you_mean(name, known) or f" Subagents: {', '.join(known[-20:]) or 'none'}."
        raise UsageError(f"No subagent called {name!r} takes messages.{hint}")
    if assignment.role not in parent.permissions.known_roles.by_name:
        raise UsageError(f"{name} cannot go on, since its role {assignment.role} is gone.")
    _start(parent, limiter, name, assignment, text)
    return f"Sent to {name}." if is_from_user else _IN_THE_BACKGROUND.format(name=name)


def _start(
    parent: Agent,
    limiter: trio.CapacityLimiter,
    name: str,
    assignment: Assignment,
    prompt: str,
    call: ToolContext | None = None,
) -> Helper:
    """With a call, that waits for it."""
    helper = Helper(_new_run(parent, name, assignment, prompt, call), name=name)
    if not call:
        helper.promise_result()
    helper.start(limiter)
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
    turn = Turn(began_at=time.time(), task=headline(f"subagent {name}: {prompt}", 60))
    if call:  # What it changes in its parent's files is part of that turn, for undo and for the checks.
        turn = Turn(began_at=call.turn.began_at, task=call.turn.task)
        turn.unchecked = call.turn.unchecked if shares_files else []
    run = _Run(parent, spec, turn, name, assignment)
    run.note(is_owed=True)
    return run


def _unread(run: _Run) -> str:
    """What came after its last step."""
    agent = run.subagent.opened
    return "\n\n".join([*run.early_messages, *(agent.conversation.inbox.prompts if agent else ())])


def _send_to_background(helper: Helper) -> None:
    if not (helper.ended.is_set() or helper.run.subagent.parent.parent):
        subagent, turn = helper.run.subagent, helper.run.turn
        helper.promise_result()
        subagent.spec = replace(subagent.spec, is_background=True, call_id=None, before_change=None)
        turn.began_at, turn.task, turn.unchecked = time.time(), f"subagent {helper.name}", []
        subagent.part_from_parent()


def _outcome_of(helper: Helper) -> Turn:
    """What its parent's turn answers for. A read-only helper was only held to its own terms."""
    run = helper.run
    counts = not run.assignment.is_read_only or run.subagent.parent.permissions.is_read_only
    return Turn(denials=run.turn.denials * counts, unchecked=run.turn.unchecked * helper.shares_files)
