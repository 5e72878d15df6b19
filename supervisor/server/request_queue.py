"""The request queue. What was typed applies in order; what stops or answers, at once."""

import contextlib
import os
from collections import deque
from typing import NamedTuple

import trio
from msgspec.structs import replace

from ...protocol.diffs import DiffRequest
from ...protocol.events import Notice
from ...protocol.interaction import (
    CommandEnded,
    CommandStarted,
    Held,
    Info,
    Queued,
    Recalled,
    Returned,
    Status,
)
from ...protocol.requests import (
    Detach,
    Interrupt,
    Leave,
    ListModels,
    NextMode,
    Open,
    Prompt,
    SetOption,
    SetPermission,
    Withdraw,
)
from ...protocol.text import one_line, valid_text
from ..agent.background_jobs import watch_jobs
from ..agent.goal import set_goal
from ..agent.prewarm import study_model, use_the_typing
from ..agent.state import Agent
from ..agent.status import announce_sandbox
from ..agent.structured_output import output_instruction
from ..agent.turn_runner import TurnRunner, return_prompts
from ..commands.base import Reopen
from ..commands.dispatch import hide_key_in, is_in_table, run_command_line
from ..commands.parse import as_command
from ..conversation.inbox import TurnRequest
from ..cost.ledger import usage_of
from ..errors import UsageError
from ..permissions.modes import is_task
from .autocomplete import Completer, Previewer
from .input_history import InputHistory

_InOrder = (
    Prompt | Withdraw | Interrupt | NextMode | SetPermission | SetOption | ListModels | DiffRequest | Leave
)


class _Open(NamedTuple):
    agent: Agent
    turns: TurnRunner


