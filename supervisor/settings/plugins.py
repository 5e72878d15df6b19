"""Claude Code's installed plugins. They are read where it keeps them, so its updates carry over."""

import contextlib
import glob
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from ..errors import UserError, describe
from .claude_code import enabled_plugins, in_claudes_dialect
from .hooks import usable_hooks
from .layers import Layer, claude_folder
from .sources import SKILL_FILE, SourceDir, SourceKind
from .validation import Unused, parse_object, read_small_file

NOT_IMPORTED = "`bosun import claude` puts a plugin's hooks, servers and allowed-tools in force."

_MANIFEST = ".claude-plugin/plugin.json"
_UNSUPPORTED_FILES = (".lsp.json", "output-styles", "monitors", "workflows", "bin", "settings.json")
_UNSUPPORTED_KEYS = ("lspServers", "outputStyles", "userConfig", "channels", "experimental", "workflows")
_Parts = str | dict[str, Any] | list[str | dict[str, Any]]  # Files, or what they would hold.


class _Install(msgspec.Struct, frozen=True, rename="camel"):
    install_path: str
    project_path: str | None = None


class _Installed(msgspec.Struct, frozen=True):
    plugins: dict[str, list[_Install] | _Install] = msgspec.field(default_factory=dict)


class _Manifest(msgspec.Struct, frozen=True, rename="camel"):
    commands: str | list[str] = "commands"
    agents: str | list[str] = "agents"
    skills: str | list[str] = "skills"
    hooks: _Parts = ""
    mcp_servers: _Parts = ""


class InstalledPlugin(msgspec.Struct, frozen=True):
    id: str  # As name@marketplace.
    root: Path
    source_dirs: list[SourceDir]
    layer: Layer  # Its hooks and servers.
    may_act: bool  # Otherwise, only what instructs the model is used.


def load_plugins(chosen: Mapping[str, bool], folder: Path, unused: list[Unused]) -> Iterator[InstalledPlugin]:
    """`chosen` is the setting. Like the user's own hooks, a plugin's wait for `bosun import claude`."""
    settings, index = claude_folder() / "settings.json", claude_folder() / "plugins/installed_plugins.json"
    try:
        wanted = enabled_plugins(read_small_file(settings) or b"", settings) | dict(chosen)
        installed = msgspec.convert(parse_object(read_small_file(index), index), _Installed).plugins
    except (UserError, OSError, ValueError) as error:
        unused.append(Unused(str(index), "", _fault(error)))
        return
    for name in (name for name, is_on in wanted.items() if is_on):
        if not (root := _root_of(installed.get(name, []), folder)):
            unused.append(Unused(str(index), name, "A plugin must first be installed in Claude Code."))
            continue
        try:
            yield _plugin(name, root, name in chosen, unused)
        except (UserError, OSError, ValueError) as error:
            unused.append(Unused(str(root), "", _fault(error)))


def _fault(error: Exception) -> str:
    return f"It cannot be read: {error}." if isinstance(error, ValueError) else describe(error)


def _root_of(installs: list[_Install] | _Install, folder: Path) -> Path | None:
    """The version for this project comes first, then the user's, then another project's."""
    ranked = sorted(
        installs if isinstance(installs, list) else [installs],
        key=lambda one: (0 if folder.is_relative_to(one.project_path) else 2) if one.project_path else 1,
    )
    paths = (Path(one.install_path) for one in ranked)
    return next((path for path in paths if path.is_absolute() and os.path.isdir(path)), None)


def _plugin(plugin_id: str, root: Path, may_act: bool, unused: list[Unused]) -> InstalledPlugin:
    written, name = _object_in(root / _MANIFEST), plugin_id.partition("@")[0]
    manifest = msgspec.convert(written, _Manifest)
    data = claude_folder() / "plugins/data" / re.sub(r"[^A-Za-z0-9_-]", "-", plugin_id)
    variables = {"CLAUDE_PLUGIN_ROOT": str(root), "CLAUDE_PLUGIN_DATA": str(data)}
    keys = [one for one in _UNSUPPORTED_FILES if os.path.exists(root / one)]
    keys += (key for key in _UNSUPPORTED_KEYS if key in written)
    unused += (Unused(str(root), key, "bosun does not load that part of a plugin.") for key in keys)
    hooks: dict[str, list[dict[str, Any]]] = {}
    for part in _parts(root, "hooks/hooks.json", manifest.hooks, "hooks"):
        for event, groups in msgspec.convert(part, dict[str, list[dict[str, Any]]]).items():
            hooks.setdefault(event, []).extend(groups)
    servers = {
        f"plugin_{name}_{server}": _server(entry, variables)
        for part in _parts(root, ".mcp.json", manifest.mcp_servers, "mcpServers")
        for server, entry in msgspec.convert(part, dict[str, dict[str, Any]]).items()
    }
    values = {"hooks": usable_hooks(in_claudes_dialect(hooks), str(root), unused), "mcp_servers": servers}
    values = {key: value for key, value in values.items() if value}
    if not may_act:
        unused += (Unused(str(root), key, NOT_IMPORTED) for key in values)
    elif values:
        with contextlib.suppress(OSError):  # Few use it, and one that does will say so.
            data.mkdir(parents=True, exist_ok=True)
    places: list[tuple[SourceKind, str]] = [
        *(("skill", one) for one in dict.fromkeys([".", "skills", *_listed(manifest.skills)])),
        *(("command", one) for one in _listed(manifest.commands)),
        *(("agent", one) for one in _listed(manifest.agents)),
    ]
    folders = [
        SourceDir(kind, folder, "plugin", name, variables, pattern)
        for kind, place in places
        for folder, pattern in _patterns(kind, _inside(root, place), root)
    ]
    unique = list({(one.kind, one.folder, one.pattern): one for one in folders}.values())
    return InstalledPlugin(plugin_id, root, unique, Layer(str(root), values, None, variables), may_act)


def _patterns(kind: SourceKind, path: Path, root: Path) -> list[tuple[Path, str]]:
    if kind != "skill":
        return [(path.parent, glob.escape(path.name))] if path.is_file() else [(path, "**/*.md")]
    if (path / SKILL_FILE).is_file():
        return [(path, SKILL_FILE)]
    return [] if path == root else [(path, f"*/{SKILL_FILE}")]


def _parts(root: Path, usual: str, named: _Parts, wrapper: str) -> Iterator[Any]:
    """A file has them at its top, or under one key."""
    parts = named if isinstance(named, list) else [named]
    paths = dict.fromkeys(_inside(root, one) for one in (usual, *parts) if one and isinstance(one, str))
    for part in (*map(_object_in, paths), *(one for one in parts if isinstance(one, dict))):
        yield part.get(wrapper, {key: one for key, one in part.items() if not isinstance(one, str)})


def _server(entry: dict[str, Any], variables: Mapping[str, str]) -> dict[str, Any]:
    text = json.dumps(entry)
    for name, value in variables.items():
        text = text.replace(f"${{{name}}}", json.dumps(value)[1:-1])
    entry = json.loads(text)
    own = msgspec.convert(entry.get("env", {}), dict[str, Any])
    return entry | {"env": {**variables, **own}} if "command" in entry else entry


def _inside(root: Path, name: str) -> Path:
    path = Path(os.path.normpath(root / name.removeprefix("${CLAUDE_PLUGIN_ROOT}/")))
    if not path.is_relative_to(root):
        raise UserError(f"{root / _MANIFEST} names {name}, which is outside the plugin.")
    return path


def _listed(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


def _object_in(path: Path) -> dict[str, Any]:
    return parse_object(read_small_file(path), path)
