"""Where an open session takes requests. What was typed applies in order; what stops or answers, at once."""

import contextlib
from collections import deque

import trio

from ..protocol.interaction import CommandEnded, Commands, CommandStarted, Queued, Recalled
from ..protocol.requests import Detach, Interrupt, Open, Prompt, Withdraw
from ..protocol.text import valid_text
from .agent.turns import Turns, return_prompts
from .agent.warming import warm_up
from .commands.base import Reopen
from .commands.lines import as_command, run_command_line
from .commands.table import COMMANDS
from .composer.completing import Completer
from .composer.recall import Recall
from .recovery import restore
from .session import Session
from .status import announce_sandbox, publish_status, watch_jobs


class Desk:
    """Outlives its sessions, so nothing that is typed while one opens is lost."""

    def __init__(self, opening: Open) -> None:
        self.completer = Completer()
        self._is_typed, self._last_status = opening.attendance == "present", opening.last_status
        self._waiting: deque[Prompt | Withdraw | Interrupt] = deque()
        self._arrival = trio.lowlevel.ParkingLot()
        self._command = trio.CancelScope()
        self._open: tuple[Session, Turns] | None = None

    def take(self, request: Prompt | Withdraw | Interrupt | Detach) -> None:
        if isinstance(request, Detach):
            if self._open:
                self._open[0].background.detach()
            return
        if isinstance(request, Interrupt):
            self._command.cancel()
            if self._open:
                self._open[1].interrupt()
                # Commands that wait are dropped, or one of them would hold up the stop.
                self._waiting = deque(one for one in self._waiting if not self._command_in(one))
        self._waiting.append(request)
        self._arrival.unpark_all()

    async def serve(self, session: Session) -> Reopen:
        """Until a command asks for another session."""
        if self._last_status:
            await restore(session, self._last_status)
            self._last_status = None
        turns, recall = Turns(session.inbox), Recall(session.home, session.workspace.root)
        self._open = session, turns
        async with trio.open_nursery() as nursery:
            nursery.start_soon(turns.run, session)
            if self._is_typed:
                await publish_status(session)
                await session.emit(Commands(tuple(command.info for command in COMMANDS.values())))
                await session.emit(Recalled(recall.load()))
                for task in (self.completer.run, watch_jobs, _get_ready):
                    nursery.start_soon(task, session)
            reopen = None
            while reopen is None:
                while not self._waiting:
                    await self._arrival.park()
                request = self._waiting.popleft()
                if isinstance(request, Prompt) and self._is_typed:
                    recall.add(session.redactor.text(valid_text(request.text)))
                reopen = await self._apply(request, session, turns)
            self._open = None
            nursery.cancel_scope.cancel()
        return reopen

    async def _apply(
        self, request: Prompt | Withdraw | Interrupt, session: Session, turns: Turns
    ) -> Reopen | None:
        if line := self._command_in(request):
            return await self._run_command(line, session, turns)
        match request:
            case Prompt(text=text) if text.strip():
                was_running = turns.is_running
                session.inbox.add_prompt(valid_text(text))
                if was_running:
                    await session.emit(Queued(session.inbox.prompts))
            case Withdraw():
                await return_prompts(session)
            case Interrupt():
                turns.interrupt()
        return None

    async def _run_command(self, line: str, session: Session, turns: Turns) -> Reopen | None:
        outcome, reopen = "interrupted", None
        self._command = trio.CancelScope()
        await session.emit(CommandStarted(line))
        with self._command:
            outcome, reopen = await run_command_line(session, line, turns.is_running)
        await publish_status(session)
        await session.emit(CommandEnded(outcome))
        return reopen

    def _command_in(self, request: Prompt | Withdraw | Interrupt) -> str | None:
        return as_command(valid_text(request.text), self._is_typed) if isinstance(request, Prompt) else None


async def _get_ready(session: Session) -> None:
    """While the person types their first message."""
    with contextlib.suppress(OSError):  # The first call meets the same fault, and reports it.
        await announce_sandbox(session)
    await warm_up(session)
