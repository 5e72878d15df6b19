"""The subcommand `worktrees`: list and remove."""

from typing import Annotated

import typer

app = typer.Typer(help="List this repository's worktrees and helpers' branches; remove a worktree.")


@app.callback(invoke_without_command=True)
def worktrees(context: typer.Context) -> int | None:
    return list_(context) if context.invoked_subcommand is None else None


@app.command("list")
def list_(context: typer.Context) -> int:
    """List them. This is the default."""
    from ...protocol.interaction import Info, Table
    from ...supervisor.admin.worktrees import list_worktrees
    from .context import CliContext, run_async

    async def work(cli: CliContext) -> None:
        found = await list_worktrees(cli.admin)
        if cli.as_json:
            for fields in found:
                await cli.print_json({"type": "worktree", **fields})
        else:
            rows = tuple((one["name"], one["branch"] or "", one["state"]) for one in found)
            await cli.show(Table("Worktrees", rows) if rows else Info("There are no worktrees of bosun's."))

    return run_async(work, context.obj)


@app.command("rm", hidden=True)
@app.command()
def remove(
    context: typer.Context,
    name: str,
    save: Annotated[bool, typer.Option("--save", help="Commit what is uncommitted on its branch.")] = False,
    drop_ignored: Annotated[
        bool, typer.Option("--drop-ignored", help="Delete ignored files that are only there.")
    ] = False,
) -> int:
    """Remove a worktree, unless work would be lost. Its branch stays if it has anything new."""
    from ...protocol.interaction import Info
    from ...supervisor.admin.worktrees import remove_worktree
    from .context import CliContext, run_async

    async def work(cli: CliContext) -> None:
        await cli.show(Info(await remove_worktree(cli.admin, name, saves=save, drops_ignored=drop_ignored)))

    return run_async(work, context.obj)
