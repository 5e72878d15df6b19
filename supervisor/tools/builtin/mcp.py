"""Their work is imported when it is used: every session loads this module."""

import json
from typing import TYPE_CHECKING, Any

from ....protocol.mcp import ServerAnswered
from ....protocol.text import headline, valid_text
from ...agent.state import Session
from ...errors import InvalidCallError, RefusedError, UsageError
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext

if TYPE_CHECKING:
    from ...mcp.registry import Servers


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

    def completed(self, session: Session) -> Tool:
        """As far as it is known by now, so that calls that only read can run together."""
        servers = session.extensions.servers
        if not (found := servers and servers.known(self.name)):
            return self
        server, tool = found
        only_reads = server.definition.trust_read_only_hints and tool.original.claims_to_only_read
        return McpCall(tool.schema.name, self.arguments, only_reads, server.definition.transport == "stdio")

    async def prepared(self, call: ToolContext) -> Tool:
        from ..registry import require_permitted  # It needs this module.

        _, tool = await _servers(call).find(self.name)
        require_permitted(call.session, tool.schema.name)
        return self.completed(call.session)

    def effects(self, paths: Paths) -> Effects:
        return Effects(external="reads" if self.only_reads else "acts", is_local=self.is_local)

    async def run(self, call: ToolContext) -> Result:
        server, tool = await _servers(call).find(self.name)
        return _result(
            await server.ask("call", tool.original.name, tool.arguments_for_server(self.arguments)), call
        )


class McpResource(Tool, frozen=True):
    """Read a resource of an MCP server. Without a uri, list its resources."""

    server: str
    uri: str = ""

    def subject(self) -> str:
        return f"{self.server} {self.uri}".strip()

    def effects(self, paths: Paths) -> Effects:
        return Effects(external="reads", server=self.server)

    async def run(self, call: ToolContext) -> Result:
        servers = _servers(call)
        try:
            server = servers.named(self.server)
        except UsageError as error:
            raise InvalidCallError(str(error)) from None
        if not all(role.has_server(server.name) for role in call.session.roles):
            raise RefusedError(f"The agent {call.session.role.name} does not have the server {server.name}.")
        await servers.settled([server])
        return _result(await server.ask("read" if self.uri else "list", self.uri, {}), call)


def _servers(call: ToolContext) -> "Servers":
    from ...mcp.registry import servers_of

    return servers_of(call.session)


def _result(answer: ServerAnswered, call: ToolContext) -> Result:
    call.pictures += answer.pictures
    return Result(answer.text or "(no output)", failed=answer.is_error)
