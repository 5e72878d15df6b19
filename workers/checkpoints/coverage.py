"""Checkpoint coverage: the quotas, and the ignore rules that decide what is saved."""

import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..files.search.ignores import Ignores

MAX_TREE_BYTES = 2**30
MAX_TREE_ENTRIES = 200_000
MAX_IGNORED_BYTES = 10 * 2**20
MAX_IGNORED_ENTRIES = 500
MAX_DEPTH = 100

# Every test run rewrites these, and they are made again when missing. Undo would list little else.
CACHES = frozenset({b"__pycache__", b".pytest_cache", b".ruff_cache", b".mypy_cache"})
_IGNORED_BY_NAME = frozenset({b"node_modules", b".venv", b"venv", b".tox", b".cache"})
_RULE_FILES = (".git", ".gitignore")


class IgnoreCache:
    """A verdict stands once it is given, so a command cannot hide its changes by adding a rule."""

    def __init__(self) -> None:
        self._verdicts: dict[bytes, bool] = {}
        self._rules: dict[str, Ignores] = {}

    def reread_rules(self) -> None:
        self._rules = {}

    def is_ignored(self, path: bytes, root: bytes, *, is_folder: bool) -> bool:
        if (verdict := self._verdicts.get(path)) is None:
            name = os.fsdecode(path)
            rules = self._rules_in(os.path.dirname(name), os.fsdecode(root))
            verdict = os.path.basename(path) in _IGNORED_BY_NAME or rules.exclude(name, is_folder)
            self._verdicts[path] = verdict
        return verdict

    def _rules_in(self, folder: str, root: str) -> "Ignores":
        from ..files.search.ignores import inherited_by  # An edit does without.

        if folder not in self._rules:
            above = (
                inherited_by(Path(root), Path(root))
                if folder == root
                else self._rules_in(os.path.dirname(folder), root)
            )
            names = [name for name in _RULE_FILES if os.access(f"{folder}/{name}", os.F_OK)]
            self._rules[folder] = above.entering(folder, names) if names else above
        return self._rules[folder]


def is_bulky(folder: bytes) -> bool:
    """Judged by no more entries than it takes to tell."""
    waiting, entries, size = [folder], 0, 0
    while waiting:
        with contextlib.suppress(OSError), os.scandir(waiting.pop()) as listing:
            for entry in listing:
                entries, size = entries + 1, size + entry.stat(follow_symlinks=False).st_size
                if entries > MAX_IGNORED_ENTRIES or size > MAX_IGNORED_BYTES:
                    return True
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
    return False
