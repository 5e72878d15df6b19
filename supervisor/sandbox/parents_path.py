"""Showing a worktree's own files at the path of the tree that it was made from.

Editable installs and the scripts of a virtual environment name that path. To a command it is a folder of
links into the worktree, so the worktree's guards and masks hold there too, and `.git` keeps its place.
"""

import os
from collections.abc import Collection, Sequence

from ..processes.profile import Right, is_within
from ..settings.project import SETTINGS_FOLDERS
from ..workspace.home import entries_of
from ..workspace.paths import Workspace

_MAX_LINKS = 500  # bubblewrap takes only so many arguments.


def lead_to_worktree(
    rights: dict[str, Right], workspace: Workspace, kept: Sequence[str], ignored: Collection[str]
) -> list[tuple[str, str]]:
    """Gives the links. `kept` are paths that must stay as they are, `ignored` names in the main checkout."""
    top = str(workspace.mirrors[-1].copy)
    entries = sorted(entries_of(top), key=lambda entry: (not entry.is_dir(), entry.name))[:_MAX_LINKS]
    names = [one.name for one in entries if one.name not in (".git", *SETTINGS_FOLDERS)]
    kept = [*kept, *map(str, workspace.folders)]
    links: list[tuple[str, str]] = []
    for mirror in workspace.mirrors:
        original = str(mirror.original)
        if original in kept or workspace.holds(mirror.original):
            continue
        if mirror.original not in workspace.hidden:  # A session can still read data that only it has.
            plain = [name.rstrip("/") for name in ignored if "/" not in name.rstrip("/")][:_MAX_LINKS]
            for path in (f"{original}/{name}" for name in (*SETTINGS_FOLDERS, *plain)):
                if not os.path.islink(path):
                    rights.setdefault(path, "read")
        rights[original] = "none"
        free = (name for name in names if not any(is_within(path, f"{original}/{name}") for path in kept))
        links += ((f"{original}/{name}", f"{top}/{name}") for name in free)
    places = tuple(f"{link}/" for link, _ in links)
    for path in [path for path in rights if f"{path}/".startswith(places)]:
        del rights[path]
    return links
