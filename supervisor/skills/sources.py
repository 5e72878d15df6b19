"""Gathering the files that extend a session, and the roles that its agent files define."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..permissions.roles import BUILT_IN, Role
from ..settings.loader import Configuration
from ..settings.sources import Source, find_sources, source_dirs


def sources_of(configuration: Configuration, warnings: list[str]) -> list[Source]:
    """The user's, then the project's if they are trusted."""
    users = (layer for layer in configuration.layers if layer.project is None)
    names = (os.path.expanduser(name) for layer in users for name in layer.values.get("skill_dirs", ()))
    more = [Path(name) for name in names if os.path.isabs(name)]
    return [
        *find_sources(source_dirs(Path.home(), configuration.home, "user", more), warnings),
        *configuration.project.trusted_sources(configuration.trust),
    ]


def load_roles(sources: Iterable[Source], warnings: list[str]) -> dict[str, Role]:
    """Of two with one name, the project's wins over the user's, and bosun's folder over Claude Code's."""
    files = [(source.path, source.content) for source in sources if source.source_dir.kind == "agent"]
    if not files:
        return BUILT_IN
    from .agent_files import roles_in  # YAML is slow to import.

    return BUILT_IN | {role.name: role for role in roles_in(files, warnings)}
