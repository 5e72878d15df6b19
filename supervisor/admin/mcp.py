"""Add, remove, sign in to and list MCP servers: `bosun mcp`."""

from contextlib import AbstractAsyncContextManager

import msgspec

from ...protocol.events import Event
from ..errors import UsageError
from ..mcp import manage
from ..mcp.connection import Server
from ..mcp.registry import McpServers, servers_alone
from ..settings.layers import variables_in
from ..settings.loader import Configuration
from ..settings.mcp import unused_keys_in
from .context import AdminContext


class McpStatus(msgspec.Struct, frozen=True):
    table: Event
    servers: list[dict[str, object]]  # The fields of --json, redacted.
    is_healthy: bool


async def manage_servers(context: AdminContext, words: list[str]) -> McpStatus | None:
    """An action that changes something reports through the dialog, and gives None."""
    configuration, dialog, warnings = await context.configuration(), context.dialog, list[str]()
    action, *rest = words or ["list"]
    if action == "add":
        name = manage.add_server(configuration.home, rest)
        await dialog.say(f"Added {name}. `bosun mcp {name}` tries it.")
        return None
    if action == "remove":
        await dialog.say(
            manage.remove_server(configuration.home, configuration.folder, manage.the_name(action, rest))
        )
        return None
    async with standalone_servers(context, configuration, warnings) as servers:
        for warning in (*warnings, *unused_keys_in(configuration.layers)):
            await dialog.warn(warning)
        if action in ("login", "logout"):
            sign = manage.log_in if action == "login" else manage.log_out
            await sign(servers.named(manage.the_name(action, rest)), servers.deps, dialog.emit)
            return None
        is_one = action not in ("list", "reload")
        chosen = [servers.named(action)] if is_one else list(servers.by_name.values())
        if rest:
            raise UsageError(f"`bosun mcp {action}` takes nothing more. See bosun mcp --help.")
        await dialog.doing("connecting")
        await servers.settled(chosen)
        return McpStatus(
            manage.details(chosen[0]) if is_one else manage.overview(chosen),
            [context.redactor.value(_fields(one)) for one in chosen],
            not warnings and all(one.state in ("connected", "disabled") for one in chosen),
        )


def standalone_servers(
    context: AdminContext, configuration: Configuration, warnings: list[str]
) -> AbstractAsyncContextManager[McpServers]:
    env = context.environment(configuration)
    inherited = {**context.inherited, **variables_in(configuration.layers, of_projects=False)}
    return servers_alone(configuration, env, inherited, context.processes, context.redactor, warnings)


def _fields(server: Server) -> dict[str, object]:
    fields = {"name": server.name, "transport": server.definition.transport, "status": server.state}
    return {**fields, "error": server.fault or None, "tools": list(server.tools)}
