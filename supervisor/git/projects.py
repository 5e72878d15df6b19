"""Which project a directory belongs to."""

import contextlib
import os
from pathlib import Path

from .client import Repository, find_repository


def projects_of(folder: Path) -> list[Path]:
    """A repository is one project, with all its worktrees. Any other directory is a project, and also a part
    of each directory above it. But the user's home, or /tmp, does not make one project of all that it holds.
    """
    folder, home = folder.resolve(), Path.home().resolve()

    def is_too_wide(path: Path) -> bool:
        return home.is_relative_to(path) or path == Path("/tmp").resolve()

    repository = find_repository(folder)
    if not repository or is_too_wide(repository.top):
        return [folder, *(above for above in folder.parents if not is_too_wide(above))]
    if not _is_registered_worktree(repository):
        return [repository.top]
    is_bare = repository.common_dir.name != ".git"
    return [repository.common_dir if is_bare else repository.main_checkout]


def _is_registered_worktree(repository: Repository) -> bool:
    """Any directory can have a .git file that points at a repository, so that must point back."""
    with contextlib.suppress(OSError, ValueError):
        back = repository.git_dir / os.fsdecode((repository.git_dir / "gitdir").read_bytes()).strip()
        is_listed = repository.git_dir.parent == repository.common_dir / "worktrees"
        return is_listed and back.resolve().parent == repository.top
    return False
