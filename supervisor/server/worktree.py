"""What opening a session has to do with worktrees. Most sessions load nothing else of this package."""

import os
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...protocol.requests import Open
from ..errors import UserError
from ..git.client import Git, find_repository
from ..settings.project import WORKTREES_FOLDER
from ..settings.schema import Settings
from ..workspace.paths import Mirror

if TYPE_CHECKING:
    from ..worktrees.named import Named


async def worktree_for(request: Open, git: Git, settings: Settings, stack: AsyncExitStack) -> "Named | None":
    """The one that was asked for, or that the folder is in. It is held until the stack closes."""
    name = request.worktree
    if name is None and (around := _worktree_around(git.folder)):
        name = around.copy.name
    if name is None:
        return None
    from ..worktrees.named import enter, holding

    worktree = await enter(name, git, settings, may_make=not request.resume_latest)
    stack.enter_context(holding(worktree.mirror.copy))
    return worktree


def workspace_for(request: Open) -> Path:
    """The folder that a new session would work in. Creates nothing."""
    folder = Path(os.fsdecode(request.folder)).resolve()
    if request.worktree and (repository := find_repository(folder)):
        from ..worktrees.named import place_of

        return Mirror(repository.top, place_of(request.worktree, repository)).forth(folder)
    return folder


def opening_in(workspace: Path, request: Open) -> Open:
    """A worktree is entered from the main checkout, which has the local settings and the trust."""
    if (around := _worktree_around(workspace)) and (start := around.back(workspace)).is_dir():
        return replace(request, folder=os.fsencode(start), worktree=around.copy.name)
    return replace(request, folder=os.fsencode(workspace), worktree=None)


def _worktree_around(folder: Path) -> Mirror | None:
    repository = find_repository(folder) if f"/{WORKTREES_FOLDER}/" in str(folder) else None
    if repository and repository.top.parent == repository.main_checkout / WORKTREES_FOLDER:
        return Mirror(repository.main_checkout, repository.top)
    return None


async def rescued_work(home: Path, git: Git) -> list[str]:
    """Gives what the person should know."""
    if not (next(home.glob("worktrees/*/*.lock"), None) and (repository := find_repository(git.folder))):
        return []
    from ..worktrees.isolation import rescue

    try:
        return await rescue(home, git, repository)
    except UserError as error:
        return [f"The work of a helper that was cut off could not be saved. {error}"]
