"""Reading the files again, in a session that is open."""

import os

from msgspec.structs import replace

from ...protocol.events import Notice
from ...protocol.requests import Open
from ...protocol.text import valid_text
from ..agent.extensions import extend
from ..agent.state import Session
from ..frontend import Ask
from ..mcp.registry import servers_of
from ..permissions.rules import read_rules
from ..settings.layers import merge, user_layers
from ..settings.loader import Configuration
from ..settings.project import read_project
from ..settings.schema import Settings
from ..settings.trust import settle_trust
from ..shell_analysis.executed_files import files_run_by
from ..workspace.paths import Mirror
from .base import change
from .custom import publish_commands

# These are looked up each time that they are needed. The others have gone into making the session.
_APPLY_AT_ONCE = frozenset({
    "permission", "permissions", "network", "max_steps", "check_command", "find_checks", "check_timeout_secs",
    "verify", "theme", "notify", "idle_notify_secs", "images", "search_url", "hooks", "mcp_servers",
    "instruction_files", "project_system_prompt", "skill_dirs", "project_skills_override", "project_allowed",
    "pa_servers",
})  # fmt: skip


async def reload_extensions(session: Session, ask: Ask | None) -> str:
    """Gives what the person should know of the settings that have to wait."""
    earlier, warnings = session.configuration, list[str]()
    later = await _read_again(earlier, ask, warnings)
    rules = read_rules(later.layers, later.folder)
    if (original := later.project.top) != (copy := session.local_folder(original)):
        rules = [replace(rule, mirrors=(Mirror(original, copy),)) for rule in rules]
    changed = [
        key
        for key in Settings.__struct_fields__
        if getattr(earlier.settings, key) != getattr(later.settings, key)
    ]
    session.configuration, session.gate.rules[:] = later, rules
    change(session, **{key: getattr(later.settings, key) for key in changed if key in _APPLY_AT_ONCE})
    await extend(session, session.extensions.inherited, warnings)
    await _tell(session, warnings)
    waiting = [key for key in changed if key not in _APPLY_AT_ONCE]
    return f"From the next start: {', '.join(waiting)}." if waiting else ""


async def reload_servers(session: Session, ask: Ask | None = None) -> None:
    warnings: list[str] = []
    servers_of(session).define((await _read_again(session.configuration, ask, [])).layers, warnings)
    await _tell(session, warnings)


async def _read_again(earlier: Configuration, ask: Ask | None, warnings: list[str]) -> Configuration:
    """Where nobody is asked, the project stays as it was trusted."""
    users, project, trust = user_layers(earlier.home, warnings), earlier.project, earlier.trust
    if ask:
        project = read_project(earlier.folder, earlier.home, merge(users), warnings, files_run_by)
        if not project.is_covered_by(trust):
            trust = await settle_trust(
                project, earlier.home, Open(os.fsencode(earlier.folder)), {}, ask, warnings
            )
    for_this_run = [layer for layer in earlier.layers[len(users) :] if layer.project is None]
    layers = [*users, *project.layers(trust), *for_this_run]
    return replace(earlier, layers=layers, settings=merge(layers), project=project, trust=trust)


async def _tell(session: Session, warnings: list[str]) -> None:
    for warning in warnings:
        await session.emit(Notice(valid_text(warning)))
    await publish_commands(session)
