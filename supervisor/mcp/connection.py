"""The connection to one MCP server. It fails alone, and one that is lost is made again by the next call."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import trio

from ...protocol import mcp
from ...protocol.events import Notice
from ...protocol.interaction import Info
from ...protocol.text import counted, listed, valid_text
from ..errors import BreakdownError, ToolError, UserError
from ..processes.worker import Worker, WorkerError
from ..settings.hooks import project_variables
from ..settings.mcp import Definition
from ..settings.pins import pins_of
from ..tool_names.mcp import mcp_tool_name
from .deps import McpDeps
from .requests import Caller, OpenRequests
from .schemas import Adapted, adapted

State = Literal["not started", "connecting", "connected", "disconnected", "needs login", "failed", "disabled"]

LOADING_S = 60  # For the SDK, on a busy machine.
_REPORTS = (
    mcp.Connecting,
    mcp.Offered,
    mcp.ServerAnswered,
    mcp.Progressed,
    mcp.Elicit,
    mcp.Withdrawn,
    mcp.TokenInUse,
    mcp.Lost,
)


class Server:
    def __init__(self, name: str, definition: Definition, project: Path | None, deps: McpDeps) -> None:
        """`project` is the folder whose settings define it, and None for the user's own."""
        self.name, self.definition, self.project, self.deps = name, definition, project, deps
        self.folder = deps.local_folder(project)
        self.state: State = "not started" if definition.enabled else "disabled"
        self.fault = ""
        self.offered = mcp.Offered()
        self.tools: dict[str, Adapted] = {}
        self.has_begun, self.has_settled = trio.Event(), trio.Event()
        self._worker: Worker | None = None
        self._requests: OpenRequests | None = None
        self._pins: dict[str, str] | None = None
        self._connected_ns = 0  # For the first time.

    @property
    def trouble(self) -> str:
        if self.state == "needs login":
            return f"needs login. Run `bosun mcp login {self.name}` (in a session: /mcp login {self.name})."
        if self.state == "failed":
            fault = self.fault.removesuffix(".")
            return f"failed: {fault}. The next start tries again (in a session: /mcp reload)."
        if self.state == "disconnected":
            return f"is disconnected: {self.fault.removesuffix('.')}. The next call to it connects again."
        return f"is {self.state}."

    def target(self) -> mcp.Program | mcp.Address:
        deps = self.deps
        target = self.definition.target(self.name, self.folder, deps.home, deps.env, deps.inherited)
        for secret in self.definition.secrets_in(target, deps.inherited):
            deps.redactor.add(secret)
        return target

    def changed_files(self) -> dict[str, str]:
        """A server runs outside the sandbox, so bosun never starts by itself what the model has edited.

        A project's are compared with what was trusted, since a worktree keeps its edits.
        """
        if project := self.project:
            pins = self._pinned_files().items()
            return {name: one for name, one in pins if one not in self.deps.trusted.get(project / name, ())}
        return {} if self._pins is None else dict(self._pinned_files().items() - self._pins.items())

    def start(self) -> None:
        if self.state == "not started":
            self.state = "connecting"
            self.deps.nursery.start_soon(self._live)
        elif not self._connected_ns:  # With no tools, no call would connect it again.
            self.reconnect()

    def reconnect(self) -> None:
        if self.state == "disconnected":
            self.state, self.has_settled = "connecting", trio.Event()
            self.deps.nursery.start_soon(self._live)

    async def stop(self) -> None:
        self._let_go("failed", mcp.Lost("it was disconnected"))
        if self._worker:
            await self._worker.end()

    async def ask(
        self, method: mcp.Method, name: str, arguments: Mapping[str, Any], caller: Caller
    ) -> mcp.ServerAnswered:
        """If the connection is lost, a request is sent once more, but only one that has had no effect."""
        had_no_effect = True
        for _ in range(2):
            self.reconnect()
            if self.state == "connecting":
                await self.has_settled.wait()
            if self.state != "connected" or not self._requests:
                break
            outcome, number = await self._requests.ask(method, name, arguments, caller)
            if isinstance(outcome, mcp.ServerAnswered):
                return outcome
            if not (had_no_effect := method != "call" or number in outcome.not_taken):
                break
        warning = "" if had_no_effect else " The call may have had some of its effects, and was not repeated."
        raise BreakdownError(f"The MCP server {self.name} {self.trouble}{warning}")

    async def _live(self, *, may_retry: bool = True) -> None:
        definition, worker = self.definition, None
        if self._worker:
            await self._worker.end()  # Its program may hold a port or a lock.
        if self.state != "connecting":
            return
        if changed := self.changed_files() or await self._changed_code():
            names, again = listed(sorted(changed), 5), " again" * bool(self._connected_ns)
            await self._lose(mcp.Lost(f"it was not started{again}, since {names} has changed"), "failed")
            return
        try:
            target = self.target()
            self._worker = worker = self.deps.workers.start("mcp", None)
            worker.label.purpose = f"MCP server {self.name}"
            self._requests = OpenRequests(self.name, definition, worker, self.deps.nursery)
            hang_s = definition.silence_limit_s / 2
            await worker.send(mcp.Connect(target, bytes(self.folder), definition.connect_limit_s, hang_s))
            loss = await self._listen(worker, self._requests)
        except WorkerError as error:
            if may_retry and not self._connected_ns:  # With no tools, no call would connect it again.
                await self._live(may_retry=False)
                return
            loss = mcp.Lost(f"its worker {error.fault}")
        except (ToolError, UserError, ValueError) as error:
            loss = mcp.Lost(valid_text(str(error)))
        if may_return := loss.unusable_path == bytes(self.folder):
            loss = mcp.Lost("the project's folder is gone")
        await self._lose(loss, "disconnected" if self._connected_ns or may_return else "failed")
        if worker:
            await worker.end()

    async def _changed_code(self) -> list[str]:
        """A call can make a server exit, so the model can choose when it is started again."""
        if not (self._connected_ns and (command := self.definition.command_line)):
            return []
        from .loaded_code import changed_code

        env = {**self.deps.env, **project_variables(self.folder)}
        name = await trio.to_thread.run_sync(
            changed_code, command, self.folder, env, self._connected_ns, abandon_on_cancel=True
        )
        return [valid_text(name)] if name else []

    def _pinned_files(self) -> dict[str, str]:
        if not (command := self.definition.command_line):
            return {}
        from ..shell_analysis.executed_files import files_run_by

        return dict(pins_of(command, self.folder, self.project or self.folder, files_run_by))

    async def _listen(self, worker: Worker, requests: OpenRequests) -> mcp.Lost:
        seconds = self.definition.connect_limit_s
        if self._pins is None and not self.project:
            self._pins = self._pinned_files()  # While the worker loads.
        with trio.move_on_after(LOADING_S) as patience:
            while True:
                match report := await worker.receive(*_REPORTS):
                    case mcp.Connecting():
                        patience.relative_deadline = seconds + 1  # The worker can say more of why.
                        self.has_begun.set()
                    case mcp.Offered():
                        patience.relative_deadline = float("inf")
                        await self._take(report)
                    case mcp.TokenInUse():
                        self.deps.redactor.add(report.token)
                    case mcp.Lost():
                        return report
                    case _:
                        await requests.take(report)
        return mcp.Lost(f"it was not ready in {seconds:g} s (connect_secs)")

    async def _take(self, offered: mcp.Offered) -> None:
        if self.state not in ("connecting", "connected"):
            return
        self.offered, self.tools, unusable = self.deps.redactor.value(offered), {}, list[str]()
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
        self._connected_ns, self.fault = self._connected_ns or time.time_ns(), ""
        if is_first:
            await self.deps.emit(Info(f"mcp: {self.name} connected, {counted(len(self.tools), 'tool')}"))
        if is_first and unusable:
            await self.deps.emit(
                Notice(f"mcp: {self.name}: set aside for their schemas: {listed(unusable, 10)}.")
            )
        self.has_settled.set()
        await self.deps.on_change()

    async def _lose(self, loss: mcp.Lost, state: State) -> None:
        if self.state not in ("connecting", "connected"):
            return
        is_news = self.state == "connected" or state != "disconnected" or loss.needs_login
        self._let_go("needs login" if loss.needs_login else state, loss)
        if is_news:
            await self.deps.emit(Notice(f"mcp: {self.name} {self.trouble}"))
        await self.deps.on_change()

    def _let_go(self, state: State, loss: mcp.Lost) -> None:
        """The tools of a server that may come back stay on offer, and so the prompt stays cached."""
        self.state, self.fault = state, loss.reason
        if state != "disconnected":
            self.offered, self.tools = mcp.Offered(), {}
        if self._requests:
            self._requests.end_all(loss)
        self.has_begun.set()
        self.has_settled.set()
