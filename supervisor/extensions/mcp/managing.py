"""What `/mcp` and `bosun mcp` share."""

import contextlib
import os
from collections.abc import AsyncIterator, Iterable

from ....protocol import mcp
from ....protocol.events import Activity
from ....protocol.interaction import Info, Table
from ....protocol.jobs import Drained, Exited, Output, RunProgram
from ....protocol.text import counted, headline
from ...errors import ToolError, UsageError, UserError
from ...link import Emit
from ...processes.worker import Worker
from ...web.finding import opening_command
from .connection import Server, Surroundings
from .definitions import token_file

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


async def log_in(server: Server, around: Surroundings, emit: Emit) -> None:
    target = _address_of(server)
    if any(name.lower() == "authorization" for name in target.headers):
        raise UsageError(
            f"{server.name} has an Authorization header, which is used as it is. Remove that first."
        )
    await emit(Activity(f"signing in to {server.name}"))
    async with _worker(around, f"Cannot sign in to {server.name}") as worker:
        await worker.send(mcp.SignIn(target))
        while not isinstance(
            report := await worker.receive(mcp.SignInAt, mcp.TokenInUse, mcp.Signed), mcp.Signed
        ):
            if isinstance(report, mcp.SignInAt):
                await emit(Info(f"Sign in to {server.name} in your browser:\n{report.url}"))
                await emit(Activity("waiting for the browser"))
                around.nursery.start_soon(_open_browser, report.url, around)
    await emit(Info(f"Signed in to {server.name}."))


async def log_out(server: Server, around: Surroundings, emit: Emit) -> None:
    if not (file := token_file(around.home, server.name)).exists():
        await emit(Info(f"You are not signed in to {server.name}."))
        return
    try:
        async with _worker(around, "The token was not revoked") as worker:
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
async def _worker(around: Surroundings, failure: str) -> AsyncIterator[Worker]:
    worker = around.workers.start("mcp", None)
    try:
        yield worker
    except ToolError as error:
        raise UserError(f"{failure}. {error}") from None
    finally:
        await worker.end()


async def _open_browser(url: str, around: Surroundings) -> None:
    """The address has been printed too, so a failure needs no word. A browser that this starts stays open."""
    if not (words := opening_command(url, around.env)):
        return
    env = {os.fsencode(name): os.fsencode(value) for name, value in around.env.items()}
    worker = around.workers.start("shell", None)
    worker.label.purpose = "browser"
    with contextlib.suppress(ToolError):
        await worker.send(RunProgram(tuple(map(os.fsencode, words)), b"/", env))
        while isinstance(report := await worker.receive(Output, Exited, Drained), Output) or (
            isinstance(report, Exited) and report.leftovers
        ):
            pass
    await worker.end()
