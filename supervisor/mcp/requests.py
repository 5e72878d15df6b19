"""The open requests of one MCP connection: their time limits, their progress, and the server's questions."""

import contextlib
import itertools
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import trio
from msgspec.structs import replace

from ...protocol import mcp
from ...protocol.events import Activity, CallOutput, Notice
from ...protocol.text import headline
from ..errors import ToolError
from ..frontend import Frontend
from ..processes.worker import Worker, WorkerError
from ..settings.mcp import Definition


class Caller(NamedTuple):
    """Who sees a request's progress, and is asked the server's questions."""

    frontend: Frontend
    call_id: str | None = None


class _Request:
    def __init__(self, caller: Caller, definition: Definition) -> None:
        self.caller, self.scope = caller, trio.CancelScope()
        self.outcome: mcp.ServerAnswered | mcp.Lost | None = None
        self.remarks: list[str] = []
        self.ends_at = trio.current_time() + definition.call_limit_s
        self._silence_s, self._pauses = definition.silence_limit_s, 0
        self.renew()

    def renew(self) -> None:
        deadline = min(trio.current_time() + self._silence_s, self.ends_at)
        self.scope.deadline = math.inf if self._pauses else deadline

    def end(self, outcome: mcp.ServerAnswered | mcp.Lost) -> None:
        self.outcome = self.outcome or outcome
        self.scope.cancel()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        began = trio.current_time()
        self._pauses += 1
        self.renew()
        try:
            yield
        finally:
            self._pauses -= 1
            self.ends_at += trio.current_time() - began
            self.renew()


class OpenRequests:
    def __init__(self, server: str, definition: Definition, worker: Worker, nursery: trio.Nursery) -> None:
        self._server, self._definition, self._worker, self._nursery = server, definition, worker, nursery
        self._ids = itertools.count(1)
        self._open: dict[int, _Request] = {}
        self._questions: dict[int, trio.CancelScope] = {}

    async def ask(
        self, method: mcp.Method, name: str, arguments: Mapping[str, Any], caller: Caller
    ) -> tuple[mcp.ServerAnswered | mcp.Lost, int]:
        """Gives the outcome and the request's id. One that is too slow is cancelled, and no other with it."""
        number = next(self._ids)
        self._open[number] = request = _Request(caller, self._definition)
        try:
            with contextlib.suppress(WorkerError):  # The loss of the connection follows.
                await self._worker.send(mcp.AskServer(number, method, name, json.dumps(arguments)))
            with request.scope:
                await trio.sleep_forever()
        finally:
            del self._open[number]
            if request.outcome is None:
                self._nursery.start_soon(self._send, mcp.Withdrawn(number))
            for question in self._questions.values() if not self._open else ():
                question.cancel()
        if (outcome := request.outcome) is None:
            raise ToolError(self._why_cancelled(request))
        if isinstance(outcome, mcp.ServerAnswered):
            outcome = replace(outcome, text="\n".join([outcome.text, *request.remarks]))
        return outcome, number

    async def take(self, report: mcp.ServerAnswered | mcp.Progressed | mcp.Elicit | mcp.Withdrawn) -> None:
        match report:
            case mcp.ServerAnswered() if request := self._open.get(report.id):
                request.end(report)
            case mcp.Progressed() if request := self._open.get(report.id):
                request.renew()
                frontend, call_id = request.caller
                words = headline(frontend.redactor.text(report.text), 200)
                await frontend.emit(CallOutput(call_id, words) if call_id else Activity(words))
            case mcp.Elicit():
                self._questions[report.id] = trio.CancelScope()
                self._nursery.start_soon(self._relay, report)
            case mcp.Withdrawn() if question := self._questions.get(report.id):
                question.cancel()

    def end_all(self, loss: mcp.Lost) -> None:
        for request in self._open.values():
            request.end(loss)

    async def _relay(self, question: mcp.Elicit) -> None:
        """On stdio nothing says which request a question belongs to, so the time of all stands still."""
        answer, waiting = mcp.Elicited(question.id, "cancel"), list(self._open.values())
        with self._questions[question.id], contextlib.ExitStack() as pauses:
            for request in waiting:
                pauses.enter_context(request.paused())
            if waiting:
                answer = await self._answer_to(question, self._open.get(question.request, waiting[-1]))
        del self._questions[question.id]
        await self._send(answer)

    async def _answer_to(self, question: mcp.Elicit, request: _Request) -> mcp.Elicited:
        from .elicitation import UnanswerableError, elicit

        frontend = request.caller.frontend
        try:
            return await elicit(self._server, question, frontend)
        except UnanswerableError as error:
            asked = headline(frontend.redactor.text(f"{question.message} {question.url}"), 500)
            words = f"{self._server} had a question for the user, which was cancelled since {error}: {asked}"
            request.remarks.append(f"[{words}]")
            await frontend.emit(Notice(f"mcp: {words}"))
            return mcp.Elicited(question.id, "cancel")

    async def _send(self, job: mcp.Withdrawn | mcp.Elicited) -> None:
        with contextlib.suppress(ToolError):
            await self._worker.send(job)

    def _why_cancelled(self, request: _Request) -> str:
        if trio.current_time() >= request.ends_at:
            fault = f"did not finish in {self._definition.call_limit_s:g} s (timeout)"
        else:
            fault = f"gave no answer in {self._definition.silence_limit_s:g} s (timeout_secs)"
        return (
            f"The MCP server {self._server} {fault}, so it was asked to cancel this call. "
            "The call may have had some of its effects: check before repeating it."
        )