class RequestQueue:
    """Outlives its sessions, so nothing that is typed while one opens is lost."""

    def __init__(self, opening: Open) -> None:
        self.completer, self.previewer = Completer(), Previewer()
        self._is_typed, self._last_status = opening.attendance == "present", opening.last_status
        self._remark = ""
        self._waiting: deque[_InOrder] = deque()
        self._arrival = trio.lowlevel.ParkingLot()
        self._taken_back: list[Prompt] = []
        self._command: trio.CancelScope | None = None
        self._open: _Open | None = None
        self._is_admitting = False  # A prompt has left the queue, and is not yet a command or in the inbox.

    @property
    def has_work(self) -> bool:
        is_running = self._command is not None or (self._open is not None and self._open.turns.is_running)
        return is_running or self._is_admitting or bool(self._waiting_prompts())

    @property
    def first_prompt(self) -> str:
        return next((one.text for one in self._waiting_prompts()), "")

    def is_command(self, prompt: Prompt) -> bool:
        return self._command_in(prompt) is not None

    def take(self, request: _InOrder | Detach) -> None:
        if isinstance(request, Detach):
            if self._open:
                self._open.agent.executor.background.detach()
            return
        if isinstance(request, Interrupt) and self._open and not self._command:
            for plugin in self._open.agent.session.plugins:
                plugin.on_interrupt(self._open.agent)
        if isinstance(request, Interrupt | Leave):
            if self._command:
                self._command.cancel()
            if self._open:
                self._open.turns.interrupt()
                self._open.agent.session.hooks.unawaited.cancel()
        is_held_up = self._command or any(map(self._command_in, self._waiting))
        if self._open and is_held_up and isinstance(request, Withdraw | Interrupt):
            self._taken_back += self._waiting_prompts()
            self._waiting = deque(one for one in self._waiting if not isinstance(one, Prompt))
        self._waiting.append(request)
        self._arrival.unpark_all()

    async def serve(self, agent: Agent) -> Reopen | None:
        """Until a command asks for another session, or the user leaves."""
        frontend = agent.frontend
        if self._last_status:
            await _restore(agent, self._last_status)
        if self._remark:
            await frontend.emit(Info(self._remark))
        turns = TurnRunner(agent.conversation.inbox)
        history = InputHistory(agent.config.home, agent.workspace.root)
        self._open = _Open(agent, turns)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(turns.run, agent)
            if self._is_typed:
                await frontend.publish_status()
                await agent.session.publish_commands()
                await frontend.emit(Recalled(history.load()))
                for task in (self.completer.run, self.previewer.run, watch_jobs, _get_ready):
                    nursery.start_soon(task, agent)
                nursery.start_soon(study_model, agent.conversation)
                for plugin in agent.session.plugins:
                    nursery.start_soon(plugin.on_start, agent)
            reopen = None
            while reopen is None:
                while not self._waiting:
                    await self._arrival.park()
                request = self._waiting.popleft()
                if isinstance(request, Leave):
                    await _take_leave(request, agent)
                    break
                if isinstance(request, Prompt):
                    self._is_admitting = True
                    request = await self._received(request, agent, history)
                reopen = await self._apply(request, agent, turns)
                self._is_admitting = False
            self._open, self._remark = None, reopen.remark if reopen else ""
            self._last_status = frontend.status.shown if reopen and reopen.keeps_status else None
            nursery.cancel_scope.cancel()
        for plugin in agent.session.plugins:
            await plugin.aclose(is_leaving=reopen is None)
        return reopen

    async def _received(self, prompt: Prompt, agent: Agent, history: InputHistory) -> Prompt:
        if prompt.piped:
            from ..agent.piped_input import with_piped_input

            await agent.conversation.secret_scanner.scan(agent.workspace.folders)
            prompt = await with_piped_input(prompt, agent.conversation)
        hide_key_in(prompt.text, agent)
        if self._is_typed:
            history.add(agent.conversation.redactor.authored(valid_text(prompt.text)))
        return prompt

    async def _apply(self, request: _InOrder, agent: Agent, turns: TurnRunner) -> Reopen | None:
        if isinstance(request, Prompt) and (line := self._command_in(request)):
            # Until its own turn is submitted, which would lose its mode by joining a plugin's.
            with agent.conversation.inbox.holding_wakeups():
                return await self._run_command(line, request, agent, turns)
        if isinstance(request, DiffRequest):
            from ..commands.diff.show import update_diff

            with agent.conversation.inbox.holding_wakeups():
                await update_diff(agent, request, is_busy=turns.is_running or self._command is not None)
        match request:
            case Prompt(text=text) if text.strip():
                await _submit(TurnRequest(valid_text(text)), request, agent, turns)
            case NextMode(to=to):
                from ..commands.modes import next_mode

                await next_mode(agent, to)
            case SetPermission(to=to):
                agent.config.change(permission=to)
                await agent.frontend.publish_status()
            case SetOption():
                from ..commands.options import set_option

                await set_option(agent, request, is_busy=turns.is_running or self._command is not None)
            case ListModels():
                from ..commands.options import list_models

                agent.executor.nursery.start_soon(list_models, agent)
            case Withdraw():
                await self._give_back(agent)
                await return_prompts(agent.conversation)
            case Interrupt():
                turns.interrupt()
                await self._give_back(agent)
        return None

    async def _run_command(self, line: str, prompt: Prompt, agent: Agent, turns: TurnRunner) -> Reopen | None:
        conversation = agent.conversation
        outcome, result, charged = "interrupted", None, len(conversation.ledger.charges)
        self._command, self._is_admitting = trio.CancelScope(), False
        await agent.frontend.emit(CommandStarted(line))
        async with trio.open_nursery() as nursery:
            if self._is_typed:
                nursery.start_soon(self._show_what_waits, agent, turns)
            with self._command:
                outcome, result = await run_command_line(agent, line, turns.is_running)
            self._command = None
            self._arrival.unpark_all()
        await agent.frontend.publish_status()
        charges = [] if turns.is_running else conversation.ledger.charges[charged:]
        await agent.frontend.emit(
            CommandEnded(
                outcome,
                starts_turn=isinstance(result, TurnRequest),
                reopens=isinstance(result, Reopen),
                requests=len(charges),
                usage=usage_of(charges),
                cost_usd=conversation.ledger.cost(charges),
            )
        )
        if isinstance(result, TurnRequest):
            await _submit(result, prompt, agent, turns)
        return result if isinstance(result, Reopen) else None

    async def _show_what_waits(self, agent: Agent, turns: TurnRunner) -> None:
        """Until the command ends. It is not cancelled, which could lose a message on its way back."""
        shown: tuple[str, ...] = ()
        while True:
            held = tuple(valid_text(one.text) for one in self._waiting_prompts()) if self._command else ()
            if self._waiting and not isinstance(self._waiting[0], Prompt | Leave):
                await self._apply(self._waiting.popleft(), agent, turns)
            elif held != shown:
                await agent.frontend.emit(Held(shown := held))
            elif self._command:
                await self._arrival.park()
            else:
                return

    async def _give_back(self, agent: Agent) -> None:
        """Not the commands: joined to one of them, a message would run as its argument."""
        prompts, self._taken_back = self._taken_back, []
        for line in filter(None, map(self._command_in, prompts)):
            await agent.frontend.emit(Notice(f"Not run: {one_line(line)}"))
        if messages := [valid_text(one.text) for one in prompts if not self._command_in(one)]:
            await agent.frontend.emit(Returned("\n".join(messages)))

    def _waiting_prompts(self) -> list[Prompt]:
        return [one for one in self._waiting if isinstance(one, Prompt)]

    def _command_in(self, request: _InOrder) -> str | None:
        if not isinstance(request, Prompt) or request.is_literal:
            return None
        return as_command(valid_text(request.text), self._is_typed, self._is_command)

    def _is_command(self, name: str) -> bool:
        is_custom = self._open is not None and self._open.agent.session.skills.has_command(name)
        return is_custom or is_in_table(name)


