"""The subcommands that look at changes, or take them back."""

from typing import Annotated

import typer

from .failure import CommandLineError
from .tasks import headless


def review(
    context: typer.Context,
    focus: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
    base: Annotated[str | None, typer.Option(metavar="REF", help="Also the commits since this.")] = None,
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
    """Put this folder's files back as they were before the last turn."""
    from ..undo import run_undo

    return run_undo("undo", what, context.obj.opening(), as_json=context.obj.has("--json"))


def redo(context: typer.Context) -> int:
    """Take back the last undo."""
    from ..undo import run_undo

    return run_undo("redo", "", context.obj.opening(), as_json=context.obj.has("--json"))


def checkpoints(context: typer.Context) -> int:
    """List what can be undone in this folder."""
    from ..undo import run_undo

    return run_undo("list", "", context.obj.opening(), as_json=context.obj.has("--json"))
