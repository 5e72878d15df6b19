"""What takes the space in bosun's home, in words."""

import os
import time
from collections import defaultdict
from pathlib import Path

from ...protocol.text import one_line, valid_text
from ..journal.store import SessionStore
from ..storage.folder_identity import project_name
from ..storage.inventory import Item, inventory
from ..storage.locks import project_of
from ..storage.sizes import measure, measure_directory

_COUNT_S = 5
_LARGEST = 5
_NEVER_PRUNED = ("sessions", "worktrees", "kept")
_LABELS = {
    "checkpoints": "undo history",
    "caches": "package caches",
    "caches/config": "copies of tools' settings",
    "tmp": "temporary files",
    "logs": "debug logs",
}


def disk_usage(home: Path, max_mb: int) -> str:
    sizes = measure(home, inventory(home), recount_s=0, deadline=time.monotonic() + _COUNT_S)
    users: defaultdict[str, dict[Item, int]] = defaultdict(dict)
    for item, size in sizes.items():
        users[item.name if item.is_of_a_project else item.kind][item] = size.total
    largest = sorted(users.values(), key=lambda parts: -sum(parts.values()))[:_LARGEST]
    total = _amount(sum(size.total for size in sizes.values()), any(size.pending for size in sizes.values()))
    sentences = [f"Using {total} of {_amount(max_mb * 2**20)} (max_storage_mb) in {home}."]
    if largest:
        sentences.append(f"Largest: {'; '.join(_described(home, parts) for parts in largest)}.")
    deadline = time.monotonic() + _COUNT_S
    others = {name: measure_directory(home, name, deadline) for name in _NEVER_PRUNED}
    if kept := [
        f"{name}/ {_amount(one.total, bool(one.pending))}" for name, one in others.items() if one.total
    ]:
        sentences.append(f"Not counted, and never pruned: {', '.join(kept)}.")
    return one_line(valid_text(" ".join(sentences)))


def _described(home: Path, parts: dict[Item, int]) -> str:
    if not (first := next(iter(parts))).is_of_a_project:
        return f"{_LABELS[first.kind]} {_amount(sum(parts.values()))}"
    amounts = ", ".join(f"{_LABELS[item.kind]} {_amount(size)}" for item, size in parts.items())
    if not (project := project_of(home, first.name) or _project_in_sessions(home, first.name)):
        return f"unknown project {first.name} ({amounts})"
    return f"{project} ({'' if os.path.isdir(project) else 'gone, '}{amounts})"


def _project_in_sessions(home: Path, name: str) -> str:
    """For one whose lock does not name it."""
    folders = (one.summary.cwd for one in SessionStore(home).newest_first())
    return next((folder for folder in folders if project_name(Path(folder)) == name), "")


def _amount(size: int, is_lower_bound: bool = False) -> str:
    unit, length = next(one for one in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 0)) if size >= one[1])
    return f"{'at least ' if is_lower_bound else ''}{round(size / (length or 2**10), 1):g} {unit}"
