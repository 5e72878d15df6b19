"""The ignored files that were made in a worktree. No commit holds them, so they are kept apart."""

import contextlib
import filecmp
import itertools
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import trio

from ...protocol.text import listed, one_line, valid_text
from ..errors import UserError
from ..git.plumbing import Plumbing
from ..sandbox.dependencies import is_dependency_folder
from ..settings.project import KEPT_FOLDER
from ..workspace.paths import Mirror
from .guide import GUIDE
from .snapshots import is_cache, outside_git
from .submodules import clones, take_history_along


async def made_here(git: Plumbing, original: Path, ignored: Iterable[str]) -> list[str]:
    """Of these files and its submodules', all but caches, dependencies and copies of the original's."""
    top = git.repository.top
    names = (name for name in ignored if name != GUIDE and not is_dependency_folder(top / name))
    made = await trio.to_thread.run_sync(only_here, names, Mirror(original, top))
    for name, submodule in (await clones(git)).items():
        untracked, its_ignored = await outside_git(submodule)
        nested = [one for one in untracked if one.endswith("/")]
        made_there = await made_here(submodule, original / name, its_ignored)
        made += (f"{name}/{one}" for one in (*made_there, *nested))
    return made


def only_here(names: Iterable[str], mirror: Mirror) -> list[str]:
    return [
        name
        for name in names
        if not (is_cache(name) or is_a_copy(mirror.copy / name, mirror.original / name))
    ]


async def keep(mirror: Mirror, names: Sequence[str]) -> str:
    """Move them into the original tree, where its user and its agent can read them. Gives where they are."""

    def move() -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(ignore_file := folder / ".gitignore"):
            ignore_file.write_text("*\n")
        for name in names:
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            take_history_along(mirror.copy / name, mirror.copy)
            shutil.move(mirror.copy / name, kept / name)

    if (folder := mirror.original / KEPT_FOLDER).resolve() != folder:
        raise UserError(valid_text(f"{folder} is a link, or lies behind one. Remove that link."))
    places = (folder / (mirror.copy.name + f"-{number}" * (number > 1)) for number in itertools.count(1))
    kept = next(place for place in places if not os.path.lexists(place))
    await trio.to_thread.run_sync(move)
    return valid_text(
        f"Its files that git does not track are kept in {kept}: {listed(list(map(one_line, names)), 10)}."
    )


def is_a_copy(path: Path, original: Path) -> bool:
    """An empty folder counts as one."""
    with contextlib.suppress(OSError):
        if path.is_symlink():
            return os.readlink(path) == os.readlink(original)
        if path.is_dir():
            return all(is_cache(name) or is_a_copy(path / name, original / name) for name in os.listdir(path))
        return filecmp.cmp(path, original)
    return False
