"""Reading opencode.json: its MCP servers, commands and instruction files."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec

from ..errors import UsageError
from .sources import Source, SourceDir
from .validation import Unused, parse_object

_STRING = rb'("(?>(?:[^"\\]++|\\.)*)")'
_COMMENT = re.compile(_STRING + rb"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(_STRING + rb"|,(?=\s*+[]}])")
_VARIABLE = re.compile(r"\{env:(\w+)\}")
_NOT_TAKEN = "bosun takes only the MCP servers, commands and instructions from such a file."


class _Server(msgspec.Struct, frozen=True):
    type: str = ""
    command: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] = ("",)
    cwd: str = ""
    environment: dict[str, str] = msgspec.field(default_factory=dict)
    url: str = ""
    headers: dict[str, str] = msgspec.field(default_factory=dict)
    oauth: dict[str, Any] | bool = False
    enabled: bool = True


class _Config(msgspec.Struct, frozen=True):
    mcp: dict[str, _Server] = msgspec.field(default_factory=dict)
    command: dict[str, dict[str, Any]] = msgspec.field(default_factory=dict)
    instructions: tuple[str, ...] = ()


def from_opencode_config(content: bytes, path: Path, unused: list[Unused]) -> dict[str, Any]:
    written, theirs = _read(content, path)
    known, servers = ("$schema", *_Config.__struct_fields__), dict[str, Any]()
    unused += (Unused(str(path), key, _NOT_TAKEN) for key in written if key not in known)
    for name, server in theirs.mcp.items():
        others = (key for key in written["mcp"][name] if key not in _Server.__struct_fields__)
        unused += (Unused(str(path), f"mcp.{name}.{key}", "bosun has no such setting.") for key in others)
        if "{file:" in (text := json.dumps(_translated(server))):
            unused.append(Unused(str(path), f"mcp.{name}", "bosun does not fill in {file:…}. Use {env:…}."))
        elif server.url or server.command[0]:
            servers[name] = json.loads(_VARIABLE.sub(r"${\1:-}", text))
        else:
            unused.append(Unused(str(path), f"mcp.{name}", "A server needs a command or a url of its own."))
    return {"mcp_servers": servers} if servers else {}


def commands_of(content: bytes, path: Path, project: Path | None) -> Iterator[Source]:
    """Each as the Markdown file that says the same."""
    for name, entry in _read(content, path)[1].command.items():
        fields = {key: value for key, value in entry.items() if key != "template"}
        text = f"---\n{json.dumps(fields, ensure_ascii=False)}\n---\n{entry.get('template', '')}"
        source_dir = SourceDir("command", path.parent, "opencode")
        yield Source(source_dir, path, text.encode(errors="replace"), project, key=name)


def instructions_of(content: bytes, path: Path) -> tuple[str, ...]:
    """Paths, patterns or addresses."""
    return _read(content, path)[1].instructions


def _read(content: bytes, path: Path) -> tuple[dict[str, Any], _Config]:
    plain = _COMMENT.sub(lambda found: found[1] or b"\n" * found[0].count(b"\n"), content)
    written = parse_object(_LAST_COMMA.sub(lambda found: found[1] or b"", plain), path)
    try:
        return written, msgspec.convert(written, _Config)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"{path}: {error}.") from None


def _translated(server: _Server) -> dict[str, Any]:
    oauth = dict(server.oauth) if isinstance(server.oauth, dict) else {}
    oauth |= {"scopes": oauth.pop("scope")} if "scope" in oauth else {}
    fields = {
        "command": server.command[0],
        "args": list(server.command[1:]),
        "cwd": server.cwd,
        "env": server.environment,
        "url": server.url,
        "headers": server.headers,
        "oauth": oauth,
    }
    return {key: one for key, one in fields.items() if one} | ({} if server.enabled else {"enabled": False})
