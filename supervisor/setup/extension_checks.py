"""What `doctor` says of hooks, skills and MCP servers. Servers are started; hooks are not run."""

from ...protocol.text import counted
from ..extensions.loading import read_extensions, sources_of
from ..extensions.mcp.definitions import definitions_in
from ..extensions.mcp.servers import Servers
from ..extensions.state import Extensions
from ..helpers.roles import load_roles
from ..settings.loading import Configuration
from .doctor import Check


def examine_files(configuration: Configuration) -> list[Check]:
    extensions, warnings = Extensions(), list[str]()
    read_extensions(extensions, configuration, sources := sources_of(configuration, warnings), warnings)
    load_roles(sources, warnings)
    definitions_in(configuration.layers, warnings)
    checks = [Check("files", "warn", warning) for warning in warnings]
    if hooks := sum(map(len, extensions.hooks.values())):
        checks.append(Check("hooks", "ok", f"{counted(hooks, 'hook')}, for {', '.join(extensions.hooks)}"))
    return checks


async def examine_servers(servers: Servers) -> list[Check]:
    await servers.settled()
    checks = [
        Check("mcp", "ok", f"{name} connected, {counted(len(one.tools), 'tool')}")
        if one.state == "connected"
        else Check("mcp", "fail" if one.state == "failed" else "warn", f"{name} {one.trouble}")
        for name, one in servers.by_name.items()
    ]
    return servers.around.redactor.value(checks)
