"""Checkpoint coverage: naming what undo does not cover."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...protocol.checkpoints import MAX_SAVED_FILE_BYTES, Gap, Uncovered
from ...protocol.text import listed, one_line
from ..workspace.paths import Workspace

_MAX_NAMED = 8
_REASONS: dict[Gap, str] = {
    "large": f"over {MAX_SAVED_FILE_BYTES // 2**20} MiB",
    "ignored": "ignored and bulky",
    "quota": "past the quota",
    "disk": "no room on the disk",
    "unreadable": "not readable",
    "special": "not a regular file",
    "repository": "commits and branches stay as they are",
}


def described(uncovered: Iterable[Uncovered], workspace: Workspace) -> str:
    names: dict[Gap, list[str]] = {}
    for one in uncovered:
        names.setdefault(one.gap, []).append(shown(one.path, workspace))
    return "; ".join(f"{listed(paths, _MAX_NAMED)} ({_REASONS[gap]})" for gap, paths in names.items())


def shown(path: bytes, workspace: Workspace) -> str:
    return one_line(workspace.show(Path(os.fsdecode(path)))) + "/" * path.endswith(b"/")


def warning_for(paths: Sequence[Path], workspace: Workspace) -> str:
    """For an approval: a sentence with a leading space, or nothing."""
    large = [p for p in paths if os.path.isfile(p) and os.path.getsize(p) > MAX_SAVED_FILE_BYTES]
    gaps = [Uncovered(os.fsencode(path), "large") for path in large]
    return f" Undo cannot bring back {described(gaps, workspace)}." if gaps else ""
