"""`bosun worktrees`."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ...supervisor.git.plumbing import Plumbing
    from .context import CliContext

app = typer.Typer(help="List this repository's worktrees and helpers' branches; remove a worktree.")


@app.callback(invoke_without_command=True)
def worktrees(context: typer.Context) -> int | None:
    return list_(context) if context.invoked_subcommand is None else None


@app.command("list")
def list_(context: typer.Context) -> int:
    """List them. This is the default."""
    import msgspec

    from ...protocol.interaction import Info, Table
    from ...supervisor.worktrees.cleanup import entries
    from ..headless.json_lines import json_line
    from .context import run

    async def work(errand: "CliContext") -> int:
        git = await _git(errand)
        found = await entries(git, (await errand.configuration(warns=False)).home)
        if errand.as_json:
            for entry in found:
                await errand.stdout.write(json_line({"type": "worktree", **msgspec.structs.asdict(entry)}))
        else:
            rows = tuple((entry.name, entry.branch or "", entry.state) for entry in found)
            await errand.dialog.emit(
                Table("Worktrees", rows) if rows else Info("There are no worktrees of bosun's.")
            )
        return 0

    return run(work, context.obj.opening(), as_json=context.obj.has("--json"))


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
    from ...supervisor.settings.layers import home_folder
    from ...supervisor.workspace.credentials import Credentials
    from ...supervisor.worktrees import cleanup
    from .context import run

    async def work(errand: "CliContext") -> int:
        git = await _git(errand)
        credentials = Credentials(git.git.env, home_folder(git.git.env))
        done = await cleanup.remove(name, git, credentials, saves=save, drops_ignored=drop_ignored)
        await errand.dialog.emit(Info(done))
        return 0

    return run(work, context.obj.opening())


async def _git(errand: "CliContext") -> "Plumbing":
    """What a dead bosun's helpers have left is put on branches first."""
    from ...protocol.events import Notice
    from ...supervisor.git.client import Git
    from ...supervisor.git.plumbing import plumbing_for
    from ...supervisor.server.worktree import rescued_work

    configuration = await errand.configuration(warns=False)
    git = Git(errand.processes, configuration.folder, errand.environment(configuration))
    for news in await rescued_work(configuration.home, git):
        await errand.dialog.emit(Notice(news))
    return await plumbing_for(git, is_asked_for=True)
