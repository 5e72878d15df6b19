"""Looking up what the gate needs to know about a command, so that deciding touches no disk."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
import trio

from ..git import Git
from .shell.script import Part, Script

_MAX_SWEPT_ENTRIES = 5000
_NOT_SWEPT = frozenset({".git", "node_modules", ".venv", "venv", "__pycache__", "target"})
_CONFIG_S = 2.0
_RUNS_A_PROGRAM = re.compile(
    r"core\.fsmonitor|diff\.external|diff\..*\.(command|textconv)|filter\..*|gpg\.(.*\.)?program|hook\..*"
    r"|merge\..*\.driver"
)


def files_swept(script: Script, is_guarded: Callable[[Path], bool]) -> tuple[Path, ...]:
    """The nearest first, and only so many: such files sit near the top, and the command is waiting."""
    folders = dict.fromkeys(folder for part in script.parts for folder in part.sweeps)
    return tuple(path for folder in folders for path in _guarded_below(folder, is_guarded))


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
