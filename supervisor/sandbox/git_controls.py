"""What in a git directory makes git run programs: its hooks and its configuration.

Without mounts a command can change them, so they are noted before it runs and compared afterwards.
"""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import trio

from .staged_hooks import Hooks, read_file, read_hooks

CONFIGS = ("config", "config.worktree")


class Controls(NamedTuple):
    hooks: Hooks  # If the folder is a link, only that, under the name "".
    configs: Hooks


class KnownControls:
    """Shared by all commands, so that none takes what another has planted for the user's."""

    def __init__(self) -> None:
        self.by_git_dir: dict[Path, Controls] = {}
        self.workspaces: set[tuple[Path, ...]] = set()  # Whose git directories those are.
        self.commands: set[object] = set()  # That have begun and not had their last review.
        self.lock = trio.Lock()


def read_controls(git_dir: Path) -> Controls:
    folder = git_dir / "hooks"
    link = read_file(folder) if folder.is_symlink() else None
    configs = {name: file for name in CONFIGS if (file := read_file(git_dir / name))}
    return Controls({"": link} if link else read_hooks(folder), configs)


def with_inner_git_dirs(git_dirs: Iterable[Path]) -> list[Path]:
    """Those of their submodules and worktrees, even if not checked out, and where those point."""
    found = list(dict.fromkeys(git_dirs))
    for git_dir in found:
        inner = [*_git_dirs_below(git_dir / "modules"), *_git_dirs_below(git_dir / "worktrees")]
        with contextlib.suppress(OSError, ValueError):
            if (pointer := git_dir / "commondir").is_file():
                inner.append(Path(os.path.realpath(git_dir / os.fsdecode(pointer.read_bytes()).strip())))
        found += [one for one in dict.fromkeys(inner) if one not in found]
    return found


def _git_dirs_below(top: Path) -> Iterable[Path]:
    for parent, folders, files in os.walk(top):
        if "HEAD" in files:
            folders.clear()
            yield Path(os.path.realpath(parent))
        yield from (
            Path(os.path.realpath(one)) for name in folders if (one := Path(parent, name)).is_symlink()
        )
