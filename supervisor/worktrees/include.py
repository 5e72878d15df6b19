"""Copying into a new worktree what git does not check out, such as the files of `worktree_include`."""

import contextlib
import itertools
import os
import re
import shutil
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

import trio

from ..errors import UserError
from ..git.plumbing import Plumbing
from ..settings.project import PROJECT_FOLDER, WORKTREES_FOLDER
from ..workspace.paths import Mirror

# Small things that git ignores and the code needs. Tools delete them freely, so they cannot be mounted.
_NEEDED = re.compile(
    r"\.env(\.[\w.-]+)?|_?version\.py|.*\.so|.*\.egg-info/|\.pnp\.(cjs|loader\.mjs)|uv\.lock|Cargo\.lock"
    r"|\.npmrc"
)
_BUILT_FOR_NODE = ("dist/", "build/", "lib/")
_HUSKY = ".husky/_/"  # Without it, git would run none of the project's hooks, and not say so.
_MAX_BYTES, _MAX_FILES = 64 * 2**20, 5000


async def included(git: Plumbing, ignored: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """What a project needs to run but for its dependencies, and what matches the user's patterns."""
    found = await trio.to_thread.run_sync(_needed, git.repository.top, ignored)
    return list(dict.fromkeys([*found, *await _matching(git, patterns)]))


def _needed(top: Path, ignored: Iterable[str]) -> list[str]:
    found: list[str] = []
    size = files = 0
    for name in ignored:
        path = top / name
        last = path.name + "/" * name.endswith("/")
        is_built = last in _BUILT_FOR_NODE and (path.parent / "package.json").exists()
        if (_NEEDED.fullmatch(last) or is_built or _HUSKY in name) and not name.startswith(
            f"{PROJECT_FOLDER}/"
        ):
            with contextlib.suppress(OSError):
                inside = itertools.islice(path.rglob("*"), _MAX_FILES) if last.endswith("/") else [path]
                sizes = [one.lstat().st_size for one in inside]
                if files + len(sizes) < _MAX_FILES and size + sum(sizes) < _MAX_BYTES:
                    size, files = size + sum(sizes), files + len(sizes)
                    found.append(name)
    return found


async def _matching(git: Plumbing, patterns: Sequence[str]) -> list[str]:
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


async def match_bytes(git: Plumbing, mirror: Mirror) -> None:
    """A checkout may convert line ends, and a script that ran in the original would then not run."""

    def copy_those_that_differ(names: list[str]) -> list[str]:
        copied: list[str] = []
        for name in names:
            source, target = f"{mirror.original}/{name}", f"{mirror.copy}/{name}"
            with contextlib.suppress(OSError):
                theirs, ours = os.lstat(source), os.lstat(target)
                if (
                    theirs.st_size != ours.st_size
                    and stat.S_ISREG(theirs.st_mode)
                    and stat.S_ISREG(ours.st_mode)
                ):
                    copied.append(name)
                    shutil.copyfile(source, target)
        return copied

    names = await trio.to_thread.run_sync(copy_those_that_differ, await git.names("ls-files", "-z"))
    await git.feed(names, "update-index")
