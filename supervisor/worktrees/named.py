"""`--worktree NAME`: a session's own worktree, in the project's folder and on a branch of that name."""

import contextlib
import fcntl
import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
import trio

from ...protocol.text import valid_text
from ..errors import UsageError
from ..git.client import Git, Repository, find_repository
from ..git.plumbing import BRANCH_PREFIX, Plumbing, plumbing_for
from ..settings.project import WORKTREES_FOLDER
from ..settings.schema import Settings
from ..workspace.paths import Mirror
from .include import copy_over, included


class NamedWorktree(msgspec.Struct, frozen=True):
    mirror: Mirror
    branch: str
    is_new: bool


def worktrees_folder(repository: Repository) -> Path:
    """In the main checkout, also when asked from inside one of them."""
    return repository.main_checkout / WORKTREES_FOLDER


def place_of(name: str, repository: Repository) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,79}", name) or ".." in name or name.endswith((".", ".lock")):
        raise UsageError(
            valid_text(f"{name!r} cannot name a worktree. Use letters, digits, - and _, as in fix-login.")
        )
    folder = worktrees_folder(repository) / name
    if folder.resolve() != folder:  # A repository can supply links.
        raise UsageError(valid_text(f"{folder} is a link, or lies behind one. Remove that link."))
    return folder


def existing(name: str, folder: Path) -> Path:
    """The place in that worktree which matches this folder."""
    if not (
        (repository := find_repository(folder)) and is_there(place := place_of(name, repository), repository)
    ):
        raise UsageError(f"There is no worktree {name} here. `bosun worktrees` lists them.")
    return Mirror(repository.top, place).forth(folder)


def is_there(folder: Path, repository: Repository) -> bool:
    found = find_repository(folder)
    return found is not None and found.top == folder and found.common_dir == repository.common_dir


async def enter(name: str, git: Git, settings: Settings, *, may_make: bool) -> NamedWorktree:
    plumbing = await plumbing_for(git, is_asked_for=True)
    repository = plumbing.repository
    mirror, branch = Mirror(repository.top, place_of(name, repository)), BRANCH_PREFIX + name
    async with plumbing.exclusively():
        if is_new := not is_there(mirror.copy, repository):
            if not may_make:
                raise UsageError(f"There is no worktree {name} to go on in. `bosun worktrees` lists them.")
            with trio.CancelScope(shield=True):  # One that is half made would be taken for whole.
                await _make(plumbing, mirror.copy, branch)
    if is_new:
        await copy_over(mirror, await included(plumbing, settings.worktree_include))
    mirror.forth(git.folder).mkdir(parents=True, exist_ok=True)
    return NamedWorktree(mirror, branch, is_new)


async def _make(git: Plumbing, folder: Path, branch: str) -> None:
    head = await git.head()
    if os.path.lexists(folder):
        raise UsageError(
            valid_text(f"{folder} is in the way, and is no worktree of this repository. Move it.")
        )
    folder.parent.mkdir(parents=True, exist_ok=True)
    if not os.path.lexists(ignore_file := folder.parent / ".gitignore"):
        ignore_file.write_text("*\n")  # It covers itself too, so the main checkout's status stays clean.
    await git.holds("worktree", "remove", str(folder))  # Git still knows one whose folder was deleted.
    start = (
        [str(folder), branch] if await git.find(f"refs/heads/{branch}") else ["-b", branch, str(folder), head]
    )
    await git.run("worktree", "add", "--quiet", *start)


@contextlib.contextmanager
def holding(folder: Path, *, alone: bool = False) -> Iterator[None]:
    """Sessions share a worktree. Removing it takes it alone."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(
                f"The worktree {folder.name} is in use by another bosun. Close that first."
            ) from None
        yield
    finally:
        os.close(descriptor)
