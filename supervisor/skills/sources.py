"""Gathering the files that extend a session, and the roles that its agent files define."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from ..errors import UserError, describe
from ..permissions.roles import BUILT_IN, Role
from ..permissions.rules import Rule, rule_in
from ..settings.loader import Configuration
from ..settings.other_agents import other_source_dirs, users_configs
from ..settings.sources import Source, find_sources, source_dirs
from ..settings.validation import read_small_file
from ..workspace.paths import Workspace

_WITH_HOOKS_OR_RULES = ("agent", "command", "skill", "hook")
_GUARD = "bosun's guard on your own skills, commands, agents and hooks"


def sources_of(configuration: Configuration, warnings: list[str]) -> list[Source]:
    """Those of plugins and other agents, the user's, then the project's if they are trusted."""
    users = (layer for layer in configuration.layers if layer.project is None)
    names = (os.path.expanduser(name) for layer in users for name in layer.values.get("skill_dirs", ()))
    more = [Path(name) for name in names if os.path.isabs(name)]
    return [
        *(
            source if plugin.may_act else _without_permissions(source)
            for plugin in configuration.plugins
            for source in find_sources(plugin.source_dirs, warnings)
        ),
        *(_of_other_agents(warnings) if configuration.users_settings.other_agents_files else ()),
        *find_sources(source_dirs(Path.home(), configuration.home, "user", more), warnings),
        *configuration.project.trusted_sources(configuration.trust),
    ]


def rules_guarding(sources: Iterable[Source], workspace: Workspace) -> list[Rule]:
    """The user's own files need no trust, and can have hooks. A link may have put them in the workspace."""
    own = (one for one in sources if not one.is_projects and one.source_dir.kind in _WITH_HOOKS_OR_RULES)
    places = {Path(os.path.realpath(path)) for one in own for path in (one.source_dir.folder, one.path)}
    inside = {one for one in places if workspace.holds(one) and one not in workspace.folders}
    texts = (f"Edit({one})" for one in sorted(inside) if inside.isdisjoint(one.parents))
    return [
        replace(rule, is_mounted=True) for text in texts if (rule := rule_in(text, "ask", _GUARD, ("/",)))
    ]


def _without_permissions(source: Source) -> Source:
    denied = source.settings.get("permissions", {}).get("deny")
    kept = {"permissions": {"deny": denied}} if denied else {}
    return replace(source, settings=kept, is_limited=kept != source.settings)


def _of_other_agents(warnings: list[str]) -> Iterator[Source]:
    for path in filter(os.path.isfile, users_configs()["opencode"]):
        from ..settings.opencode import commands_of

        try:
            yield from commands_of(read_small_file(path) or b"", path, None)
        except (UserError, OSError) as error:
            warnings.append(f"Skipped a file. {describe(error)}")
    yield from find_sources(other_source_dirs(None), warnings)


def load_roles(sources: Iterable[Source], warnings: list[str]) -> dict[str, Role]:
    """Of two with one name, the project's wins over the user's, and bosun's folder over Claude Code's."""
    files = [source for source in sources if source.source_dir.kind == "agent"]
    if not files:
        return BUILT_IN
    from .agent_files import roles_in  # YAML is slow to import.

    return BUILT_IN | {role.name: role for role in roles_in(files, warnings)}
