"""The files that a search covers. They come lazily and in order, so a search can stop when it has enough."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ....protocol.jobs import Search
from ..disk import require_regular
from ..paths import Workspace, to_path
from .globs import compile_glob
from .ignores import Ignores, inherited_by
from .rules import Rules


class Found(NamedTuple):
    path: str  # Not a Path: making one for every file would take longer than the rest of the walk.
    withheld: bool = False  # It is to be counted, but neither opened nor named.


def find_files(job: Search, workspace: Workspace) -> Iterator[Found]:
    withheld = Rules("/", job.withheld, ignore_case=True)
    # A list, so that every root is checked even if the first one fills the answer.
    walks = [_start(root, job.glob, withheld, workspace) for root in sorted(map(to_path, job.roots))]
    if len(walks) == 1:
        yield from walks[0]
        return
    seen: set[Found] = set()  # Roots may overlap.
    for walk in walks:
        for found in walk:
            if found not in seen:
                seen.add(found)
                yield found


def _start(root: Path, glob: str | None, withheld: Rules, workspace: Workspace) -> Iterator[Found]:
    workspace.require_resolved(root)
    mode = root.lstat().st_mode
    if not stat.S_ISDIR(mode):
        require_regular(mode, workspace.show(root))
        return iter([Found(str(root))])
    if any(withheld.verdict(str(folder), is_folder=True) for folder in (root, *root.parents)):
        return iter([Found(str(root), withheld=True)])
    os.scandir(root).close()  # A folder further down is skipped if unreadable, but this one was asked for.
    selects = compile_glob(glob, root)
    return (
        Found(entry.path, withheld=bool(withheld.verdict(entry.path, is_folder)))
        for entry, is_folder in _walk(str(root), inherited_by(root, workspace.root), withheld)
        if is_folder or selects(entry.path)
    )


def _walk(root: str, ignores: Ignores, withheld: Rules) -> Iterator[tuple[os.DirEntry[str], bool]]:
    """Files and links, and the folders that were not entered because they are withheld."""
    pending = _children(root, ignores)
    while pending:
        entry, ignores = pending.pop()
        is_folder = entry.is_dir(follow_symlinks=False)
        if entry.name == ".git" or ignores.exclude(entry.path, is_folder):
            continue
        if is_folder and not withheld.verdict(entry.path, is_folder):
            pending += _children(entry.path, ignores)
        elif is_folder or entry.is_symlink() or entry.is_file():
            yield entry, is_folder


def _children(folder: str, ignores: Ignores) -> list[tuple[os.DirEntry[str], Ignores]]:
    """In reverse order, for a stack."""
    try:
        with os.scandir(folder) as scan:
            entries = {entry.name: entry for entry in scan}
    except OSError:
        return []
    inside = ignores.entering(folder, entries)
    return [(entries[name], inside) for name in sorted(entries, reverse=True)]
