"""`--worktree NAME`: a session's own worktree, in the project's folder and on a branch of that name."""

import contextlib
import fcntl
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ...protocol.text import valid_text
from ..errors import UsageError
from ..git.client import Git, Repository, find_repository
from ..git.interruption import uninterrupted
from ..git.plumbing import BRANCH_PREFIX, Plumbing, plumbing_for
from ..sandbox.dependencies import ignored_in
from ..settings.project import WORKTREES_FOLDER
from ..settings.schema import Settings
from ..workspace.paths import Mirror
from .commit import remove_folder
from .guide import write_guide
from .include import copy_over, included
from .submodules import check_out_submodules

_BEING_MADE = "bosun has not finished making this worktree"
_AWAITS_SETUP = "bosun-awaits-setup"


class NamedWorktree(msgspec.Struct, frozen=True):
    mirror: Mirror
    branch: str
    is_new: bool
    awaits_setup: Path  # It exists until `worktree_setup` has run to its end.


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
    is_ours = found is not None and found.top == folder and found.common_dir == repository.common_dir
    return bool(found and is_ours and not _is_half_made(found.git_dir))


async def enter(
    name: str, git: Git, settings: Settings, *, may_make: bool, plumbing: Plumbing | None = None
) -> NamedWorktree:
    plumbing = plumbing or await plumbing_for(git, is_asked_for=True)
    repository = plumbing.repository
    mirror, branch = Mirror(repository.top, place_of(name, repository)), BRANCH_PREFIX + name
    async with plumbing.exclusively():
        await _remove_if_half_made(plumbing, mirror.copy)
        if is_new := not is_there(mirror.copy, repository):
            if not may_make:
                raise UsageError(f"There is no worktree {name} to go on in. `bosun worktrees` lists them.")
            had_branch = await plumbing.find(f"refs/heads/{branch}")
            try:
                await _make(plumbing, mirror, branch, settings.worktree_include)
            except BaseException:
                async with uninterrupted():
                    await _remove_if_half_made(plumbing, mirror.copy)
                    if not had_branch:
                        await plumbing.holds("branch", "-D", branch)
                raise
    mirror.forth(git.folder).mkdir(parents=True, exist_ok=True)
    return NamedWorktree(
        mirror, branch, is_new, inside(plumbing, mirror.copy).repository.git_dir / _AWAITS_SETUP
    )


def inside(git: Plumbing, folder: Path) -> Plumbing:
    repository = find_repository(folder)
    assert repository
    return replace(git.at(folder, repository.git_dir), git=replace(git.git, folder=folder))


def _is_half_made(git_dir: Path) -> bool:
    with contextlib.suppress(OSError):
        return (git_dir / "locked").read_bytes().strip() == _BEING_MADE.encode()
    return False


async def _remove_if_half_made(git: Plumbing, folder: Path) -> None:
    """The caller has the repository to itself, so whoever was making it has given up or died."""
    found = find_repository(folder)
    git_dir = (
        found.git_dir
        if found and found.top == folder
        else git.repository.common_dir / "worktrees" / folder.name
    )
    if git_dir.is_relative_to(git.repository.common_dir) and _is_half_made(git_dir):
        await remove_folder(folder)
        await remove_folder(git_dir)


async def _make(git: Plumbing, mirror: Mirror, branch: str, include: Sequence[str]) -> None:
    """It is locked from its first file on, and unlocked when it is whole."""
    folder, head = mirror.copy, await git.head()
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
    await git.run("worktree", "add", "--quiet", "--lock", "--reason", _BEING_MADE, *start)
    own = inside(git, folder)
    await check_out_submodules(own, mirror.original)
    ignored = await ignored_in(git.git, mirror.original)
    await copy_over(mirror, await included(git, ignored, include))
    write_guide(mirror, git.repository, ignored)
    (own.repository.git_dir / _AWAITS_SETUP).touch()
    (own.repository.git_dir / "locked").unlink()


@contextlib.contextmanager
def holding(folder: Path, *, alone: bool = False) -> Iterator[None]:
    """Sessions share a worktree. Removing it takes it alone."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(
                f"The worktree {folder.name} is in use by another bosun. Close that first. "
                "If it runs in the background, `bosun ps` shows its id for `bosun stop`."
            ) from None
        yield
    finally:
        os.close(descriptor)
