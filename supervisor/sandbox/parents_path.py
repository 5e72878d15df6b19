"""Showing a worktree's own files at the path of the tree that it was made from.

Editable installs and the scripts of a virtual environment name that path. To a command it is a folder of
links into the worktree, so the worktree's guards and masks hold there too, and `.git` keeps its place.
"""

import os
from collections.abc import Collection, Sequence

from ..processes.profile import Right, is_within, right_at
from ..settings.project import KEPT_FOLDER, SETTINGS_FOLDERS, WORKTREES_FOLDER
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
        if mirror.original not in workspace.hidden:
            rights |= _still_shown(original, rights, ignored) | rights
        rights[original] = "none"
        free = (name for name in names if not any(is_within(path, f"{original}/{name}") for path in kept))
        pairs = ((f"{original}/{name}", f"{top}/{name}") for name in free)
        # The worktree may link to the parent's data, and a link back would make a loop.
        links += (pair for pair in pairs if not _leads_into(pair[1], pair[0]))
    places = tuple(f"{link}/" for link, _ in links)
    for path in [path for path in rights if f"{path}/".startswith(places)]:
        del rights[path]
    return links


def _leads_into(path: str, folder: str) -> bool:
    return os.path.islink(path) and is_within(os.path.realpath(path), folder)


def _still_shown(original: str, rights: dict[str, Right], ignored: Collection[str]) -> dict[str, Right]:
    """To a session: its skills, and data that only the main checkout has, unless that is in a hidden home."""
    is_hidden = right_at(original, rights) == "none"
    plain = [] if is_hidden else [name.rstrip("/") for name in ignored if "/" not in name.rstrip("/")]
    shown: dict[str, Right] = dict.fromkeys([*SETTINGS_FOLDERS, *plain[:_MAX_LINKS]], "read")
    shown |= dict.fromkeys([WORKTREES_FOLDER, KEPT_FOLDER] * is_hidden, "none")
    paths: dict[str, Right] = {f"{original}/{name}": right for name, right in shown.items()}
    return {path: right for path, right in paths.items() if os.path.realpath(path) == path}
