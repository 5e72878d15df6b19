"""`mcp add` and `mcp remove`, which only edit the user's settings."""

import re
from collections import deque
from pathlib import Path
from typing import Any

from ....protocol.mcp import MCP_ACTIONS
from ...errors import UsageError, UserError, did_you_mean
from ...gate.hosts import plain_url
from ...settings.layers import FILE_NAMES
from ...settings.saving import editing
from ...tools.mcp_names import prefix_of
from .definitions import definition_of, token_file

_USAGE = "mcp add [--force] <name> <command> [args...], or mcp add <name> --url <url> [--header K=V]"
_OPTIONS = ("--url", "--header", "--env", "--timeout", "--client-id", "--callback-port", "--transport")
_SHORT = {"-e": "--env", "-H": "--header", "-t": "--transport"}


def add_server(home: Path, words: list[str]) -> str:
    """Gives its name."""
    name, entry, is_forced = _parsed(deque(words))
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII) or name in ("list", *MCP_ACTIONS):
        raise UsageError(f"Name the server with letters, digits, - and _. Write: {_USAGE}")
    try:
        definition_of(entry)
    except ValueError as error:
        raise UsageError(f"{error} Write: {_USAGE}") from None
    with editing(home / FILE_NAMES[0]) as values:
        servers = values["mcp_servers"] = values.get("mcp_servers") or {}
        if name in servers and not is_forced:
            raise UserError(f"There is an MCP server called {name} already. --force replaces it.")
        if twin := next((one for one in servers if one != name and prefix_of(one) == prefix_of(name)), None):
            raise UserError(f"Its tools would have the same names as those of {twin}. Choose another name.")
        servers[name] = entry
    return name


def remove_server(home: Path, name: str) -> str:
    """Gives what to tell the person."""
    with editing(path := home / FILE_NAMES[0]) as values:
        if name not in (servers := values.get("mcp_servers") or {}):
            hint = did_you_mean(name, servers) or " A project's server is removed in the project's file."
            raise UserError(f"{path} has no MCP server called {name!r}.{hint}")
        del servers[name]
    had_tokens = (tokens := token_file(home, name)).exists()
    tokens.unlink(missing_ok=True)
    return f"Removed {name}." + " Its tokens are forgotten, but not revoked." * had_tokens


def _parsed(words: deque[str]) -> tuple[str, dict[str, Any], bool]:
    """Everything from the command on is the server's own."""
    name, entry, is_forced = "", dict[str, Any](), False
    while words and (words[0].startswith("-") or not name or "://" in words[0]):
        flag, equals, attached = _SHORT.get(word := words.popleft(), word).partition("=")
        if word == "--":
            break
        if word == "--force":
            is_forced = True
        elif not word.startswith("-"):
            name, entry = (name, entry | {"url": word}) if name else (word, entry)
        elif flag in ("--scope", "-s"):
            raise UsageError("mcp add writes your own settings. Put a project's server in its .mcp.json.")
        elif flag not in _OPTIONS:
            raise UsageError(f"mcp add has no option {flag}.{did_you_mean(flag, _OPTIONS)} Write: {_USAGE}")
        elif not (equals or words):
            raise UsageError(f"{flag} needs a value.")
        else:
            _set(entry, flag, attached if equals else words.popleft())
    if words and "url" in entry:
        raise UsageError(f"Give a command or a url, not both. Write: {_USAGE}")
    if "url" in entry and "${" not in (url := entry["url"]) and not ("://" in url and plain_url(url)):
        raise UsageError("The url must begin with http:// or https://, and name a host.")
    if ("env" if "url" in entry else "headers") in entry:
        raise UsageError("--env is for a command, and --header for a url.")
    return name, entry | ({"command": words.popleft(), "args": list(words)} if words else {}), is_forced


def _set(entry: dict[str, Any], flag: str, value: str) -> None:
    match flag:
        case "--header" | "--env":
            if not (pair := re.fullmatch(r"([\w-]+)(?:=|: *)(.*)", value)):
                raise UsageError(f"{flag} needs NAME=VALUE.")
            entry.setdefault("env" if flag == "--env" else "headers", {})[pair[1]] = pair[2]
        case "--timeout" | "--callback-port" if not (value.isdecimal() and 0 < int(value) < 2**16):
            raise UsageError(f"{flag} needs a whole number from 1 to 65,535, not {value!r}.")
        case "--timeout":
            entry["timeout_secs"] = int(value)
        case "--callback-port":
            entry.setdefault("oauth", {})["callback_port"] = int(value)
        case "--client-id":
            entry.setdefault("oauth", {})["client_id"] = value
        case _:
            entry["url" if flag == "--url" else "type"] = value
