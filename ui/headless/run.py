"""Run one headless task to its end."""

import signal
from collections.abc import AsyncIterator, Mapping
from typing import Protocol

import msgspec
import trio

from ...protocol.events import (
    Error,
    Event,
    Notice,
    Question,
    Relayed,
    Reply,
    SessionStarted,
    Settled,
    StartFailed,
    TurnEnded,
)
from ...protocol.interaction import CommandEnded, Info, Quit
from ...protocol.requests import Interrupt, Leave, Open, Prompt, Request
from ...protocol.system.clock import AwakeClock
from ...protocol.system.garbage import resume_gc
from ...protocol.system.keys import take_environment
from ...supervisor.server.serve import serve
from ..console.keyboard import Keyboard
from ..console.progress import Progress
from ..console.writer import Writer
from ..process import stop_signals
from .exit_codes import EXIT_CODES, USAGE_EXIT_CODE, exit_code
from .json_lines import JsonLines

_WIND_DOWN_S = 3.0  # After a signal, a reader that has stalled must not keep us alive.


class Printer(Protocol):
    async def show(self, event: Event) -> None: ...

    async def animate(self) -> None:
        """Runs beside `show` until it is cancelled."""

    async def conclude(self, end: TurnEnded, exit_code: int) -> None: ...


def run_headless(
    opening: Open,
    task: str | Prompt,
    *,
    as_json: bool,
    has_legacy_codes: bool = False,
    keeps_background: bool = False,
) -> int:
    if not as_json and Keyboard.is_there():
        opening = msgspec.structs.replace(opening, attendance="approvals")
    run = _Run(Prompt(task) if isinstance(task, str) else task, as_json, has_legacy_codes, keeps_background)
    return trio.run(run.main, opening, take_environment(), clock=AwakeClock())


class _Run:
    def __init__(self, prompt: Prompt, as_json: bool, has_legacy_codes: bool, keeps_background: bool) -> None:
        self._prompt, self._keeps_background = prompt, keeps_background
        self._has_legacy_codes, self._last_reply = has_legacy_codes, ""
        self._stdout, self._stderr = Writer(1), Writer(2)
        self._printer: Printer = (JsonLines if as_json else Progress)(self._stdout, self._stderr)
        self._requests, self._their_requests = trio.open_memory_channel[Request](16)
        self._stopped_by: int | None = None
        self._has_session, self._began, self._exit_message = False, 0.0, ""
        self._asking = trio.CancelScope()
        self._end: TurnEnded | CommandEnded | None = None
        self._exit_code = EXIT_CODES["failed"]

    async def main(self, opening: Open, env: Mapping[str, str]) -> int:
        their_events, events = trio.open_memory_channel[Event](64)
        self._requests.send_nowait(opening)
        self._requests.send_nowait(self._prompt)
        with trio.open_signal_receiver(*stop_signals()) as signals:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(serve, self._their_requests, their_events, env)
                nursery.start_soon(self._stop_on, signals, nursery.cancel_scope)
                nursery.start_soon(self._printer.animate)
                async for event in events:  # These end once every process of the session has.
                    await self._handle(event, nursery)
                if self._has_session:
                    await self._conclude()
                nursery.cancel_scope.cancel()
        return self._exit_code

    async def _handle(self, event: Event, nursery: trio.Nursery) -> None:
        match event:
            case SessionStarted():
                self._has_session, self._began = True, trio.current_time()
                self._exit_message = event.parting_words
            case StartFailed(is_usage_error=True):
                self._exit_code = USAGE_EXIT_CODE
            case Question():
                self._asking = trio.CancelScope()
                nursery.start_soon(self._ask, event, self._asking)
            case Quit(words=words) if words:
                event, self._exit_message = Info(words), ""
            case Settled():
                self._asking.cancel()
            case TurnEnded() | CommandEnded(starts_turn=False):
                self._end = event
                if self._keeps_background and not self._stopped_by:
                    self._requests.send_nowait(Leave(keeps_background=True))
                else:
                    self._requests.close()
            case Reply(text=text):
                resume_gc()
                self._last_reply = text
            case Relayed():  # With attempts, the first reply of its own comes only at the end.
                resume_gc()
        await self._printer.show(event)
        if self._stdout.failure:
            self._interrupt(signal.SIGPIPE)

    async def _ask(self, question: Question, scope: trio.CancelScope) -> None:
        from ..console.questions import ask_by_line

        assert isinstance(self._printer, Progress), "nothing is asked under --json"
        with scope:
            if answer := await ask_by_line(question, Keyboard(), self._printer.print):
                await self._requests.send(answer)
            else:
                self._interrupt(signal.SIGINT)

    async def _conclude(self) -> None:
        end = self._end or TurnEnded("failed", broke_down=True)
        if not (end.outcome == "interrupted" and self._stopped_by):
            self._exit_code = exit_code(end, is_legacy=self._has_legacy_codes)
        if isinstance(end, CommandEnded):
            end = TurnEnded.of_command(end, self._last_reply, trio.current_time() - self._began)
        if self._prompt.output_schema and isinstance(self._printer, Progress):
            end = msgspec.structs.replace(end, answer=end.output or "")
        if self._exit_message:
            await self._printer.show(Notice(self._exit_message))
        await self._printer.conclude(end, self._exit_code)
        if (failure := self._stdout.failure) and not isinstance(failure, BrokenPipeError):
            await Progress(self._stderr, self._stderr).show(
                Error(f"Cannot write to stdout: {failure.strerror}.")
            )
            self._exit_code = EXIT_CODES["failed"]

    async def _stop_on(self, signals: AsyncIterator[int], everything: trio.CancelScope) -> None:
        async for number in signals:
            self._interrupt(number)
            everything.deadline = min(everything.deadline, trio.current_time() + _WIND_DOWN_S)

    def _interrupt(self, number: int) -> None:
        if self._stopped_by is None:
            self._stopped_by, self._exit_code = number, 128 + number
            if self._end is None:
                self._requests.send_nowait(Interrupt())
