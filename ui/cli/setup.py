"""The subcommands `init`, `login`, `providers` and `doctor`."""

import shutil
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from ...protocol.text import printable, valid_text
from .tasks import headless


def init(
    context: typer.Context,
    agents_md: Annotated[
        bool, typer.Option("--agents-md", help="Instead, write this project's AGENTS.md.")
    ] = False,
) -> int:
    """Choose a provider and a model, and check that it answers."""
    if agents_md:
        return headless(context.obj, "/init agents-md")
    from ...supervisor.admin.providers import choose_provider
    from .context import CliContext, run_async

    async def work(cli: CliContext) -> None:
        await choose_provider(cli.admin)
        await cli.admin.dialog.say('Ready. Start with `bosun`, or `bosun run "<task>"`.')

    return run_async(work, context.obj)


def login(context: typer.Context) -> int:
    """Test and save an API key, typed or piped in. --provider and --base-url choose the server."""
    from ...supervisor.admin.providers import save_api_key
    from .context import run_async

    pipe = None if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer
    return run_async(lambda cli: save_api_key(cli.admin, pipe), context.obj)


def providers(context: typer.Context) -> int:
    """List the providers, and which of them are ready."""
    from ...protocol.interaction import Table
    from ...supervisor.admin.providers import list_providers
    from .context import CliContext, run_async

    async def work(cli: CliContext) -> None:
        found = await list_providers(cli.admin)
        if cli.as_json:
            for one in found:
                fields = {
                    "name": one.name,
                    "base_url": one.base_url,
                    "state": one.state,
                    "models": one.models,
                }
                await cli.print_json(
                    {"type": "provider", **fields, "ready": one.is_ready, "in_use": one.is_in_use}
                )
        else:
            rows = tuple(("*" if one.is_in_use else "", one.name, one.label, one.state) for one in found)
            await cli.show(Table("Providers (* is in use; `bosun init` chooses one)", rows))

    return run_async(work, context.obj)


def _wrapped_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """A cell wraps within its column. In a pipe each row is one line, for grep."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in columns), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 100_000
    with (console := Console(width=width, color_system=None)).capture() as capture:
        console.print(table)
    return ["", *(line.rstrip() for line in capture.get().splitlines())]


def doctor(context: typer.Context) -> int:
    """Check the settings, the model, the sandbox and the programs. Exits with 1 if a check fails."""
    import msgspec

    from ...supervisor.admin.doctor import SOURCE_COLUMNS, run_checks
    from ..console.lines import Line, Style
    from ..console.progress import Progress
    from .context import CliContext, run_async

    styles: dict[str, Style] = {"ok": "plain", "warn": "yellow", "fail": "red"}

    async def work(cli: CliContext) -> int:
        (checks, sources), report = await run_checks(cli.admin), Progress(cli.stdout, cli.stdout)
        for check in checks:
            message = valid_text(check.message)
            if cli.as_json:
                await cli.print_json(
                    {"type": "check", "name": check.name, "status": check.status, "message": message}
                )
            else:
                indented = printable(message).replace("\n", "\n" + " " * 12)
                await report.print([Line(f"{check.mark} {check.name:<9} {indented}", styles[check.status])])
        for row in sources if cli.as_json else ():
            status, message = "warn" if row.not_in_force else "ok", " · ".join(filter(None, row.cells))
            fields = {"type": "check", "name": "source", "status": status, "message": message}
            await cli.print_json(fields | msgspec.to_builtins(row))
        if sources and not cli.as_json:
            await report.print(
                [Line(line) for line in _wrapped_table(SOURCE_COLUMNS, [row.cells for row in sources])]
            )
        return int(any(check.status == "fail" for check in checks))

    return run_async(work, context.obj)
