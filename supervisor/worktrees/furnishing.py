"""Making a new worktree buildable: `worktree_include` and `worktree_setup`."""

import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import trio

from ..composer.own_command import run_ungated
from ..errors import UserError
from ..processes.sandbox.profile import Access
from ..session import Session
from ..settings.project import PROJECT_FOLDER, WORKTREES_FOLDER
from ..workspace import Mirror
from .plumbing import Plumbing


async def included(git: Plumbing, patterns: Sequence[str]) -> list[str]:
    if not patterns:
        return []
    matching = (f"--exclude={pattern.removeprefix('./')}" for pattern in patterns)
    found = await git.names("ls-files", "-z", "--others", "--ignored", "--directory", *matching)
    return [name for name in found if name != f"{PROJECT_FOLDER}/" and not name.startswith(WORKTREES_FOLDER)]


async def copy_over(mirror: Mirror, names: Iterable[str]) -> None:
    """Copies, since through a link the worktree could change the originals."""

    def copy_file(source: str | Path, target: str | Path) -> None:
        trio.from_thread.check_cancelled()
        if (os.path.isfile(source) or os.path.islink(source)) and not os.path.lexists(target):
            shutil.copy2(source, target, follow_symlinks=False)

    def copy_all() -> None:
        for name in names:
            source, target = mirror.original / name, mirror.copy / name
            if not target.parent.resolve().is_relative_to(mirror.copy) or mirror.copy.is_relative_to(source):
                continue  # A link there leads elsewhere, or it would be copied into itself.
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir() and not source.is_symlink() and not target.is_symlink():
                shutil.copytree(source, target, symlinks=True, copy_function=copy_file, dirs_exist_ok=True)
            else:
                copy_file(source, target)

    try:
        await trio.to_thread.run_sync(copy_all)
    except OSError as error:
        raise UserError(f"Cannot copy a file to the new worktree: {str(error)[:300]}") from None


async def set_up(session: Session) -> None:
    """The command is the user's own, so nobody is asked. It runs the project's code, so it is sandboxed."""
    if command := session.settings.worktree_setup:
        timeout_s = session.settings.check_timeout_secs
        result = await run_ungated(session, command, Access(writes=True), timeout_s=timeout_s)
        if result.failed:
            raise UserError(f"The setting worktree_setup failed: {command}\n{result.text[-2000:]}")
