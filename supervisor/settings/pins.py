"""Digests of the project files that a hook or an MCP server runs. Trust covers their content too."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ...protocol.text import valid_text
from .hooks import hooks_in, project_variables
from .mcp import command_line_of

# Takes a command, its working directory and its environment. Shell analysis, a higher layer, supplies it.
FilesRunBy = Callable[[str, Path, Mapping[str, str]], Iterable[Path]]


def pins_of_settings(values: Mapping[str, Any], project: Path, files_run_by: FilesRunBy) -> dict[str, str]:
    commands = [
        *(hook.handler.command_line for hook in hooks_in(values.get("hooks", {}), "", []) if not hook.fault),
        *map(command_line_of, values.get("mcp_servers", {}).values()),
    ]
    return dict(
        pin for command in commands if command for pin in pins_of(command, project, project, files_run_by)
    )


def changed_files(
    command: str, folder: Path, project: Path, trusted: Mapping[Path, set[str]], files_run_by: FilesRunBy
) -> dict[str, str]:
    """With their digests as they are now."""
    pins = pins_of(command, folder, project, files_run_by) if command else ()
    return {name: digest for name, digest in pins if digest not in trusted.get(project / name, ())}


def pins_older_than(
    time_ns: int, command: str, folder: Path, files_run_by: FilesRunBy
) -> Iterator[tuple[str, str]]:
    """Of the files that are as they were then. No program can set a file's change time back."""
    for name, digest in pins_of(command, folder, folder, files_run_by):
        with contextlib.suppress(OSError):
            if max(os.stat(folder / name).st_ctime_ns, os.lstat(folder / name).st_ctime_ns) < time_ns:
                yield name, digest


def pins_of(command: str, folder: Path, project: Path, files_run_by: FilesRunBy) -> Iterator[tuple[str, str]]:
    """Names and digests, if it starts in `folder`: the project, or its copy in a worktree."""
    for path in dict.fromkeys(files_run_by(command, folder, project_variables(project))):
        holder = next((one for one in (folder, project) if path.is_relative_to(one)), None)
        if holder and os.path.isfile(path):
            with contextlib.suppress(OSError), path.open("rb") as file:
                yield (
                    valid_text(str(path.relative_to(holder))),
                    hashlib.file_digest(file, "sha256").hexdigest(),
                )
