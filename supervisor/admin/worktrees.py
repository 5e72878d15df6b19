"""List and remove worktrees: `bosun worktrees`."""

from ...protocol.events import Notice
from ...protocol.text import listed
from ..git.client import Git
from ..git.plumbing import Plumbing, plumbing_for
from ..settings.layers import home_folder
from ..settings.loader import Configuration
from ..workspace.credentials import Credentials
from ..worktrees import cleanup
from ..worktrees.listing import Entry, entries
from ..worktrees.records import Records
from ..worktrees.rescue import rescued_work
from .context import AdminContext


async def list_worktrees(context: AdminContext) -> list[Entry]:
    """Helpers' branches that have landed are deleted first."""
    configuration = await context.configuration(warns=False)
    git = await _git(context, configuration)
    if deleted := await cleanup.delete_landed_branches(git, configuration.home):
        await context.dialog.emit(Notice(f"Deleted what has landed: {listed(deleted, 10)}."))
    return await entries(git, configuration.home)


async def remove_worktree(
    context: AdminContext, name: str, *, saves: bool, drops_ignored: bool, discards: bool
) -> str:
    """Says what was done."""
    configuration = await context.configuration(warns=False)
    git = await _git(context, configuration)
    records = Records(configuration.home, git.repository)
    credentials = Credentials(git.git.env, home_folder(git.git.env))
    if discards:
        return await cleanup.discard_by_name(name, git, records, credentials)
    return await cleanup.remove(name, git, records, credentials, saves=saves, drops_ignored=drops_ignored)


async def _git(context: AdminContext, configuration: Configuration) -> Plumbing:
    """The work that a killed session's subagents have left is put on branches first."""
    git = Git(context.processes, configuration.folder, context.environment(configuration))
    for news in await rescued_work(configuration.home, git):
        await context.dialog.emit(Notice(news))
    return await plumbing_for(git, skips_required=True)
