"""Loading what extends a session: skills, commands, hooks, agent files, instructions and MCP servers."""

from collections.abc import Sequence

from msgspec.structs import replace

from ...protocol.events import Notice
from ..settings.layers import Layer
from ..settings.other_agents import agents_in_use
from ..settings.sources import Source
from ..settings.validation import Unused
from ..skills.sources import rules_guarding, sources_of
from .state import Agent


def define_extensions(agent: Agent, warnings: list[str]) -> list[Source]:
    """The part that asks the user nothing, and starts nothing."""
    files = agent.config.files
    sources = sources_of(files, warnings)
    agent.session.skills.define(sources, files.settings, warnings)
    for plugin in agent.session.plugins:
        plugin.define(sources, warnings)
    agent.session.hooks.define(files, sources, agent.session.skills.layers, warnings)
    return sources


async def activate_extensions(agent: Agent, sources: Sequence[Source], warnings: list[str]) -> None:
    await agent.instructions.load(sources)
    own = (one for one in sources if one.source_dir.kind in ("skill", "command") and not one.is_projects)
    files, mcp = agent.config.files, agent.session.mcp
    folders = [*(one.path.parent for one in own if not one.key), *(plugin.root for plugin in files.plugins)]
    agent.permissions.gate.credentials.open_to_reading(folders)
    agent.permissions.gate.rules.extend(rules_guarding(sources, agent.workspace))
    if files.settings.mcp_servers or mcp.loaded or server_layers(agent):
        from ..settings.mcp import unused_keys_in

        mcp.load().define(files, server_layers(agent), warnings)
        warnings += unused_keys_in([*server_layers(agent), *files.layers])


def server_layers(agent: Agent) -> list[Layer]:
    """Those of agent files."""
    roles = agent.permissions.known_roles.by_name.values()
    return [role.layer for role in roles if role.layer and role.own_servers]


async def tell_unused(agent: Agent, sources: Sequence[Source], more: Sequence[Unused] = ()) -> None:
    """Most set-ups have nothing to tell, and import nothing for it."""
    files, unused = agent.config.files, [*more, *agent.session.instructions.take_unused()]
    agents = agents_in_use(with_others=files.settings.other_agents_files)
    if not (unused or agents or sources or files.unused or files.settings.env):
        return
    from .unused import notices_of_new, unused_in

    files = replace(files, settings=agent.settings)
    unused += unused_in(files, sources, agent.session.skills, agent.permissions.known_roles.by_name)
    for notice in notices_of_new(files.home, unused, agents) if unused or agents else ():
        await agent.frontend.emit(Notice(notice))


async def prepare_extensions(agent: Agent) -> None:
    """Before each request."""
    for folder in agent.workspace.added:
        await agent.instructions.of_folder(folder)
    if agent.session.instructions.unused:  # Of a subfolder's file.
        await tell_unused(agent, ())
    if servers := agent.session.mcp.loaded:
        await servers.get_ready(is_present=agent.frontend.has_live_user)
