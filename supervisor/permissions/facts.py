"""Looking up what the gate needs to know about a command, so that deciding touches no disk."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec
import trio

from ..git.client import Git
from ..shell_analysis.script import Part, Script

_MAX_SWEPT_ENTRIES = 5000
_NOT_SWEPT = frozenset({".git", "node_modules", ".venv", "venv", "__pycache__", "target"})
_CONFIG_S = 2.0
_RUNS_A_PROGRAM = re.compile(
    r"core\.fsmonitor|diff\.external|diff\..*\.(command|textconv)|filter\..*|gpg\.(.*\.)?program|hook\..*"
    r"|merge\..*\.driver"
)


def files_swept(script: Script, is_guarded: Callable[[Path], bool]) -> tuple[Path, ...]:
    """The nearest first, and only so many: such files sit near the top, and the command is waiting."""
    return tuple(
        dict.fromkeys(
            path
            for part in script.parts
            for folder in part.sweeps
            for path in _guarded_below(folder, is_guarded)
            if _is_in_sweep(path, part)
        )
    )


async def has_own_hooks(script: Script, git: Git) -> bool:
    """As with husky, whose hooks are files of the workspace."""
    for folder in {part.git.folder for part in script.parts if part.git and part.need}:
        with trio.move_on_after(_CONFIG_S):
            if (
                folder
                and "core.hookspath"
                not in await msgspec.structs.replace(git, folder=folder).repository_settings()
            ):
                continue
        return True
    return False


def _is_in_sweep(path: Path, part: Part) -> bool:
    def matches(patterns: tuple[str, ...]) -> bool:
        return any(fnmatchcase(path.name, pattern) for pattern in patterns)

    return path.is_dir() or (
        not matches(part.passes_over) and (not part.looks_only_at or matches(part.looks_only_at))
    )


async def with_git_configuration(script: Script, git: Git) -> Script:
    """`git status` only reads, unless the repository has told git to run a program for it."""
    parts = [await _checked(part, git) for part in script.parts]
    return msgspec.structs.replace(script, parts=tuple(parts))


async def _checked(part: Part, git: Git) -> Part:
    if part.not_a_read or not part.git:
        return part
    reason = "git's configuration could not be read"
    if part.git.folder:
        with trio.move_on_after(_CONFIG_S):
            names = await msgspec.structs.replace(git, folder=part.git.folder).repository_settings()
            if not (name := next(filter(_RUNS_A_PROGRAM.fullmatch, names), None)):
                return part
            reason = f"this repository's git configuration runs a program ({name})"
    return msgspec.structs.replace(part, not_a_read=reason)


def _guarded_below(top: Path, is_guarded: Callable[[Path], bool]) -> Iterator[Path]:
    waiting, room = deque([top]), _MAX_SWEPT_ENTRIES
    while waiting:
        try:
            with os.scandir(waiting.popleft()) as entries:
                for entry in entries:
                    if (room := room - 1) < 0:
                        return
                    if entry.is_symlink() or entry.name in _NOT_SWEPT:
                        continue
                    if is_guarded(Path(entry.path)):
                        yield Path(entry.path)
                    elif entry.is_dir():
                        waiting.append(Path(entry.path))
        except OSError:
            continue
