"""Where an open session takes requests. What was typed applies in order; what stops or answers, at once."""

import contextlib
from collections import deque
from typing import NamedTuple

import trio

from ...protocol.events import Notice
from ...protocol.interaction import CommandEnded, CommandStarted, Held, Info, Queued, Recalled, Returned
from ...protocol.requests import Detach, Interrupt, Leave, NextMode, Open, Prompt, Withdraw
from ...protocol.text import one_line, valid_text
from ..agent.prewarm import study_model, warm_up
from ..agent.state import Session
from ..agent.status import announce_sandbox, publish_status, watch_jobs
from ..agent.structured_output import output_instruction
from ..agent.turn_runner import TurnRunner, return_prompts
from ..commands.base import Reopen, Task
from ..commands.dispatch import as_command, hide_key_in, run_command_line
from ..cost.ledger import usage_of
from ..permissions.modes import is_task
from .autocomplete import Completer, Previewer
from .input_history import Recall
from .recovery import restore

_InOrder = Prompt | Withdraw | Interrupt | NextMode | Leave


class _Open(NamedTuple):
    session: Session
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

    def take(self, request: _InOrder | Detach) -> None:
        if isinstance(request, Detach):
            if self._open:
                self._open.session.background.detach()
            return
        if (
            isinstance(request, Interrupt)
            and self._open
            and not self._command
            and (team := self._open.session.team)
        ):
            from ..teams.lifecycle import interrupt

            self._open.session.nursery.start_soon(interrupt, team)
        if isinstance(request, Interrupt | Leave):
            if self._command:
                self._command.cancel()
            if self._open:
                self._open.turns.interrupt()
                self._open.session.extensions.interrupt()
        is_held_up = self._command or any(map(self._command_in, self._waiting))
        if self._open and is_held_up and isinstance(request, Withdraw | Interrupt):
            self._taken_back += self._waiting_prompts()
            self._waiting = deque(one for one in self._waiting if not isinstance(one, Prompt))
        self._waiting.append(request)
        self._arrival.unpark_all()

    async def serve(self, session: Session) -> Reopen | None:
        """Until a command asks for another session, or the person leaves."""
        if self._last_status:
            await restore(session, self._last_status)
        if self._remark:
            await session.emit(Info(self._remark))
        turns, recall = TurnRunner(session.inbox), Recall(session.home, session.workspace.root)
        self._open = _Open(session, turns)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(turns.run, session)
            if self._is_typed:
                from ..commands.custom import publish_commands

                await publish_status(session)
                await publish_commands(session)
                await session.emit(Recalled(recall.load()))
                for task in (self.completer.run, self.previewer.run, watch_jobs, study_model, _get_ready):
                    nursery.start_soon(task, session)
                if session.journal.history.has_team:
                    from ..teams.lifecycle import offer_to_resume

                    nursery.start_soon(offer_to_resume, session)
            reopen = None
            while reopen is None:
                while not self._waiting:
                    await self._arrival.park()
                request = self._waiting.popleft()
                if isinstance(request, Leave):
                    await _take_leave(request, session)
                    break
                if isinstance(request, Prompt):
                    request = await self._received(request, session, recall)
                reopen = await self._apply(request, session, turns)
            self._open, self._remark = None, reopen.remark if reopen else ""
            self._last_status = session.shown_status if reopen and reopen.keeps_status else None
            nursery.cancel_scope.cancel()
        if session.team:
            from ..teams.lifecycle import wind_down

            await wind_down(session.team, has_grace=reopen is None)
        return reopen

    async def _received(self, prompt: Prompt, session: Session, recall: Recall) -> Prompt:
        if prompt.piped:
            from ..agent.piped_input import with_piped_input

            prompt = await with_piped_input(prompt, session)
        hide_key_in(prompt.text, session)
        if self._is_typed:
            recall.add(session.redactor.text(valid_text(prompt.text)))
        return prompt

    async def _apply(self, request: _InOrder, session: Session, turns: TurnRunner) -> Reopen | None:
        if isinstance(request, Prompt) and not turns.is_running:
            session.output_schema = request.output_schema
        if isinstance(request, Prompt) and (line := self._command_in(request)):
            return await self._run_command(line, valid_text(request.context), session, turns)
        match request:
            case Prompt(text=text, context=context) if text.strip():
                await _submit(Task(valid_text(text)), valid_text(context), session, turns)
            case NextMode(to=to):
                from ..commands.modes import next_mode

                await next_mode(session, to)
            case Withdraw():
                await self._give_back(session)
                await return_prompts(session)
            case Interrupt():
                turns.interrupt()
                await self._give_back(session)
        return None

    async def _run_command(
        self, line: str, context: str, session: Session, turns: TurnRunner
    ) -> Reopen | None:
        outcome, sequel, charged = "interrupted", None, len(session.ledger.charges)
        self._command = trio.CancelScope()
        await session.emit(CommandStarted(line))
        async with trio.open_nursery() as nursery:
            if self._is_typed:
                nursery.start_soon(self._show_what_waits, session, turns)
            with self._command, session.inbox.holding_calls():
                outcome, sequel = await run_command_line(session, line, turns.is_running)
            self._command = None
            self._arrival.unpark_all()
        await publish_status(session)
        charges = [] if turns.is_running else session.ledger.charges[charged:]
        await session.emit(
            CommandEnded(
                outcome,
                starts_turn=isinstance(sequel, Task),
                reopens=isinstance(sequel, Reopen),
                requests=len(charges),
                usage=usage_of(charges),
                cost_usd=session.ledger.cost(charges),
            )
        )
        if isinstance(sequel, Task):
            await _submit(sequel, context, session, turns)
        return sequel if isinstance(sequel, Reopen) else None

    async def _show_what_waits(self, session: Session, turns: TurnRunner) -> None:
        """Until the command ends. It is not cancelled, which could lose a message on its way back."""
        shown: tuple[str, ...] = ()
        while True:
            held = tuple(valid_text(one.text) for one in self._waiting_prompts()) if self._command else ()
            if self._waiting and not isinstance(self._waiting[0], Prompt | Leave):
                await self._apply(self._waiting.popleft(), session, turns)
            elif held != shown:
                await session.emit(Held(shown := held))
            elif self._command:
                await self._arrival.park()
            else:
                return

    async def _give_back(self, session: Session) -> None:
        """Not the commands: joined to one of them, a message would run as its argument."""
        prompts, self._taken_back = self._taken_back, []
        for line in filter(None, map(self._command_in, prompts)):
            await session.emit(Notice(f"Not run: {one_line(line)}"))
        if messages := [valid_text(one.text) for one in prompts if not self._command_in(one)]:
            await session.emit(Returned("\n".join(messages)))

    def _waiting_prompts(self) -> list[Prompt]:
        return [one for one in self._waiting if isinstance(one, Prompt)]

    def _command_in(self, request: _InOrder) -> str | None:
        if not isinstance(request, Prompt) or request.is_literal:
            return None
        return as_command(
            valid_text(request.text), self._is_typed, self._open and self._open.session.extensions
        )


async def _submit(task: Task, context: str, session: Session, turns: TurnRunner) -> None:
    was_running = turns.is_running
    if task.errand:
        session.errand = task.errand
    if task.more_material:
        session.more_material = task.more_material
    if task.attempts:
        session.attempts = task.attempts
    material = [task.material, context, output_instruction(session.output_schema) * (not was_running)]
    session.inbox.add_prompt(task.prompt, "\n\n".join(filter(None, material)))
    if was_running:
        await session.emit(Queued(session.inbox.prompts))
    await publish_status(session)
    if session.mode == "brainstorm" and session.attendance == "present" and is_task(task.prompt):
        await session.emit(Info("Brainstorm changes nothing. Shift+Tab or /build lets the agent do this."))


async def _take_leave(request: Leave, session: Session) -> None:
    if request.keeps_background and (words := await session.background.release()):
        await session.emit(Notice(words))


async def _get_ready(session: Session) -> None:
    """While the person types their first message."""
    with contextlib.suppress(OSError):  # The first call meets the same fault, and reports it.
        await announce_sandbox(session)
    await warm_up(session)
