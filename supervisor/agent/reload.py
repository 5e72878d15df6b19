"""Reloading the settings and extensions of a session that is open."""

import os

from msgspec.structs import replace

from ...protocol.events import Notice
from ...protocol.requests import Open
from ...protocol.text import valid_text
from ..frontend import Ask
from ..permissions.caveats import caveat_of
from ..permissions.rules import read_rules
from ..settings.layers import merge, user_layers
from ..settings.loader import Configuration, stack_layers
from ..settings.project import read_project
from ..settings.schema import Settings
from ..settings.trust import resolve_trust
from ..shell_analysis.executed_files import files_run_by
from ..skills.sources import load_roles
from ..workspace.paths import Mirror
from .extensions import activate_extensions, define_extensions, server_layers, tell_unused
from .state import Agent

# These are looked up each time that they are needed. The others have gone into making the session.
_APPLY_AT_ONCE = frozenset({
    "permission", "permissions", "network", "max_steps", "check_command", "find_checks", "check_timeout_secs",
    "verify", "theme", "notify", "idle_notify_secs", "images", "search_url", "hooks", "mcp_servers",
    "instruction_files", "project_system_prompt", "skill_dirs", "project_skills_override", "project_allowed",
    "search_headers",
    "pa_servers", "max_command_memory_mb", "max_command_processes", "on_hangup", "detached_idle_secs",
    "other_agents_files", "plugins", "project_mcp_servers",
})  # fmt: skip


async def reload_extensions(agent: Agent, ask: Ask | None) -> str:
    """Gives what the user should know of the settings that have to wait."""
    earlier, warnings = agent.config.files, list[str]()
    later = await _read_again(earlier, ask, warnings)
    rules = read_rules(later.layers, later.folder)
    if (original := later.project.top) != (copy := agent.executor.local_folder(original)):
        rules = [replace(rule, mirrors=(Mirror(original, copy),)) for rule in rules]
    changed = [
        key
        for key in Settings.__struct_fields__
        if getattr(earlier.settings, key) != getattr(later.settings, key)
    ]
    agent.config.reload(later)
    agent.permissions.gate.replace_rules(rules)
    agent.config.change(**{key: getattr(later.settings, key) for key in changed if key in _APPLY_AT_ONCE})
    sources = define_extensions(agent, warnings)
    agent.permissions.known_roles.define(load_roles(sources, warnings))
    await activate_extensions(agent, sources, warnings)
    await _tell(agent, warnings)
    await tell_unused(agent, sources)
    waiting = [key for key in changed if key not in _APPLY_AT_ONCE]
    return f"These apply once you restart bosun: {', '.join(waiting)}." if waiting else ""


async def reload_servers(agent: Agent, ask: Ask | None = None) -> None:
    warnings: list[str] = []
    files = await _read_again(agent.config.files, ask, [])
    agent.session.mcp.load().define(files, server_layers(agent), warnings)
    await _tell(agent, warnings)


async def _read_again(earlier: Configuration, ask: Ask | None, warnings: list[str]) -> Configuration:
    """Where nobody is asked, the project stays as it was trusted."""
    users, project, trust = user_layers(earlier.home, warnings), earlier.project, earlier.trust
    if ask:
        project = read_project(earlier.folder, earlier.home, merge(users), warnings, files_run_by)
        if not project.is_covered_by(trust):
            trust = await resolve_trust(
                project, earlier.home, Open(os.fsencode(earlier.folder)), {}, ask, warnings, caveat_of
            )
    later = stack_layers(earlier.home, earlier.folder, users, project, trust, earlier.for_this_run, warnings)
    return replace(later, warnings=earlier.warnings)


async def _tell(agent: Agent, warnings: list[str]) -> None:
    for warning in warnings:
        await agent.frontend.emit(Notice(valid_text(warning)))
    await agent.session.publish_commands()
