"""Which worktree a folder or a request to open a session belongs to. Nothing here creates one."""

import os
from pathlib import Path

from msgspec.structs import replace

from ...protocol.requests import Open
from ..git.client import find_repository
from ..settings.project import WORKTREES_FOLDER
from ..workspace.paths import Mirror


def workspace_for(request: Open) -> Path:
    """The folder that a new session would work in. Creates nothing."""
    folder = Path(os.fsdecode(request.folder)).resolve()
    if request.worktree and (repository := find_repository(folder)):
        from .named import place_of

        return Mirror(repository.top, place_of(request.worktree, repository)).forth(folder)
    return folder


def opening_in(workspace: Path, request: Open) -> Open:
    """A worktree is entered from the main checkout, which has the local settings and the trust."""
    if (around := worktree_around(workspace)) and (start := around.back(workspace)).is_dir():
        return replace(request, folder=os.fsencode(start), worktree=around.copy.name)
    return replace(request, folder=os.fsencode(workspace), worktree=None)


def in_main_checkout(workspace: Path, request: Open) -> Open:
    """For a session whose worktree is about to be removed."""
    around = worktree_around(workspace)
    assert around
    folder = around.back(workspace)
    return replace(request, folder=os.fsencode(folder if folder.is_dir() else around.original), worktree=None)


def from_users_checkout(entered: Mirror) -> Mirror | None:
    """The checkout that it was entered from need not be the main one. Bosun's own worktrees do not count."""
    return worktree_around(entered.copy) if worktree_around(entered.original) else entered


def worktree_around(folder: Path) -> Mirror | None:
    repository = find_repository(folder) if f"/{WORKTREES_FOLDER}/" in str(folder) else None
    if repository and repository.top.parent == repository.main_checkout / WORKTREES_FOLDER:
        return Mirror(repository.main_checkout, repository.top)
    return None
