"""Translating Codex's config.toml into bosun's settings."""

import tomllib
from pathlib import Path
from typing import Any

import msgspec

from ..errors import UsageError
from .validation import Unused

_SAME = ("command", "args", "cwd", "url", "enabled")
_ONLY_SERVERS = "bosun takes only the MCP servers from such a file."


class _Server(msgspec.Struct, frozen=True):
    env: dict[str, str] = msgspec.field(default_factory=dict)
    env_vars: tuple[str, ...] = ()
    http_headers: dict[str, str] = msgspec.field(default_factory=dict)
    env_http_headers: dict[str, str] = msgspec.field(default_factory=dict)
    bearer_token_env_var: str = ""
    startup_timeout_sec: float | None = None
    tool_timeout_sec: float | None = None
    disabled_tools: tuple[str, ...] = ()
    enabled_tools: tuple[str, ...] | None = None


class _Config(msgspec.Struct, frozen=True):
    mcp_servers: dict[str, _Server] = msgspec.field(default_factory=dict)


def from_codex_config(content: bytes, path: Path, unused: list[Unused]) -> dict[str, Any]:
    try:
        written = tomllib.loads(content.decode("utf-8-sig"))
        theirs = msgspec.convert(written, _Config)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: {error}.") from None
    unused += (Unused(str(path), key, _ONLY_SERVERS) for key in written if key != "mcp_servers")
    servers, denied = dict[str, Any](), list[str]()
    for name, server in theirs.mcp_servers.items():
        if server.enabled_tools is not None:  # Without its list, it would have more tools than were meant.
            reason = "bosun has no enabled_tools. Add the server with `bosun mcp add`, and deny the others."
            unused.append(Unused(str(path), f"mcp_servers.{name}", reason))
            continue
        entry = written["mcp_servers"][name]
        servers[name] = {key: entry[key] for key in _SAME if key in entry} | _translated(server)
        denied += (f"mcp__{name}__{tool}" for tool in server.disabled_tools)
        others = (key for key in entry if key not in (*_SAME, *_Server.__struct_fields__))
        unused += (
            Unused(str(path), f"mcp_servers.{name}.{key}", "bosun has no such setting.") for key in others
        )
    values = {"mcp_servers": servers, "permissions": {"deny": denied} if denied else {}}
    return {key: value for key, value in values.items() if value}


def _translated(server: _Server) -> dict[str, Any]:
    token = server.bearer_token_env_var
    fields = {
        "env": {name: f"${{{name}:-}}" for name in server.env_vars} | server.env,
        "headers": server.http_headers
        | {header: f"${{{name}}}" for header, name in server.env_http_headers.items()}
        | ({"Authorization": f"Bearer ${{{token}}}"} if token else {}),
        "connect_secs": server.startup_timeout_sec,
        "timeout_secs": server.tool_timeout_sec,
    }
    return {key: value for key, value in fields.items() if value}
