"""The MCP servers of a session, which all its agents share."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec
import trio

from ...protocol.conversation import ToolSchema
from ...protocol.events import Activity, Event, Notice
from ...protocol.mcp import ServerPrompt
from ...protocol.text import counted, headline
from ..errors import BreakdownError, InvalidCallError, UsageError, did_you_mean, plain_nursery
from ..processes.pool import WorkerPool
from ..processes.profile import Launch
from ..processes.table import ProcessTable
from ..secrets.redaction import Redactor
from ..settings.layers import Layer, variables_for_outside
from ..settings.loader import Configuration
from ..settings.mcp import definitions_in
from ..tool_names.mcp import MCP, mcp_tool_name, server_prefix
from .connection import Server
from .deps import McpDeps
from .schemas import Adapted

_PRESENT_WAIT_S, _HEADLESS_WAIT_S = 3, 5
_UNASKED_BYTES, _UNASKED_TOOLS = 10_000, 40
_NAMES_CHARS, _INSTRUCTIONS_CHARS = 2400, 3000


class McpServers:
    def __init__(self, deps: McpDeps) -> None:
        self.deps = deps
        self.by_name: dict[str, Server] = {}
        self._has_waited = False

    def define(self, files: Configuration, of_agents: Sequence[Layer], warnings: list[str]) -> None:
        """Those whose definitions are as they were stay connected.

        Those of agent files go first, so that none replaces a server of the settings.
        """
        layers, own = [*of_agents, *files.layers], variables_for_outside(files.layers)
        for path, digests in files.trusted_digests().items():
            self.deps.trusted.setdefault(path, set()).update(digests)
        for_projects = msgspec.structs.replace(
            self.deps, env={**self.deps.env, **own}, inherited={**self.deps.inherited, **own}
        )
        earlier, self.by_name = self.by_name, {}
        for name, (definition, layer) in definitions_in(layers, for_projects.inherited, warnings).items():
            folder = self.deps.local_folder(layer.project)
            if twin := next((one for one in self.by_name if server_prefix(one) == server_prefix(name)), None):
                warnings.append(
                    f"The MCP server {name} is not used: its name is too like {twin}. Rename one."
                )
            elif name in earlier and (earlier[name].definition, earlier[name].folder) == (definition, folder):
                self.by_name[name] = earlier.pop(name)
            else:
                deps = for_projects if layer.project else self.deps
                self.by_name[name] = Server(name, definition, layer.project, deps)
        for server in earlier.values():
            self.deps.nursery.start_soon(server.stop)

    async def reset(self, name: str) -> None:
        await (earlier := self.named(name)).stop()
        self.by_name[name] = Server(name, earlier.definition, earlier.project, earlier.deps)

    def named(self, name: str) -> Server:
        if name not in self.by_name:
            known = f" There are: {', '.join(self.by_name)}." if self.by_name else " `mcp add` adds one."
            raise UsageError(f"No MCP server is called {name!r}.{did_you_mean(name, self.by_name) or known}")
        return self.by_name[name]

    async def get_ready(self, *, is_present: bool) -> None:
        """The first request waits a little. One that is late joins a later request."""
        starting = self._start(self.by_name.values())
        if self._has_waited or not starting:
            return
        await self.deps.emit(Activity("connecting to MCP servers"))
        with trio.move_on_after(_PRESENT_WAIT_S if is_present else float("inf")):
            async with plain_nursery() as nursery:
                for server in starting:
                    nursery.start_soon(self._wait_for, server)
        self._has_waited = True

    async def settled(self, servers: Iterable[Server] | None = None) -> None:
        """Those that have lost their connection get another."""
        for server in (servers := list(self.by_name.values() if servers is None else servers)):
            server.reconnect()
        for server in self._start(servers):
            await self.deps.emit(Activity(f"connecting to {server.name}"))
            await server.has_settled.wait()

    async def owner_of(self, name: str) -> Server:
        """Of a tool or a prompt, once it has connected."""
        for server in self.by_name.values():
            if name.startswith((server_prefix(server.name), f"{MCP}{server.name}__")):
                await self.settled([server])
                if server.state != "connected":
                    raise BreakdownError(f"The MCP server {server.name} {server.trouble}")
                return server
        raise InvalidCallError(f"No MCP server has {name}. Servers: {', '.join(self.by_name) or 'none'}.")

    async def find(self, name: str) -> tuple[Server, Adapted]:
        server = await self.owner_of(name)
        if not (found := self.known(name)):
            hint = did_you_mean(name, server.tools, cutoff=0.8) or " load_tools with a query searches them."
            raise InvalidCallError(f"The MCP server {server.name} has no tool {name!r}.{hint}")
        return found

    def known(self, name: str) -> tuple[Server, Adapted] | None:
        """By our name for it, or by the server's own."""
        for server in self.by_name.values():
            spelt = (
                one for one in server.tools.values() if name == f"{MCP}{server.name}__{one.original.name}"
            )
            if tool := server.tools.get(name) or next(spelt, None):
                return server, tool
        return None

    @property
    def schemas(self) -> list[ToolSchema]:
        return [tool.schema for server in self.by_name.values() for tool in server.tools.values()]

    @property
    def prompts(self) -> Iterator[tuple[str, ServerPrompt]]:
        for server in self.by_name.values():
            yield from ((mcp_tool_name(server.name, one.name), one) for one in server.offered.prompts)

    @property
    def have_resources(self) -> bool:
        return any(server.offered.has_resources for server in self.by_name.values())

    def as_it_is_now(self, schema: ToolSchema) -> ToolSchema | None:
        for server in self.by_name.values():
            if schema.name.startswith(server_prefix(server.name)):
                if server.state in ("not started", "connecting"):
                    return schema
                return tool.schema if (tool := server.tools.get(schema.name)) else None
        return None

    def offered_unasked(self, window_tokens: int) -> list[ToolSchema]:
        """All, if they are few. At about four bytes a token, they take at most an eighth of the window."""
        schemas = self.schemas
        is_few = len(schemas) <= _UNASKED_TOOLS
        return (
            schemas
            if is_few and len(msgspec.json.encode(schemas)) <= min(_UNASKED_BYTES, window_tokens // 2)
            else []
        )

    def summary(self, may_call: Callable[[str], bool]) -> str:
        connected = [server for server in self.by_name.values() if any(map(may_call, server.tools))]
        lines = [
            "MCP servers. For a tool that is not in your list, call load_tools with its name or a query."
        ]
        for server in connected:
            prefix = server_prefix(server.name)
            names = headline(
                ", ".join(name.removeprefix(prefix) for name in server.tools if may_call(name)),
                max(_NAMES_CHARS // len(connected), 20),
            )
            lines.append(
                f"- {server.name} has {counted(len(server.tools), 'tool')}, called {prefix}<name>: {names}"
            )
            if words := headline(
                server.offered.instructions, min(_INSTRUCTIONS_CHARS // len(connected) + 2, 1500)
            ):
                lines.append(f"  It says of itself: {words}")
        return "\n".join(lines) if connected else ""

    def _start(self, servers: Iterable[Server]) -> list[Server]:
        for server in (servers := list(servers)):
            server.start()
        return [server for server in servers if server.state == "connecting"]

    async def _wait_for(self, server: Server) -> None:
        await server.has_begun.wait()
        if server.definition.connect_secs or server.definition.timeout_secs:  # At which it fails by itself.
            await server.has_settled.wait()
            return
        with trio.move_on_after(_HEADLESS_WAIT_S) as patience:
            await server.has_settled.wait()
        if patience.cancelled_caught:
            await self.deps.emit(
                Notice(
                    f"mcp: going on without {server.name}, which is not ready. timeout_secs sets the wait."
                )
            )


@asynccontextmanager
async def servers_alone(
    configuration: Configuration,
    env: Mapping[str, str],
    inherited: Mapping[str, str],
    processes: ProcessTable,
    redactor: Redactor,
    warnings: list[str],
) -> AsyncIterator[McpServers]:
    """They report nothing by themselves, and end with the block."""

    async def keep_quiet(_: Event) -> None:
        pass

    def local_folder(folder: Path | None) -> Path:
        return folder or configuration.project.folder

    async with plain_nursery() as nursery:
        workers = WorkerPool(nursery, processes, env, lambda _: Launch())
        servers = McpServers(
            McpDeps(configuration.home, local_folder, env, inherited, workers, nursery, redactor, keep_quiet)
        )
        servers.define(configuration, (), warnings)
        yield servers
        nursery.cancel_scope.cancel()
