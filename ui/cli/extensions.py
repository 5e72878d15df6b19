"""`bosun mcp` and `bosun import`. Their work is in `ui.extensions`, which is slow to load."""

import functools
from typing import Annotated

import typer

from .failure import CommandLineError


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
    from .. import extensions
    from .context import run

    work = functools.partial(extensions.mcp, words or [])
    return run(work, context.obj.opening(), as_json=context.obj.has("--json"))


def import_(
    context: typer.Context, source: Annotated[str, typer.Argument(metavar="claude", show_default=False)]
) -> int:
    """Show the permissions, hooks and MCP servers in Claude Code's settings, and copy them on a yes."""
    if source != "claude":
        raise CommandLineError(
            f"only Claude Code's settings can be imported, not {source!r}. Run: bosun import claude"
        )
    from .. import extensions
    from .context import run

    return run(functools.partial(extensions.import_claude, context.obj.has("--yes")), context.obj.opening())
