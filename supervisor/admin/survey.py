"""The table that `bosun doctor` ends with: each source of the set-up, what of it is in force, and why not."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from ...protocol.text import counted, one_line, valid_text
from ..agent.unused import unused_in
from ..errors import UserError
from ..permissions.gate import make_gate, with_additional_directories
from ..permissions.roles import Role
from ..processes.table import ProcessTable
from ..settings.claude_code import their_keys
from ..settings.hooks import hooks_in
from ..settings.importable import importable, not_imported
from ..settings.loader import Configuration
from ..settings.other_agents import agents_in_use
from ..settings.project_scope import Claim, as_values
from ..settings.sources import Source
from ..settings.validation import Unused
from ..skills.agents_md import from_the_top, reader_for
from ..skills.state import SkillRegistry
from ..workspace.paths import Workspace

_UNTRUSTED = "The project is not trusted for that. Run `bosun trust` here."
_NOUNS = {"mcp_servers": "MCP server", "env": "variable", "plugins": "plugin"}


class SourceRow(msgspec.Struct):
    """One file, folder or plugin."""

    source: str
    found: list[str] = msgspec.field(default_factory=list)
    in_force: list[str] = msgspec.field(default_factory=list)
    not_in_force: dict[str, list[str]] = msgspec.field(default_factory=dict)  # Keys, by the reason.

    @property
    def cells(self) -> tuple[str, str, str, str]:
        in_force = (
            "all" if self.in_force == self.found and not self.not_in_force else ", ".join(self.in_force)
        )
        reasons = (f"{', '.join(keys)}: {why}" if keys else why for why, keys in self.not_in_force.items())
        return self.source, ", ".join(self.found) or "-", in_force or "nothing", " ".join(reasons)


def survey(
    files: Configuration,
    sources: Sequence[Source],
    skills: SkillRegistry,
    roles: Mapping[str, Role],
    env: Mapping[str, str],
    warnings: Sequence[str],
) -> list[SourceRow]:
    """`warnings` are those about the files. One that names a source goes in its row."""
    unused, used = list(unused_in(files, sources, skills, roles)), _in_use(sources, skills, roles)
    gate = make_gate(files, files.home, env, ProcessTable(), [])
    workspace, refused = with_additional_directories(Workspace(files.folder), files, gate.credentials)
    reader = reader_for(files, workspace, gate)
    rows = [*_settings_rows(files, unused), *_folder_rows(files, sources, used, unused)]
    for one in (*reader.of_user(), *from_the_top(files.folder, reader), *reader.imported_by(sources)):
        what = f"instructions for {', '.join(one.patterns)}" if one.patterns else "instructions"
        rows.append(SourceRow(str(one.path), [what], [what]))
    by_source: dict[str, SourceRow] = {}
    for row in rows:
        same = by_source.setdefault(row.source, SourceRow(row.source))
        same.found += row.found
        same.in_force += row.in_force
    unused += [*refused, *reader.unused, *reader.outside.values()]
    for one in dict.fromkeys(unused):
        _note(by_source, one)
    for warning in (*files.warnings, *warnings, *reader.warnings):
        if named := [source for source in by_source if source in warning]:
            by_source[max(named, key=len)].not_in_force[warning] = []
    return [_as_shown(row, files.folder) for row in by_source.values()]


def _settings_rows(files: Configuration, unused: list[Unused]) -> Iterator[SourceRow]:
    for layer in files.layers:
        if layer.values and not layer.project and os.path.isabs(layer.source):
            yield SourceRow(layer.source, _parts_of(layer.values), _parts_of(layer.values))
    for scope in files.project.scopes:
        trust = files.trust.get(scope.folder)
        for (name, made), layer in zip(scope.claims.items(), scope.layers(trust), strict=True):
            yield SourceRow(layer.source, _parts_of(as_values(made)), _parts_of(layer.values))
            keys = scope.refused_in(name, trust)
            keys = their_keys(keys) if name.startswith((".claude", ".mcp")) else keys
            unused += (Unused(layer.source, key, _UNTRUSTED) for key in keys)
    for agent in agents_in_use(with_others=files.settings.other_agents_files):
        unused += not_imported(agent, files.home)
        try:
            found = importable(agent, files.home, [], [])
        except (UserError, OSError):
            continue  # It is among the unused.
        for path, claims, new in found:
            missing = {one.key for one in (*new, *(one for one in unused if one.path == str(path)))}
            copied: list[Claim] = [claim for claim in claims if claim.key not in missing]
            yield SourceRow(str(path), _parts_of(as_values(claims)), _parts_of(as_values(copied)))
    for plugin in (one for one in files.plugins if not one.may_act):
        yield SourceRow(plugin.layer.source, _parts_of(plugin.layer.values))


def _folder_rows(
    files: Configuration, sources: Sequence[Source], used: set[Path], unused: list[Unused]
) -> Iterator[SourceRow]:
    trusted = {one.path: one for one in sources}
    groups: dict[str, list[Source]] = {}
    for one in (*(one for one in sources if not one.is_projects), *files.project.sources.values()):
        is_whole = one.key or one.source_dir.kind == "system prompt"
        place = one.source_dir.plugin_variables.get("CLAUDE_PLUGIN_ROOT") or one.source_dir.folder
        groups.setdefault(str(one.path if is_whole else place), []).append(one)
        if one.path not in trusted:
            unused.append(Unused(str(one.path), "", _UNTRUSTED))
        elif trusted[one.path].settings != one.settings:
            unused.append(Unused(str(one.path), "allowed-tools or hooks", _UNTRUSTED))
        elif one.path not in used:
            unused.append(Unused(str(one.path), "", "It has a fault, or another has the same name."))
    for place, found in groups.items():
        yield SourceRow(place, _kinds_of(found), _kinds_of(one for one in found if one.path in used))


def _in_use(sources: Sequence[Source], skills: SkillRegistry, roles: Mapping[str, Role]) -> set[Path]:
    parsed = (*skills.by_name.values(), *skills.commands.values(), *roles.values())
    others = (one for one in sources if one.source_dir.kind in ("hook", "team", "system prompt"))
    return {one.path for one in (*parsed, *others) if one.path}


def _kinds_of(sources: Iterable[Source]) -> list[str]:
    return [counted(count, kind) for kind, count in Counter(one.source_dir.kind for one in sources).items()]


def _parts_of(values: Mapping[str, Any]) -> list[str]:
    def part(key: str, value: Any) -> str:
        if key == "permissions":
            return counted(sum(map(len, value.values())), "rule")
        if key == "hooks":
            return counted(sum(not hook.fault for hook in hooks_in(value, "", [])), "hook")
        return counted(len(value), _NOUNS[key]) if key in _NOUNS else key

    return [part(key, value) for key, value in values.items() if value not in ({}, [])]


def _note(rows: dict[str, SourceRow], unused: Unused) -> None:
    holders = [source for source in rows if Path(unused.path).is_relative_to(source)]
    source = max(holders, key=len, default=unused.path)
    key = " ".join(filter(None, [unused.path.removeprefix(source).lstrip("/"), unused.key]))
    keys = rows.setdefault(source, SourceRow(source)).not_in_force.setdefault(unused.reason, [])
    keys += filter(None, [key])


def _as_shown(row: SourceRow, folder: Path) -> SourceRow:
    def shown(text: str) -> str:
        return one_line(valid_text(text.replace(f"{folder}/", "").replace(f"{Path.home()}/", "~/")))

    reasons = {shown(why): list(map(shown, keys)) for why, keys in row.not_in_force.items()}
    return SourceRow(shown(row.source), [*map(shown, row.found)], [*map(shown, row.in_force)], reasons)
