"""The subcommands `mcp` and `import`."""

from typing import Annotated

import typer

from .errors import CommandLineError
from .tasks import can_ask


def mcp(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="[ACTION]...", hidden=True)] = None,
) -> int:
    """List, add, remove or sign in to MCP servers.

    \b
    bosun mcp [list]         connect to each, and show its status; exits with 1 if one fails
    bosun mcp <name>         its tools
    bosun mcp add [--force] [--env K=V] <name> [--] <command> [args...]
    bosun mcp add [--force] <name> --url <url> [--header K=V] [--timeout <secs>]
                  [--client-id <id>] [--callback-port <port>]
    bosun mcp remove|login|logout <name>
    """
    if {"--help", "-h"} & set((words or [])[:2]):
        typer.echo(context.get_help())
        return 0
    from ...supervisor.admin.mcp import manage_servers
    from .context import CliContext, run_async

    async def work(cli: CliContext) -> int:
        if not (status := await manage_servers(cli.admin, words or [])):
            return 0
        if cli.as_json:
            for fields in status.servers:
                await cli.print_json({"type": "mcp_server", **fields})
        else:
            await cli.show(status.table)
        return 0 if status.is_healthy else 1

    return run_async(work, context.obj)


def import_(
    context: typer.Context, source: Annotated[str, typer.Argument(metavar="claude", show_default=False)]
) -> int:
    """Show the permissions, hooks and MCP servers in Claude Code's settings, and copy them on a yes."""
    if source != "claude":
        raise CommandLineError(
            f"only Claude Code's settings can be imported, not {source!r}. Run: bosun import claude"
        )
    from ...supervisor.admin.import_claude import import_claude
    from .context import CliContext, run_async

    async def work(cli: CliContext) -> int:
        return (
            0
            if await import_claude(cli.admin, is_approved=context.obj.has("--yes"), can_ask=can_ask())
            else 1
        )

    return run_async(work, context.obj)
