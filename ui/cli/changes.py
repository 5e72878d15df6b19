"""The subcommands `review`, `undo`, `redo` and `checkpoints`."""

import sys
from typing import Annotated, Literal

import typer

from .errors import CommandLineError
from .options import Options
from .tasks import can_ask, headless


def review(
    context: typer.Context,
    focus: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Include the commits since this ref.")
    ] = None,
    staged: Annotated[bool, typer.Option("--staged", help="Only what is staged.")] = False,
) -> int:
    """Review the uncommitted changes, read-only: review [FOCUS]. Exits with 9 on a blocking finding."""
    if base is not None and base.split() != [base]:
        raise CommandLineError(f"--base needs a branch, a tag or a commit, not {base!r}.")
    words = [*([f"--base={base}"] if base else []), *["--staged"] * staged, "--", *(focus or ())]
    return headless(context.obj, " ".join(["/review", *words]))


def undo(
    context: typer.Context,
    what: Annotated[str, typer.Argument(help="latest, all, or a number from `bosun checkpoints`.")] = "",
) -> int:
    """Restore this folder's files to how they were before the last turn."""
    return _run_undo(context.obj, "undo", what)


def redo(context: typer.Context) -> int:
    """Bring back the changes that the last undo removed."""
    return _run_undo(context.obj, "redo", "")


def checkpoints(context: typer.Context) -> int:
    """List the checkpoints that can be undone in this folder."""
    return _run_undo(context.obj, "list", "")


def _run_undo(options: Options, action: Literal["undo", "redo", "list"], scope: str) -> int:
    if scope == "git":
        raise CommandLineError("That is a session's command. Use `bosun run '/undo git'` on a terminal.")
    from ...protocol.events import Event
    from ...supervisor.admin.undo import run_undo
    from ..console.columns import terminal_width
    from ..headless.json_lines import JsonLines
    from .context import CliContext, run_async

    async def work(cli: CliContext) -> None:
        async def print_json(event: Event) -> None:
            await JsonLines(cli.stdout, cli.stdout).show(event)

        cli.progress.table_width = terminal_width() if action == "list" else None
        ask = cli.admin.dialog.ask if can_ask() and not cli.as_json else None
        await run_undo(cli.admin, action, scope, print_json if cli.as_json else cli.show, ask)

    try:
        return run_async(work, options)
    except KeyboardInterrupt:
        if action != "list":
            print(
                "\nStopped. If it had begun, `bosun undo` or `bosun redo` finishes it either way.",
                file=sys.stderr,
            )
        raise
