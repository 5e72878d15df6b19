"""Turning a worktree into a commit, and removing it."""

import contextlib
import os
import shutil
from collections.abc import Collection
from pathlib import Path

import trio

from .plumbing import Plumbing
from .snapshots import take_snapshot


async def present_tree(git: Plumbing, loose: Collection[str] = ()) -> str:
    """Without what was only copied in. Repositories that were made in it are left out too."""

    def is_loose(name: str) -> bool:
        return name.endswith("/") or _is_among(name, loose)

    return (await take_snapshot(git, is_loose)).tree


async def dissolve_repositories(git: Plumbing, loose: Collection[str]) -> None:
    """Of one that was made inside a worktree, git would keep only a name, and its files would be lost."""
    while True:
        untracked = await git.names("ls-files", "-z", "--others", "--exclude-standard")
        if not (nested := [name for name in untracked if name.endswith("/") and not _is_among(name, loose)]):
            return
        for marker in (git.repository.top / name / ".git" for name in nested):
            if marker.is_dir() and not marker.is_symlink():
                await remove_folder(marker)
            else:
                marker.unlink()


async def remove_worktree(git: Plumbing) -> None:
    """Not `git worktree remove`, which refuses one that is half made or half removed."""
    await remove_folder(git.repository.top)
    async with git.exclusively():
        await remove_folder(git.repository.git_dir)
        with contextlib.suppress(OSError):
            git.repository.git_dir.parent.rmdir()


async def remove_folder(folder: Path) -> None:
    def remove() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        if folder.exists():  # Some package managers make their folders read-only.
            for parent, names, _ in os.walk(folder):
                for path in (os.path.join(parent, name) for name in names):
                    if not os.path.islink(path):
                        os.chmod(path, 0o700)
            shutil.rmtree(folder)

    await trio.to_thread.run_sync(remove)


def _is_among(name: str, loose: Collection[str]) -> bool:
    return name in loose or any(f"{folder}/" in loose for folder in Path(name).parents)
