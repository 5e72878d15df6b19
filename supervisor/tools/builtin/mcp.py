"""The tools of MCP servers, and mcp_resource."""

import json
from typing import TYPE_CHECKING, Any

from ....protocol.mcp import Method
from ....protocol.text import headline, valid_text
from ...errors import InvalidCallError, RefusedError, UsageError
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext
from ..registry import require_permitted

if TYPE_CHECKING:
    from ...mcp.connection import Server


class McpCall(Tool, frozen=True):
    """Of any server's tool. Its schema is the server's."""

    name: str
    arguments: dict[str, Any]
    only_reads: bool = False
    is_local: bool = False

    def own_name(self) -> str:
        return self.name

    def as_input(self) -> dict[str, Any]:
        return self.arguments

    def subject(self) -> str:
        return headline(self.in_full(), 200)

    def in_full(self) -> str:
        pairs = self.arguments.items()
        return valid_text(", ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in pairs))

    def completed(self, call: ToolContext) -> Tool:
        """As far as it is known by now, so that calls that only read can run together."""
        servers = call.mcp.loaded
        if not (found := servers and servers.known(self.name)):
            return self
        server, tool = found
        only_reads = server.definition.trust_read_only_hints and tool.original.claims_to_only_read
        return McpCall(tool.schema.name, self.arguments, only_reads, server.definition.transport == "stdio")

    async def prepared(self, call: ToolContext) -> Tool:
        _, tool = await call.mcp.load().find(self.name)
        require_permitted(call, tool.schema.name)
        return self.completed(call)

    def effects(self, paths: Paths) -> Effects:
        return Effects(external="reads" if self.only_reads else "acts", is_local=self.is_local)

    async def run(self, call: ToolContext) -> Result:
        server, tool = await call.mcp.load().find(self.name)
        return await _ask(call, server, "call", tool.original.name, tool.arguments_for_server(self.arguments))


class McpResource(Tool, frozen=True):
    """Read a resource of an MCP server. Without a uri, list its resources."""

    server: str
    uri: str = ""

    @classmethod
    def is_needed(cls, call: ToolContext) -> bool:
        return bool(call.mcp.loaded and call.mcp.loaded.have_resources)

    def subject(self) -> str:
        return f"{self.server} {self.uri}".strip()

    def effects(self, paths: Paths) -> Effects:
        return Effects(external="reads", server=self.server)

    async def run(self, call: ToolContext) -> Result:
        servers = call.mcp.load()
        try:
            server = servers.named(self.server)
        except UsageError as error:
            raise InvalidCallError(str(error)) from None
        if not call.permissions.has_server(server.name):
            raise RefusedError(
                f"The agent {call.permissions.role.name} does not have the server {server.name}."
            )
        await servers.settled([server])
        return await _ask(call, server, "read" if self.uri else "list", self.uri, {})


async def _ask(
    call: ToolContext, server: "Server", method: Method, name: str, arguments: dict[str, Any]
) -> Result:
    from ...mcp.requests import Caller

    answer = await server.ask(method, name, arguments, Caller(call.frontend, call.id))
    return Result(answer.text or "(no output)", failed=answer.is_error, images=answer.pictures)
