"""The connection to one MCP server, for as long as its worker lives. It fails alone, and is reported once."""

import contextlib
import itertools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import trio

from ...protocol import mcp
from ...protocol.events import Notice
from ...protocol.interaction import Info
from ...protocol.text import counted, listed, valid_text
from ..errors import ToolError, UserError
from ..processes.worker import Worker, WorkerError
from ..settings.mcp import DEFAULT_TIMEOUT_S, Definition
from ..tool_names.mcp import mcp_tool_name
from .deps import McpDeps
from .schemas import Adapted, adapted

State = Literal["not started", "connecting", "connected", "needs login", "failed", "disabled"]

LOADING_S = 60  # For the SDK, on a busy machine.


class Server:
    def __init__(self, name: str, definition: Definition, folder: Path, deps: McpDeps) -> None:
        self.name, self.definition, self.folder, self._deps = name, definition, folder, deps
        self.state: State = "not started" if definition.enabled else "disabled"
        self.fault = ""
        self.offered = mcp.Offered()
        self.tools: dict[str, Adapted] = {}
        self.has_begun, self.has_settled = trio.Event(), trio.Event()
        self._worker: Worker | None = None
        self._ids = itertools.count(1)
        self._waiting: dict[int, trio.MemorySendChannel[mcp.ServerAnswered]] = {}

    @property
    def seconds(self) -> float:
        return self.definition.timeout_secs or DEFAULT_TIMEOUT_S

    @property
    def trouble(self) -> str:
        if self.state == "needs login":
            return f"needs login. Run `bosun mcp login {self.name}` (in a session: /mcp login {self.name})."
        if self.state == "failed":
            fault = self.fault.removesuffix(".")
            return f"failed: {fault}. The next start tries again (in a session: /mcp reload)."
        return f"is {self.state}."

    def target(self) -> mcp.Program | mcp.Address:
        deps = self._deps
        target = self.definition.target(self.name, self.folder, deps.home, deps.env, deps.inherited)
        for secret in self.definition.secrets_in(target, deps.inherited):
            deps.redactor.add(secret)
        return target

    def start(self) -> None:
        if self.state == "not started":
            self.state = "connecting"
            self._deps.nursery.start_soon(self._live)

    async def stop(self) -> None:
        self._let_go("failed", "it was disconnected")
        if self._worker:
            await self._worker.end()

    async def ask(
        self, method: Literal["call", "prompt", "read", "list"], name: str, arguments: Mapping[str, Any]
    ) -> mcp.ServerAnswered:
        if self.state != "connected" or not (worker := self._worker):
            raise ToolError(f"The MCP server {self.name} {self.trouble}")
        number = next(self._ids)
        self._waiting[number], answers = trio.open_memory_channel[mcp.ServerAnswered](1)
        try:
            with trio.move_on_after(self.seconds), contextlib.suppress(trio.EndOfChannel, WorkerError):
                await worker.send(mcp.AskServer(number, method, name, json.dumps(arguments)))
                return await answers.receive()
        except trio.Cancelled:
            self._deps.nursery.start_soon(self._withdraw, worker, number)
            raise
        finally:
            self._waiting.pop(number, None)
        await self._lose(mcp.Lost(f"it gave no answer in {self.seconds:g} s (timeout_secs)"))
        await worker.end()
        raise ToolError(
            f"The MCP server {self.name} {self.trouble} The call may have had some of its effects."
        )

    async def _withdraw(self, worker: Worker, number: int) -> None:
        with contextlib.suppress(ToolError):
            await worker.send(mcp.Withdrawn(number))

    async def _live(self) -> None:
        try:
            job = mcp.Connect(self.target(), bytes(self.folder), self.seconds)
            if self.state != "connecting":
                return
            self._worker = self._deps.workers.start("mcp", None)
            self._worker.label.purpose = f"MCP server {self.name}"
            await self._worker.send(job)
            loss = await self._listen(self._worker)
        except WorkerError as error:
            loss = mcp.Lost(f"its worker {error.fault}")
        except (ToolError, UserError, ValueError) as error:
            loss = mcp.Lost(valid_text(str(error)))
        await self._lose(loss)
        if self._worker:
            await self._worker.end()

    async def _listen(self, worker: Worker) -> mcp.Lost:
        with trio.move_on_after(LOADING_S) as patience:
            while True:
                match report := await worker.receive(
                    mcp.Connecting, mcp.Offered, mcp.ServerAnswered, mcp.TokenInUse, mcp.Lost
                ):
                    case mcp.Connecting():
                        patience.relative_deadline = self.seconds + 1  # The worker can say more of why.
                        self.has_begun.set()
                    case mcp.Offered():
                        patience.relative_deadline = float("inf")
                        await self._take(report)
                    case mcp.ServerAnswered():
                        if waiting := self._waiting.pop(report.id, None):
                            waiting.send_nowait(report)
                    case mcp.TokenInUse():
                        self._deps.redactor.add(report.token)
                    case mcp.Lost():
                        return report
        return mcp.Lost(f"it was not ready in {self.seconds:g} s (timeout_secs)")

    async def _take(self, offered: mcp.Offered) -> None:
        if self.state not in ("connecting", "connected"):
            return
        self.offered, self.tools, unusable = self._deps.redactor.value(offered), {}, list[str]()
        # A name that needs no change keeps it.
        for tool in sorted(
            self.offered.tools, key=lambda one: not mcp_tool_name(self.name, one.name).endswith(one.name)
        ):
            try:
                one = adapted(self.name, tool, self.tools)
                self.tools[one.schema.name] = one
            except (ValueError, RecursionError):
                unusable.append(tool.name)
        is_first, self.state = self.state == "connecting", "connected"
        if is_first:
            await self._deps.emit(Info(f"mcp: {self.name} connected, {counted(len(self.tools), 'tool')}"))
        if is_first and unusable:
            await self._deps.emit(
                Notice(f"mcp: {self.name}: set aside for their schemas: {listed(unusable, 10)}.")
            )
        self.has_settled.set()
        await self._deps.on_change()

    async def _lose(self, loss: mcp.Lost) -> None:
        if self.state in ("connecting", "connected"):
            self._let_go("needs login" if loss.needs_login else "failed", loss.reason)
            await self._deps.emit(Notice(f"mcp: {self.name} {self.trouble}"))
            await self._deps.on_change()

    def _let_go(self, state: State, fault: str) -> None:
        self.state, self.fault, self.offered, self.tools = state, fault, mcp.Offered(), {}
        for waiting in self._waiting.values():
            waiting.close()
        self.has_begun.set()
        self.has_settled.set()
