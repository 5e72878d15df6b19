"""Checkpoint coverage: the quotas, and what may go unsaved."""

import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ..files.search.ignores import Ignores


class Quota(NamedTuple):
    size: int
    entries: int
    spare_disk: int


# Data stops at a lower total, so that it cannot crowd out the source.
SOURCE, DATA = Quota(8 * 2**30, 1_000_000, 64 * 2**20), Quota(4 * 2**30, 300_000, 2**30)
BULKY_BYTES, BULKY_ENTRIES = 10 * 2**20, 500
MAX_DEPTH = 100

# Every test run rewrites these, and they are made again when missing. Undo would list little else.
CACHES = frozenset({b"__pycache__", b".pytest_cache", b".ruff_cache", b".mypy_cache"})
_BUILT_BY_NAME = frozenset({
    b"node_modules", b".venv", b".tox", b".nox", b".next", b".nuxt", b".svelte-kit", b".angular", b".turbo",
    b".parcel-cache", b".gradle", b".dart_tool", b".zig-cache", b".pixi", b".stack-work",
})  # fmt: skip
_BUILT_IF_IGNORED = (b"venv", b"target", b"_build")
_OF_A_VENV = frozenset(
    b"pyvenv.cfg bin lib lib64 include share etc Lib Scripts Include .gitignore .lock CACHEDIR.TAG".split()
)
_BUILD_MARKERS = (b"conda-meta", b"CACHEDIR.TAG", b"CMakeCache.txt", b"meson-info")
_RULE_FILES = (".git", ".gitignore")


class IgnoreCache:
    """Git's verdicts on folders. One stands once it is given."""

    def __init__(self) -> None:
        self._verdicts: dict[bytes, bool] = {}
        self._rules: dict[str, Ignores] = {}

    def reread_rules(self) -> None:
        self._rules = {}

    def is_ignored(self, path: bytes, root: bytes) -> bool:
        if (verdict := self._verdicts.get(path)) is None:
            name = os.fsdecode(path)
            rules = self._rules_in(os.path.dirname(name), os.fsdecode(root))
            verdict = self._verdicts[path] = rules.exclude(name, True)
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


def is_built(folder: bytes, *, is_ignored: bool) -> bool:
    """Whether a lock file or a build can make it again. Only such a folder may go unsaved."""
    name = os.path.basename(folder)
    if name in _BUILT_BY_NAME or (is_ignored and name in _BUILT_IF_IGNORED):
        return True
    if name in (b"lib", b"Lib") and os.access(os.path.dirname(folder) + b"/pyvenv.cfg", os.F_OK):
        return True
    if os.access(folder + b"/pyvenv.cfg", os.F_OK):  # It may have been made in a folder with source.
        return _OF_A_VENV.issuperset(os.listdir(folder))
    # Tools often put the ignore rule into the folder itself.
    is_ignored = is_ignored or os.access(folder + b"/.gitignore", os.F_OK)
    return is_ignored and any(os.access(folder + b"/" + marker, os.F_OK) for marker in _BUILD_MARKERS)


def is_log(path: bytes) -> bool:
    return path.endswith((b".log", b"/nohup.out"))


def is_bulky(folder: bytes) -> bool:
    """Judged by no more entries than it takes to tell."""
    waiting, entries, size = [folder], 0, 0
    while waiting:
        with contextlib.suppress(OSError), os.scandir(waiting.pop()) as listing:
            for entry in listing:
                entries, size = entries + 1, size + entry.stat(follow_symlinks=False).st_size
                if entries > BULKY_ENTRIES or size > BULKY_BYTES:
                    return True
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
    return False
