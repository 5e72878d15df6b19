"""The layers under a worktree's dependency folder, and reading them as its overlay would.

Only workers run where the overlays are mounted. To the supervisor, such a folder is empty.
"""

import contextlib
import os
import stat
import sys
from collections.abc import Sequence
from pathlib import Path

from ..git.client import find_repository
from ..processes.profile import UnavailableError
from ..storage.folder_identity import project_name
from ..workspace.paths import Mirror
from .dependencies import is_dependency_folder, is_vacant, source_of

_FOLDER = "bosun-layers"
_MAX_LINKS = 40


def layers_folder(worktree: Path) -> Path:
    if not (repository := find_repository(worktree)) or repository.top != worktree:
        raise UnavailableError("it is no worktree")
    return repository.git_dir / _FOLDER


def stack_of(name: Path, source: Path, mirrors: Sequence[Mirror]) -> list[Path]:
    """From the top down: what each worktree has changed in that folder, then the folder itself."""
    above = [mirror.copy for mirror in reversed(mirrors) if source != mirror.copy / name]
    changes = [layers_folder(top) / project_name(name) for top in above if is_vacant(top / name)]
    return [*filter(Path.is_dir, changes), source]


def stored_at(path: Path, mirrors: Sequence[Mirror]) -> Path:
    """Where the machine has what commands find at this path. If they find nothing, the path itself."""
    if not mirrors or not path.is_relative_to(top := mirrors[-1].copy) or os.path.lexists(path):
        return path
    inside = path.relative_to(top)
    with contextlib.suppress(OSError, UnavailableError):
        for name in reversed(inside.parents):
            source = is_vacant(top / name) and source_of(str(name), mirrors)
            if source and is_dependency_folder(source):
                entries = stack_of(name, source, mirrors)
                for part in inside.relative_to(name).parts:
                    entries = _visible([folder / part for folder in entries])
                return entries[0] if entries else path
    return path


def real_path(path: Path, mirrors: Sequence[Mirror]) -> Path:
    """Like `os.path.realpath`, and through the links in those folders too."""
    for _ in range(_MAX_LINKS):
        path = Path(os.path.realpath(path))
        steps = (one for one in reversed((path, *path.parents)) if os.path.islink(stored_at(one, mirrors)))
        if not (link := next(steps, None)):
            break
        path = link.parent / os.readlink(stored_at(link, mirrors)) / path.relative_to(link)
    return path


def _visible(entries: list[Path]) -> list[Path]:
    """Of the entries of one name, from the top down. Only folders merge, and a device marks a deletion."""
    folders: list[Path] = []
    for entry in filter(os.path.lexists, entries):
        if not stat.S_ISDIR(mode := entry.lstat().st_mode):
            return folders if folders or stat.S_ISCHR(mode) else [entry]
        folders.append(entry)
        if _is_opaque(entry):
            break
    return folders


def _is_opaque(folder: Path) -> bool:
    """It was removed and made again."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            return os.getxattr(folder, "user.overlay.opaque") == b"y"
    return False
