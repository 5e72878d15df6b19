"""Entering a worktree when a session opens. Most sessions import nothing of `worktrees/`."""

from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from ...protocol.requests import Open
from ..git.client import Git
from ..settings.schema import Settings
from ..worktrees.location import worktree_around

if TYPE_CHECKING:
    from ..worktrees.named import NamedWorktree


async def worktree_for(
    request: Open, git: Git, settings: Settings, home: Path, stack: AsyncExitStack
) -> "NamedWorktree | None":
    """The one that was asked for, or that the folder is in. It is held until the stack closes."""
    name = request.worktree
    if name is None and (around := worktree_around(git.folder)):
        name = around.copy.name
    if name is None:
        return None
    from ..worktrees.named import enter, holding

    worktree = await enter(name, git, settings, may_make=not request.resume_latest)
    stack.enter_context(holding(worktree.mirror.copy))
    if worktree.awaits_setup.exists():
        await _begin_record(name, git, home)
    return worktree


async def _begin_record(name: str, git: Git, home: Path) -> None:
    """A branch with earlier work on it keeps the one that it has."""
    from ..git.plumbing import BRANCH_PREFIX, plumbing_for
    from ..worktrees.records import Records, current_branch

    parent = await plumbing_for(git, is_asked_for=True)
    records = Records(home, parent.repository)
    if await parent.find(f"refs/heads/{BRANCH_PREFIX}{name}") == await parent.find("HEAD"):
        records.begin(name, await current_branch(parent))
    else:
        records.change(name, removing=None)
