"""Managing MCP servers, for `/mcp` and `bosun mcp`: adding, removing, listing and signing in."""

import contextlib
import os
import re
from collections import deque
from collections.abc import AsyncIterator, Iterable
from pathlib import Path
from typing import Any

from ...protocol import mcp
from ...protocol.events import Activity, Option, Question
from ...protocol.interaction import Info, Table
from ...protocol.jobs import Drained, Exited, Output, RunProgram
from ...protocol.mcp import MCP_ACTIONS
from ...protocol.text import counted, headline, listed
from ..errors import ToolError, UsageError, UserError, did_you_mean
from ..frontend import Emit, Frontend
from ..processes.find_browser import open_url_command
from ..processes.worker import Worker
from ..settings.files import edit_json
from ..settings.hosts import plain_url
from ..settings.layers import FILE_NAMES
from ..settings.mcp import definition_of, token_file
from ..tool_names.mcp import server_prefix
from .connection import Server
from .deps import McpDeps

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
    with edit_json(home / FILE_NAMES[0]) as values:
        servers = values["mcp_servers"] = values.get("mcp_servers") or {}
        if name in servers and not is_forced:
            raise UserError(f"There is an MCP server called {name} already. --force replaces it.")
        if twin := next(
            (one for one in servers if one != name and server_prefix(one) == server_prefix(name)), None
        ):
            raise UserError(f"Its tools would have the same names as those of {twin}. Choose another name.")
        servers[name] = entry
    return name


def remove_server(home: Path, folder: Path, name: str) -> str:
    """Gives what to tell the user."""
    with edit_json(path := home / FILE_NAMES[0]) as values:
        by_folder = sorted((values.get("project_mcp_servers") or {}).items(), reverse=True)
        local = (
            one for place, one in by_folder if name in one and folder.is_relative_to(Path(place).resolve())
        )
        if name not in (servers := next(local, values.get("mcp_servers") or {})):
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


NONE_YET = "There are no MCP servers. Add one with: mcp add <name> <command> [args...]"


def the_name(action: str, words: list[str]) -> str:
    if len(words) != 1:
        raise UsageError(f"Give one server's name, as in: mcp {action} <name>")
    return words[0]


def overview(servers: Iterable[Server]) -> Table | Info:
    def detail(server: Server) -> str:
        if server.state == "connected":
            return counted(len(server.tools), "tool")
        return f"mcp login {server.name}" if server.state == "needs login" else server.fault

    rows = tuple((one.name, one.definition.transport, one.state, detail(one)) for one in servers)
    return Table("MCP servers", rows) if rows else Info(NONE_YET)


def details(server: Server) -> Table:
    if server.state != "connected":
        raise UserError(f"The MCP server {server.name} {server.trouble}")
    tools = ((name, headline(tool.original.description, 100)) for name, tool in server.tools.items())
    return Table(f"{server.name}: {server.definition}", tuple(tools))


async def confirm_changes(server: Server, frontend: Frontend) -> None:
    """Asks about the files of a project's server that are not as they were trusted, as in a worktree."""
    if not (server.project and server.definition.enabled and (changed := server.changed_files())):
        return
    title = f"{listed(sorted(changed), 5)} changed since you trusted it. Start {server.name}?"
    options = Option("y", "start it, for this session"), Option("n", "leave it off")
    if (await frontend.ask(Question("confirm", title, options, str(server.definition), "n"))).key == "y":
        for name, digest in changed.items():
            server.deps.trusted.setdefault(server.project / name, set()).add(digest)


async def log_in(server: Server, deps: McpDeps, emit: Emit) -> None:
    target = _address_of(server)
    if any(name.lower() == "authorization" for name in target.headers):
        raise UsageError(
            f"{server.name} has an Authorization header, which is used as it is. Remove that first."
        )
    await emit(Activity(f"signing in to {server.name}"))
    async with _worker(deps, f"Cannot sign in to {server.name}") as worker:
        await worker.send(mcp.SignIn(target))
        while not isinstance(
            report := await worker.receive(mcp.SignInAt, mcp.TokenInUse, mcp.Signed), mcp.Signed
        ):
            if isinstance(report, mcp.SignInAt):
                await emit(Info(f"Sign in to {server.name} in your browser:\n{report.url}"))
                await emit(Activity("waiting for the browser"))
                deps.nursery.start_soon(_open_browser, report.url, deps)
    await emit(Info(f"Signed in to {server.name}."))


async def log_out(server: Server, deps: McpDeps, emit: Emit) -> None:
    if not (file := token_file(deps.home, server.name)).exists():
        await emit(Info(f"You are not signed in to {server.name}."))
        return
    try:
        async with _worker(deps, "The token was not revoked") as worker:
            await worker.send(mcp.SignOut(_address_of(server)))
            while not isinstance(report := await worker.receive(mcp.TokenInUse, mcp.Signed), mcp.Signed):
                pass
    finally:
        file.unlink(missing_ok=True)
    how = (
        "The token is revoked."
        if report.was_revoked
        else "The token is forgotten; its server did not revoke it."
    )
    await emit(Info(f"Signed out of {server.name}. {how}"))


def _address_of(server: Server) -> mcp.Address:
    if server.definition.transport == "stdio":
        raise UsageError(
            f"{server.name} is a program on this machine. Only a server with a url has a sign-in."
        )
    try:
        target = server.target()
    except UserError as error:
        raise UserError(f"{server.name} cannot be used: {error}.") from None
    assert isinstance(target, mcp.Address)
    return target


@contextlib.asynccontextmanager
async def _worker(deps: McpDeps, failure: str) -> AsyncIterator[Worker]:
    worker = deps.workers.start("mcp", None)
    try:
        yield worker
    except ToolError as error:
        raise UserError(f"{failure}. {error}") from None
    finally:
        await worker.end()


async def _open_browser(url: str, deps: McpDeps) -> None:
    """The address has been printed too, so a failure needs no word. A browser that this starts stays open."""
    if not (words := open_url_command(url, deps.env)):
        return
    env = {os.fsencode(name): os.fsencode(value) for name, value in deps.env.items()}
    worker = deps.workers.start("shell", None)
    worker.label.purpose = "browser"
    with contextlib.suppress(ToolError):
        await worker.send(RunProgram(tuple(map(os.fsencode, words)), b"/", env))
        while isinstance(report := await worker.receive(Output, Exited, Drained), Output) or (
            isinstance(report, Exited) and report.leftovers
        ):
            pass
    await worker.end()
