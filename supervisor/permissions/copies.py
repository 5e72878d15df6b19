"""The copies of a project's files that bosun keeps inside it: in worktrees, and in what is kept of those.

A rule that restricts a file must hold for them too, or making a worktree would be a way around it.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from ..settings.project import KEPT_FOLDER, WORKTREES_FOLDER
from ..workspace.home import entries_of

_HOLDERS = (WORKTREES_FOLDER, KEPT_FOLDER)
_DETOUR = re.compile(f"/(?:{'|'.join(map(re.escape, _HOLDERS))})/[^/]+")


def original_of(path: str) -> str:
    return _DETOUR.sub("", path)


def copies_of(path: str) -> Iterator[str]:
    """Its place in each tree that is there now. It may be a pattern."""
    for top in (place := Path(path), *place.parents):
        yield from (str(tree / place.relative_to(top)) for tree in _trees_in(top))


def _trees_in(top: Path) -> Iterator[Path]:
    for holder in _HOLDERS:
        for entry in entries_of(str(top / holder)):
            if entry.is_dir(follow_symlinks=False):
                yield Path(entry.path)
                yield from _trees_in(Path(entry.path))
