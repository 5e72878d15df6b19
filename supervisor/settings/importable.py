"""The user's settings for other agents, as bosun's. `bosun import` copies them; none is in force before."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import UserError
from .claude_code import from_claude_settings, their_keys
from .hooks import usable_hooks
from .layers import FILE_NAMES, merge, user_layers
from .other_agents import users_configs
from .project_scope import Claim
from .schema import Settings
from .validation import Unused, parse_object, read_settings_file, read_small_file

_MAX_STATE_BYTES = 256 * 2**20  # That file also holds a history.
_GATEWAY = ("provider", "base_url", "api_key_command", "headers")


class Importable(NamedTuple):
    path: Path
    claims: list[Claim]
    new: list[Claim]  # What of those bosun's own settings lack.


def importable(agent: str, home: Path, warnings: list[str], unused: list[Unused]) -> list[Importable]:
    path = home / FILE_NAMES[0]
    ours, settings = parse_object(read_small_file(path), path), merge(user_layers(home, []))
    found: list[Importable] = []
    for path in filter(os.path.lexists, users_configs()[agent]):
        values = _values_in(agent, path, settings, warnings, unused)
        found.append(
            Importable(path, [*_new_to({}, values, path, [])], [*_new_to(ours, values, path, unused)])
        )
    return found


def not_imported(agent: str, home: Path) -> list[Unused]:
    unused: list[Unused] = []
    try:
        files = importable(agent, home, [], unused)
    except (UserError, OSError) as error:
        return [Unused(str(users_configs()[agent][0]), "", str(error))]

    def keys_of(claims: list[Claim]) -> Iterable[str]:
        keys = [claim.key for claim in claims]
        return their_keys(keys) if agent == "claude" else keys

    reason = f"`bosun import {agent}` puts such settings in force."
    return [*(Unused(str(path), key, reason) for path, _, new in files for key in keys_of(new)), *unused]


def _values_in(
    agent: str, path: Path, ours: Settings, warnings: list[str], unused: list[Unused]
) -> dict[str, Any]:
    if path.name == ".claude.json":
        return _claudes_servers(path, ours, warnings)
    content = read_settings_file(path) or b""
    if agent == "codex":
        from .codex import from_codex_config

        return from_codex_config(content, path, unused)
    if agent == "opencode":
        from .opencode import from_opencode_config

        return from_opencode_config(content, path, unused)
    values = from_claude_settings(content, path, warnings, unused, ours, f"{path.parent}/")
    plugins = {name: True for name, is_on in values.get("plugins", {}).items() if is_on}
    return values | {"hooks": usable_hooks(values.get("hooks", {}), str(path), unused), "plugins": plugins}


def _claudes_servers(path: Path, ours: Settings, warnings: list[str]) -> dict[str, Any]:
    def servers_in(section: Any) -> dict[str, Any]:
        written = {"mcpServers": section.get("mcpServers") or {}} if isinstance(section, dict) else {}
        values = from_claude_settings(json.dumps(written).encode(), path, warnings, [], ours)
        return values.get("mcp_servers", {})

    if not path.is_file() or path.stat().st_size > _MAX_STATE_BYTES:
        return {}
    state = parse_object(path.read_bytes(), path)
    projects = state["projects"] if isinstance(state.get("projects"), dict) else {}
    local = {folder: servers for folder, section in projects.items() if (servers := servers_in(section))}
    return {"mcp_servers": servers_in(state), "project_mcp_servers": local}


def _new_to(ours: dict[str, Any], found: dict[str, Any], path: Path, unused: list[Unused]) -> Iterator[Claim]:
    def lacking(theirs: dict[str, Any], own: Any, at: str) -> dict[str, Any]:
        own = own or {}
        differing = (name for name, one in theirs.items() if own.get(name, one) != one)
        unused.extend(Unused(str(path), at + name, "Your own setting stays as it is.") for name in differing)
        return {name: one for name, one in theirs.items() if name not in own}

    scalars = {key: found[key] for key in ("permission", *_GATEWAY) if key in found}
    own = {key: value for key, value in ours.items() if value}
    if own.get("base_url", found.get("base_url")) != found.get("base_url") and "provider" in scalars:
        reason = "Your own base_url stays, and another address's key must not be sent there."
        unused += (Unused(str(path), key, reason) for key in _GATEWAY[1:] if key in scalars)
        scalars = {key: one for key, one in scalars.items() if key not in _GATEWAY}
    yield from (Claim(key, one, "trust") for key, one in lacking(scalars, own, "").items())
    lists = {
        "additional_directories": (
            found.get("additional_directories", []),
            ours.get("additional_directories"),
        )
    }
    for group in ("permissions", "hooks"):
        for key, items in found.get(group, {}).items():
            lists[f"{group}.{key}"] = items, (ours.get(group) or {}).get(key)
    for key, (items, owned) in lists.items():
        if new := [one for one in items if one not in (owned or ())]:
            yield Claim(key, new, "trust")
    for group in ("env", "plugins", "mcp_servers"):
        new = lacking(found.get(group, {}), ours.get(group), f"{group}.")
        yield from (Claim(f"{group}.{name}", one, "trust") for name, one in new.items())
    for folder, servers in found.get("project_mcp_servers", {}).items():
        key = f"project_mcp_servers.{folder}"
        if new := lacking(servers, (ours.get("project_mcp_servers") or {}).get(folder), f"{key}."):
            yield Claim(key, new, "trust")
