"""Checkpoint coverage: naming what undo does not cover."""

import os
from collections.abc import Iterable
from pathlib import Path

from ...protocol.checkpoints import Gap, Uncovered
from ...protocol.text import listed, one_line, valid_text
from ..workspace.paths import Workspace

_MAX_NAMED = 8
_REF_KINDS = {"heads": "branch", "tags": "tag"}
REASONS: dict[Gap, str] = {
    "large": "over 64 MiB",
    "ignored": "left to its build or lock file",
    "quota": "past the quota",
    "disk": "no room on the disk",
    "unreadable": "not readable",
    "special": "not a regular file",
    "repository": "no copy of its history was saved",
    "failed": "the checkpoint has failed",
}


def described(uncovered: Iterable[Uncovered], workspace: Workspace) -> str:
    names: dict[Gap, list[str]] = {}
    for one in uncovered:
        names.setdefault(one.gap, []).append(shown(one.path, workspace))
    return "; ".join(f"{listed(paths, _MAX_NAMED)} ({REASONS[gap]})" for gap, paths in names.items())


def shown(path: bytes, workspace: Workspace) -> str:
    git_dir, is_gits, name = os.fsdecode(path).partition("//")
    if is_gits:
        top = Path(git_dir).parent
        is_nested = git_dir.endswith("/.git") and workspace.holds(top) and top != workspace.root
        kind, _, short = name.removeprefix("refs/").partition("/")
        what = f"{_REF_KINDS[kind]} {short}" if kind in _REF_KINDS else f"git's {name.removeprefix('refs/')}"
        return one_line(valid_text(what) + f" in {workspace.show(top)}" * is_nested)
    return one_line(workspace.show(Path(os.fsdecode(path)))) + "/" * path.endswith(b"/")
