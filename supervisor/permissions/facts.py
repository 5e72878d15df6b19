"""Looking up what the gate needs to know about a command, so that deciding touches no disk."""

import re

import msgspec
import trio

from ..git.client import Git
from ..shell_analysis.script import Part, Script

_CONFIG_S = 2.0
_RUNS_A_PROGRAM = re.compile(
    r"core\.fsmonitor|diff\.external|diff\..*\.(command|textconv)|filter\..*|gpg\.(.*\.)?program|hook\..*"
    r"|merge\..*\.driver"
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
