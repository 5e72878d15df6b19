"""List and remove worktrees: `bosun worktrees`."""

from typing import Any

import msgspec

from ...protocol.events import Notice
from ..git.client import Git
from ..git.plumbing import Plumbing, plumbing_for
from ..settings.layers import home_folder
from ..settings.loader import Configuration
from ..workspace.credentials import Credentials
from ..worktrees import cleanup
from ..worktrees.rescue import rescued_work
from .context import AdminContext


async def list_worktrees(context: AdminContext) -> list[dict[str, Any]]:
    """Each with its name, path, branch and state."""
    configuration = await context.configuration(warns=False)
    entries = await cleanup.entries(await _git(context, configuration), configuration.home)
    return [msgspec.structs.asdict(entry) for entry in entries]


async def remove_worktree(context: AdminContext, name: str, *, saves: bool, drops_ignored: bool) -> str:
    """Says what was done."""
    git = await _git(context, await context.configuration(warns=False))
    credentials = Credentials(git.git.env, home_folder(git.git.env))
    return await cleanup.remove(name, git, credentials, saves=saves, drops_ignored=drops_ignored)


async def _git(context: AdminContext, configuration: Configuration) -> Plumbing:
    """The work that a killed session's subagents have left is put on branches first."""
    git = Git(context.processes, configuration.folder, context.environment(configuration))
    for news in await rescued_work(configuration.home, git):
        await context.dialog.emit(Notice(news))
    return await plumbing_for(git, is_asked_for=True)
