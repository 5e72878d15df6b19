"""Staging git hooks. Commands see a copy of `.git/hooks`, and a change to it waits for approval."""

import contextlib
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from ...protocol.system.atomic import replace_file

_MAX_HOOK_BYTES = 64 * 2**20  # A hook may be a compiled program.


class Hook(NamedTuple):
    content: bytes  # Of a link, its target.
    mode: int
    is_link: bool = False


Hooks = dict[str, Hook]


class StagedHooks:
    def __init__(self, real: Path, copy: Path) -> None:
        self.real, self.copy = real, copy
        self._copied: Hooks | None = None
        self.refused: list[dict[str, Hook | None]] = []

    def refresh(self) -> None:
        """Before a command, since the user may have changed the real ones."""
        if (hooks := read_hooks(self.real)) != self._copied or not self.copy.is_dir():
            self.copy.mkdir(parents=True, exist_ok=True)
            for entry in self.copy.iterdir():
                shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
            write_hooks(self.copy, dict(hooks))
            self._copied = hooks

    def take_changes(self) -> dict[str, Hook | None]:
        """None for a hook that was removed. The copy is then as the real ones again."""
        before, after = self._copied or {}, read_hooks(self.copy)
        changes = {
            name: after.get(name) for name in sorted({*before, *after}) if before.get(name) != after.get(name)
        }
        if changes:
            self._copied = None
            self.refresh()
        return changes


def read_hooks(folder: Path) -> Hooks:
    """Git runs no sample."""
    hooks: Hooks = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files) if not name.endswith(".sample")):
            if hook := read_file(path):
                hooks[str(path.relative_to(folder))] = hook
    return hooks


def read_file(path: Path) -> Hook | None:
    with contextlib.suppress(OSError):
        if path.is_symlink():
            return Hook(os.fsencode(path.readlink()), 0, is_link=True)
        if path.is_file():
            mode = path.stat().st_mode & 0o777
            with contextlib.suppress(PermissionError), path.open("rb") as file:
                return Hook(file.read(_MAX_HOOK_BYTES), mode)
            return Hook(b"", mode)  # A program need not be readable to run.
    return None


def write_hooks(folder: Path, hooks: dict[str, Hook | None]) -> None:
    for name, hook in sorted(hooks.items(), key=lambda item: item[1] is not None):  # Removals come first.
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
        if hook and hook.is_link:
            path.symlink_to(os.fsdecode(hook.content))
        elif hook:
            replace_file(path, hook.content, new_mode=hook.mode, syncs=False)
