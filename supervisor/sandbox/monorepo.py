"""A start in a member of a cargo, npm, pnpm or uv workspace, whose tool writes at that workspace's root."""

import functools
import glob
import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from ..git.client import find_repository
from ..processes.profile import Right
from ..workspace.home import Home, entries_of, text_of


class _Tool(NamedTuple):
    manifest: str
    members: str  # A pattern whose group is the list of members.
    locks: tuple[str, ...]  # One of these.
    folder: str
    replaces_files: bool = False  # Through a temporary file beside them.
    fills_members: bool = False  # Each gets such a folder too.


_TOOLS = (
    _Tool("Cargo.toml", r"(?ms)^\[workspace\].*?^\s*members\s*=\s*\[(.*?)\]", ("Cargo.lock",), "target"),
    _Tool(
        "pyproject.toml",
        r"(?ms)^\[tool\.uv\.workspace\].*?^\s*members\s*=\s*\[(.*?)\]",
        ("uv.lock",),
        ".venv",
        replaces_files=True,
    ),
    _Tool(
        "pnpm-workspace.yaml",
        r"(?ms)^packages:(.*?)(?:^\w|\Z)",
        ("pnpm-lock.yaml",),
        "node_modules",
        replaces_files=True,
        fills_members=True,
    ),
    _Tool(
        "package.json",
        r'(?s)"workspaces"\s*:[^\[]*\[(.*?)\]',
        ("package-lock.json", "yarn.lock", "bun.lock"),
        "node_modules",
    ),
)
_MAX_OPENED = 40


class Monorepo(NamedTuple):
    root: str
    tool: _Tool
    members: tuple[str, ...]


def rights_at_roots(monorepos: Iterable[Monorepo]) -> dict[str, Right]:
    """Only what exists can be mounted. To make the rest, a tool gets the folder, less what is in it."""
    outputs: list[str] = []
    opened: list[str] = []
    for root, tool, members in monorepos:
        locks = [path for name in tool.locks if _is_plain(path := f"{root}/{name}")]
        outputs += locks
        for folder in (root, *(members if tool.folder == "node_modules" else ())):
            if has_output := _is_plain(output := f"{folder}/{tool.folder}"):
                outputs.append(output)
            if folder == root:
                opened += [root] * (tool.replaces_files or not (has_output and locks))
            elif tool.fills_members and not has_output and len(opened) < _MAX_OPENED and _is_plain(folder):
                opened.append(folder)
    others = (one.path for folder in opened for one in entries_of(folder) if not one.is_symlink())
    rights: dict[str, Right] = {path: "read" for path in others if path not in outputs}
    # A mount point cannot be replaced, so none is made where the folder is writable already.
    rights |= dict.fromkeys([*opened, *(p for p in outputs if os.path.dirname(p) not in opened)], "write")
    return rights


@functools.cache
def monorepos_around(start: Path, home: Home) -> tuple[Monorepo, ...]:
    """Looked for once, since commands can make files at a root."""
    repository = find_repository(start)
    found: dict[str, Monorepo] = {}
    for root in start.parents:
        if home.is_too_wide(str(root)) or (repository and not root.is_relative_to(repository.top)):
            break
        for tool in _TOOLS:
            patterns = list(_member_patterns(f"{root}/{tool.manifest}", tool))
            inside = f"{start.relative_to(root)}/"
            if any(fnmatchcase(inside, f"{pattern}/*") for pattern in patterns):
                names = (one.replace("**", "*") for one in patterns)
                members = [
                    os.path.dirname(path)
                    for name in names
                    for path in sorted(glob.glob(f"{glob.escape(str(root))}/{name}/package.json"))
                ]
                found.setdefault(tool.folder, Monorepo(str(root), tool, tuple(members)))
    return tuple(found.values())


def _member_patterns(manifest: str, tool: _Tool) -> Iterator[str]:
    if listed := re.search(tool.members, text_of(manifest)):
        for word in re.findall(r"""[^\s"',\[\]]+""", re.sub(r"#.*", "", listed[1])):
            if word != "-" and not word.startswith(("!", "/")) and ".." not in word:
                yield os.path.normpath(word)


def _is_plain(path: str) -> bool:
    """A link may lead anywhere."""
    return os.path.exists(path) and os.path.realpath(path) == path
