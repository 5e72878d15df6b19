"""Extending a session. What reads a kind of extension is imported only if there is one."""

import os
from collections.abc import Mapping
from pathlib import Path

from ..permissions.roles import load_roles
from ..settings.loader import Configuration
from ..settings.sources import Source, shelves, sources_on
from ..skills.agents_md import instructions_in, opening_instructions
from ..skills.types import Extensions, SkillOrRule
from .state import Session

BUNDLED = (
    SkillOrRule(
        kind="skill",
        name="docx",
        description="Write a Word document",
        body="",  # Read when it is loaded.
        path=Path(__file__).parents[1] / "skills" / "docx_skill" / "SKILL.md",
        origin="bundled",
    ),
)


async def extend(session: Session, inherited: Mapping[str, str], warnings: list[str]) -> None:
    configuration = session.configuration
    sources = sources_of(configuration, warnings)
    extensions = session.extensions
    extensions.inherited, extensions.folders_seen = inherited, {}
    read_extensions(extensions, configuration, sources, warnings)
    session.crew.roles = load_roles(sources, warnings)
    extensions.instructions = await opening_instructions(session, sources)
    own = (
        one.path.parent for one in sources if one.shelf.kind in ("skill", "command") and not one.is_projects
    )
    session.gate.credentials.open_to_reading(own)
    if configuration.settings.mcp_servers or extensions.servers:
        from ..mcp.registry import servers_of

        servers_of(session).define(configuration.layers, warnings)


async def get_ready(session: Session) -> None:
    """Before each request."""
    for folder in session.workspace.added:
        await instructions_in(folder, session)
    if servers := session.extensions.servers:
        await servers.get_ready(is_present=session.main.attendance == "present")


def sources_of(configuration: Configuration, warnings: list[str]) -> list[Source]:
    """The user's, then the project's if they are trusted."""
    users = (layer for layer in configuration.layers if layer.project is None)
    names = (os.path.expanduser(name) for layer in users for name in layer.values.get("skill_dirs", ()))
    more = [Path(name) for name in names if os.path.isabs(name)]
    return [
        *sources_on(shelves(Path.home(), configuration.home, "user", more), warnings),
        *configuration.project.trusted_sources(configuration.trust),
    ]


def read_extensions(
    extensions: Extensions, configuration: Configuration, sources: list[Source], warnings: list[str]
) -> None:
    def of(*kinds: str) -> list[Source]:
        return [source for source in sources if source.shelf.kind in kinds]

    extensions.guides, extensions.commands, extensions.hooks = {one.name: one for one in BUNDLED}, {}, {}
    if of("skill", "rule", "command"):
        from ..skills.loader import commands_in, guides_in

        may_override = configuration.settings.project_skills_override
        extensions.guides = guides_in(of("skill", "rule"), BUNDLED, may_override, warnings)
        extensions.commands = commands_in(of("command"), warnings)
    extensions.recipes = {}
    if of("team"):
        from ..teams.recipes import recipes_in

        extensions.recipes = recipes_in(of("team"), warnings)
    if of("hook") or configuration.settings.hooks:
        from ..settings.hooks import hooks_of

        extensions.hooks = hooks_of(configuration.layers, of("hook"), warnings)
        extensions.pins = {
            folder / name: {digest}
            for folder, trust in configuration.trust.items()
            for name, digest in trust.files.items()
        }
