"""Names for MCP tools, in a form that every provider accepts."""

import hashlib
import re
from collections.abc import Collection

MCP = "mcp__"
MAX_NAME_CHARS = 64

_MAX_SERVER_CHARS = 30


def server_prefix(server: str) -> str:
    plain = re.sub(r"__+", "_", _plain(server)).strip("_") or "server"
    return f"{MCP}{fit_name(plain, server, _MAX_SERVER_CHARS)}__"


def mcp_tool_name(server: str, own: str, taken: Collection[str] = ()) -> str:
    name = fit_name(server_prefix(server) + _plain(own), own)
    return name if name not in taken else with_hash(name, own)


def patterns_for(written: str) -> tuple[str, ...]:
    """Users write a server's name, or a tool's, as the server has it. It may hold wildcards."""
    server, _, tool = written.removeprefix(MCP).partition("__")
    if re.search(r"[*?]", server + tool) or not tool:
        prefix = f"{MCP}{server}__" if re.search(r"[*?]", server) else server_prefix(server)
        ours = [prefix + re.sub(r"[^A-Za-z0-9_*?-]", "_", tool or "*")]
    else:
        ours = [name := mcp_tool_name(server, tool), *([with_hash(name, tool)] if name != written else [])]
    return tuple(dict.fromkeys([written, *ours]))


def fit_name(name: str, original: str, limit: int = MAX_NAME_CHARS) -> str:
    return name if len(name) <= limit else with_hash(name, original, limit)


def with_hash(name: str, original: str, limit: int = MAX_NAME_CHARS) -> str:
    return f"{name[: limit - 7]}_{hashlib.sha256(original.encode(errors='replace')).hexdigest()[:6]}"


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)
