"""The subcommands `land` and `worktrees`."""

from typing import Annotated

import typer

from .errors import CommandLineError
from .tasks import headless

_ROOMY_WIDTH = 110  # Below this, there is no room for how far each is from its base.

app = typer.Typer(help="List or remove this repository's worktrees and subagents' branches.")


def land(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="A worktree, or a subagent's branch.")] = "",
    every: Annotated[bool, typer.Option("--all", help="Land all of them, one after another.")] = False,
) -> int:
    """Merge a worktree or a subagent's branch into its base branch, if the checks pass."""
    if context.obj.has("--worktree") or (name and every):
        raise CommandLineError("say what is to land in one way, as in: bosun land NAME, or bosun land --all")
    return headless(context.obj, f"/land {'--all' if every else name}")


@app.callback(invoke_without_command=True)
def worktrees(context: typer.Context) -> int | None:
    return list_(context) if context.invoked_subcommand is None else None


@app.command("list")
def list_(context: typer.Context) -> int:
    """List them. This is the default."""
    from msgspec.structs import asdict

    from ...protocol.interaction import Info, Table
    from ...protocol.text import headline
    from ...supervisor.admin.worktrees import list_worktrees
    from ..console.columns import terminal_width
    from .context import CliContext, run_async

    async def work(cli: CliContext) -> None:
        found = await list_worktrees(cli.admin)
        if cli.as_json:
            for one in found:
                await cli.print_json({"type": "worktree", **asdict(one)})
        else:
            cli.progress.table_width = width = terminal_width()
            has_room = width is None or width >= _ROOMY_WIDTH
            rows = tuple(
                (one.name, headline(one.task, 40), size, distance * has_room, check, one.state.split(":")[0])
                for one in found
                for size, distance, check in [one.facts]
            )
            await cli.show(Table("Worktrees", rows) if rows else Info("There are no worktrees of bosun's."))

    return run_async(work, context.obj)


@app.command("rm", hidden=True)
@app.command()
def remove(
    context: typer.Context,
    name: str,
    save: Annotated[bool, typer.Option("--save", help="First commit its uncommitted changes.")] = False,
    drop_ignored: Annotated[
        bool, typer.Option("--drop-ignored", help="Delete ignored files that only it has.")
    ] = False,
    discard: Annotated[bool, typer.Option("--discard", help="Delete its branch too, with its work.")] = False,
) -> int:
    """Remove a worktree, unless work would be lost. Its branch stays if it has anything new."""
    from ...protocol.interaction import Info
    from ...supervisor.admin.worktrees import remove_worktree
    from .context import CliContext, run_async

    async def work(cli: CliContext) -> None:
        words = await remove_worktree(
            cli.admin, name, saves=save, drops_ignored=drop_ignored, discards=discard
        )
        await cli.show(Info(words))

    return run_async(work, context.obj)