async def _restore(agent: Agent, status: Status) -> None:
    """After a crash or a fork. What was changed for the session alone is in no file, so it is handed back."""
    agent.config.change(
        permission=status.permission, sandbox=status.sandbox_mode, reasoning_effort=status.effort
    )
    for folder in map(os.fsdecode, status.added_folders):
        try:
            agent.add_directory(folder)
        except UsageError as error:
            await agent.frontend.emit(Notice(valid_text(str(error))))


async def _submit(request: TurnRequest, prompt: Prompt, agent: Agent, turns: TurnRunner) -> None:
    """`prompt` is what the front end sent, which may have been a command."""
    frontend = agent.frontend
    if prompt.goal:
        await set_goal(agent.conversation, valid_text(prompt.goal))
    was_running = turns.is_running
    schema = "" if was_running else prompt.output_schema
    hidden = [request.hidden_context, valid_text(prompt.context), output_instruction(schema)]
    context = "\n\n".join(filter(None, hidden))
    agent.conversation.inbox.submit(
        replace(request, hidden_context=context, output_schema=schema, is_unattended=prompt.is_unattended)
    )
    if was_running:
        await frontend.emit(Queued(agent.conversation.inbox.prompts))
    await frontend.publish_status()
    mode = request.mode or agent.permissions.mode
    if mode == "brainstorm" and frontend.attendance == "present" and is_task(request.prompt):
        await frontend.emit(Info("Brainstorm changes nothing. Shift+Tab or /build lets the agent do this."))


async def _take_leave(request: Leave, agent: Agent) -> None:
    if request.keeps_background and (words := await agent.executor.background.release()):
        await agent.frontend.emit(Notice(words))


async def _get_ready(agent: Agent) -> None:
    """While the user types their first message."""
    with contextlib.suppress(OSError):  # The first call meets the same fault, and reports it.
        await announce_sandbox(agent)
    await use_the_typing(agent)
