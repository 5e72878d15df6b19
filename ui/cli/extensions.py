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
    context: typer.Context,
    source: Annotated[str, typer.Argument(metavar="claude|codex|opencode", show_default=False)],
) -> int:
    """Show the permissions, hooks and MCP servers in another agent's settings, and copy them on a yes."""
    from ...supervisor.admin.import_settings import AGENTS, import_settings
    from .context import CliContext, run_async

    if source not in AGENTS:
        raise CommandLineError(f"{source!r} is not one of {', '.join(AGENTS)}. Run, say: bosun import claude")

    async def work(cli: CliContext) -> int:
        is_approved = context.obj.has("--yes")
        return (
            0 if await import_settings(cli.admin, source, is_approved=is_approved, can_ask=can_ask()) else 1
        )

    return run_async(work, context.obj)
