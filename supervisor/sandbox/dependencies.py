"""A project's dependency folders, which a worktree takes over from the tree that it was made from."""

import contextlib
import glob
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from ..git.client import Git
from ..workspace.paths import Mirror

_NAMES = frozenset({"node_modules", "bower_components", "vendor", "Pods", ".pixi"})
# Not CMake's or make's folders: they go by file times, and would take the parent's objects for up to date.
_MARKERS = ("pyvenv.cfg", "conda-meta", ".rustc_info.json")
# One of these changes whenever a package is installed or removed.
_RECORDS = (".", ".package-lock.json", ".modules.yaml", "lib/python*/site-packages", "conda-meta")
_MAX_FOLDERS = 200


async def ignored_in(git: Git, top: Path) -> list[str]:
    """A folder's name ends with a slash, and stands for all that is in it."""
    arguments = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return (await replace(git, folder=top).read(*arguments) or "").split("\0")[:-1]


def is_dependency_folder(path: Path) -> bool:
    """It must be ignored by git as well."""
    return path.name in _NAMES or any(os.path.exists(path / marker) for marker in _MARKERS)


def dependency_folders(top: Path, ignored: Iterable[str]) -> list[str]:
    found: list[str] = []
    for name in sorted(ignored):
        if not name.startswith(tuple(found)) and name.endswith("/") and is_dependency_folder(top / name):
            found.append(name)
    return [name.rstrip("/") for name in found[:_MAX_FOLDERS]]


def is_filled(folder: Path) -> bool:
    """A link does not count: a command may have made it, and it may lead anywhere."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return folder.resolve() == folder and any(True for _ in entries)
    return False


def is_vacant(folder: Path) -> bool:
    """Whether a worktree has a place for this folder, and nothing of its own in it."""
    is_free = not os.path.lexists(folder) or (folder.is_dir() and not is_filled(folder))
    return is_free and folder.parent.is_dir() and folder.resolve() == folder


def source_of(name: str, mirrors: Sequence[Mirror]) -> Path | None:
    """The nearest tree's folder. The parent may be a worktree itself, with an empty one."""
    return next(filter(is_filled, (mirror.original / name for mirror in reversed(mirrors))), None)


def version_of(folder: Path) -> tuple[int, ...]:
    with contextlib.suppress(OSError):
        if os.path.exists(folder / ".rustc_info.json"):  # A build adds only what has a name of its own.
            return (folder.stat().st_ino,)
        return (folder.stat().st_ino, *(record.stat().st_mtime_ns for record in _records(folder)))
    return ()


def installed_at(folder: Path) -> float:
    """Tools make caches in the folder itself, so its own time is the last resort."""
    return max(record.stat().st_mtime for record in _records(folder)[1:] or [folder])


def _records(folder: Path) -> list[Path]:
    return [folder / one for pattern in _RECORDS for one in glob.glob(pattern, root_dir=folder)]
