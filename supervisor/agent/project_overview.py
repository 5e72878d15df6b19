"""The project overview in the system prompt, which saves the model its first few calls."""

import itertools
import os
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

import trio

from ...protocol.text import one_line
from ..git.client import Git, find_repository
from ..processes.table import ProcessTable

_GIT_S = 1.0
_MAP_BYTES = 900
_CHANGES_BYTES = 300
_FOLDER_BYTES = 160
_MAX_ENTRIES = 2000
_BULKY = frozenset({"node_modules", "venv", "__pycache__", "target", "dist", "build", "vendor"})


async def project_overview(root: Path, processes: ProcessTable, env: Mapping[str, str]) -> str:
    state, ignored = "not a repository", set[Path]()
    if repository := find_repository(root):
        state = "a repository; its status could not be read quickly"
        with trio.move_on_after(_GIT_S):
            status = await Git(processes, root, env).read(
                "status", "--porcelain", "-z", "--branch", "--no-renames", "--ignored=matching",
                "--ignore-submodules=all", ".",
            )  # fmt: skip
            if status:
                branch, *records = status.split("\0")[:-1]
                ignored = {repository.top / record[3:] for record in records if record.startswith("!!")}
                changes = [record.strip() for record in records if not record.startswith("!!")]
                state = (
                    f"{branch.removeprefix('## ')[:100]}; {joined_within(changes, _CHANGES_BYTES) or 'clean'}"
                )
    return f"Git at the start: {state}\nFiles at the start:\n{_map(root, ignored)}"


def _map(root: Path, ignored: Container[Path]) -> str:
    """The top level, then a line for each of its folders while there is room."""
    top = _listing(root, ignored)
    lines = [joined_within(top, _MAP_BYTES // 2) or "(none)"]
    for name in top:
        if name.endswith("/") and not name.startswith(".") and name[:-1] not in _BULKY:
            line = f"{one_line(name)} {joined_within(_listing(root / name, ignored), _FOLDER_BYTES)}"
            if len(os.fsencode("\n".join([*lines, line]))) > _MAP_BYTES:
                break
            lines.append(line)
    return "\n".join(lines)


def _listing(folder: Path, ignored: Container[Path]) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            names = [
                entry.name + ("/" if entry.is_dir(follow_symlinks=False) else "")
                for entry in itertools.islice(entries, _MAX_ENTRIES)
                if entry.name not in (".git", "__pycache__") and folder / entry.name not in ignored
            ]
    except OSError:
        return []
    return sorted(names, key=lambda name: (name.startswith("."), not name.endswith("/"), name))


def joined_within(items: Iterable[str], max_bytes: int) -> str:
    items = list(items)
    sizes = itertools.accumulate(len(os.fsencode(item)) + 2 for item in items)
    shown = [one_line(item) for item, size in zip(items, sizes, strict=True) if size <= max_bytes]
    return ", ".join(shown if len(shown) == len(items) else [*shown, f"and {len(items) - len(shown)} more"])
