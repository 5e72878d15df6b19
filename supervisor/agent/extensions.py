"""Loading what extends a session: skills, commands, hooks, agent files, instructions and MCP servers."""

from collections.abc import Sequence

from ..settings.sources import Source
from ..skills.sources import sources_of
from .state import Agent


def define_extensions(agent: Agent, warnings: list[str]) -> list[Source]:
    """The part that asks the user nothing, and starts nothing."""
    files = agent.config.files
    sources = sources_of(files, warnings)
    agent.session.skills.define(sources, files.settings, warnings)
    for plugin in agent.session.plugins:
        plugin.define(sources, warnings)
    agent.session.hooks.define(files, sources, warnings)
    return sources


async def activate_extensions(agent: Agent, sources: Sequence[Source], warnings: list[str]) -> None:
    await agent.instructions.load(sources)
    own = (one for one in sources if one.source_dir.kind in ("skill", "command") and not one.is_projects)
    agent.permissions.gate.credentials.open_to_reading(one.path.parent for one in own)
    files, mcp = agent.config.files, agent.session.mcp
    if files.settings.mcp_servers or mcp.loaded:
        from ..settings.mcp import unused_keys_in

        mcp.load().define(files.layers, warnings)
        warnings += unused_keys_in(files.layers)


async def prepare_extensions(agent: Agent) -> None:
    """Before each request."""
    for folder in agent.workspace.added:
        await agent.instructions.of_folder(folder)
    if servers := agent.session.mcp.loaded:
        await servers.get_ready(is_present=agent.frontend.has_live_user)
